"""Labels a pool again in the order that a strategy would have chosen, retraining as it goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from modelserve.learning import ridge, strategies
from modelserve.learning.calibration import Calibration
from modelserve.learning.inputs import Array, Inputs
from modelserve.learning.strategies import Pool

BATCH = 25
TUNING_ON = 1_000


@dataclass
class ReplayData:
    blocks: list[Inputs]
    views: Sequence[Sequence[float]]
    shares: Array
    groups: Array
    many: bool
    # Rows that may be labelled, and rows to score on.
    pool: Array
    test: Array
    # For every row, what the codebook alone suggests.
    zero_shot: Array


@dataclass
class Curve:
    labels: list[int]
    macro_f1: list[float]
    order: list[int]


def run(
    task: ReplayData, strategy: str, *, most: int, seed: int, score: Callable[[Array, Array], float]
) -> Curve:
    """`score` takes the test rows and the labels chosen for them."""
    left, curve = np.random.default_rng(seed).permutation(task.pool), Curve([], [], [])
    tuning, leaning = left[:TUNING_ON], None
    with threadpool_limits(1):
        while len(left) and len(curve.order) < most:
            counts = task.shares[curve.order].sum(axis=0)
            known_so_far = (task.zero_shot if leaning is None else leaning)[left]
            pool = Pool(known_so_far, task.many, counts, partial(_vectors, task, left), BATCH, seed)
            choose = (
                strategies.cold_start_order
                if leaning is None and strategy != "random"
                else strategies.STRATEGIES[strategy]
            )
            picked = choose(pool)[:BATCH]
            curve.order += left[picked].tolist()
            left, known = np.delete(left, picked), np.array(curve.order)
            if not task.shares[known].std(axis=0).any():
                continue
            fit = ridge.fit(
                [block.rows(known) for block in task.blocks],
                task.views,
                task.shares[known],
                task.groups[known],
            )
            calibration = Calibration.fit(fit.held_out, task.shares[known], many=task.many)
            probabilities = calibration.probabilities(fit.scores(task.blocks))
            calibration.tune(probabilities[tuning])
            leaning = calibration.leaning(probabilities)
            curve.labels.append(len(known))
            curve.macro_f1.append(score(task.test, calibration.chosen(probabilities[task.test])))
    return curve


def _vectors(task: ReplayData, rows: Array, some: Array) -> Array:
    return strategies.unit_vectors(task.blocks[0].dense[rows[some]])


def labels_to_reach(labels: Sequence[int], scores: Sequence[float], target: float) -> float | None:
    """The first crossing, interpolated."""
    for place, score in enumerate(scores):
        if score >= target:
            before = max(place - 1, 0)
            return float(np.interp(target, [scores[before], score], [labels[before], labels[place]]))
    return None

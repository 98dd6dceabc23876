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
# Thresholds are tuned on at most this many rows of the pool.
MAX_TUNING_ROWS = 1_000


@dataclass
class ReplayData:
    """Labelled units, with a row for each in every array. `ridge.fit` explains blocks, views, shares and groups."""

    blocks: list[Inputs]
    views: Sequence[Sequence[float]]
    shares: Array
    groups: Array
    many: bool
    # The rows that may be labelled.
    pool: Array
    # The rows that each model is scored on.
    test: Array
    # For every row, what the codebook alone suggests.
    zero_shot: Array


@dataclass
class Curve:
    # At each retraining, how many labels there were and what the model scored.
    labels: list[int]
    macro_f1: list[float]
    # The rows, in the order in which they were labelled.
    order: list[int]


def run(
    data: ReplayData, strategy: str, *, max_labels: int, seed: int, score: Callable[[Array, Array], float]
) -> Curve:
    """`score` takes the test rows and the labels chosen for them."""
    unlabelled = np.random.default_rng(seed).permutation(data.pool)
    tuning_rows = unlabelled[:MAX_TUNING_ROWS]
    curve = Curve([], [], [])
    # There are none until the labels include two classes.
    predictions = None
    with threadpool_limits(1):
        while len(unlabelled) and len(curve.order) < max_labels:
            pool = Pool(
                probabilities=(data.zero_shot if predictions is None else predictions)[unlabelled],
                many=data.many,
                counts=data.shares[curve.order].sum(axis=0),
                vectors=partial(_vectors, data, unlabelled),
                batch_size=BATCH,
                seed=seed,
            )
            if predictions is None and strategy != "random":
                picked = strategies.cold_start_order(pool)[:BATCH]
            else:
                picked = strategies.STRATEGIES[strategy](pool)[:BATCH]
            curve.order += unlabelled[picked].tolist()
            unlabelled = np.delete(unlabelled, picked)
            labelled = np.array(curve.order)
            shares = data.shares[labelled]
            if not shares.std(axis=0).any():
                continue
            blocks = [block.rows(labelled) for block in data.blocks]
            fit = ridge.fit(blocks, data.views, shares, data.groups[labelled])
            calibration = Calibration.fit(fit.held_out, shares, many=data.many)
            probabilities = calibration.probabilities(fit.scores(data.blocks))
            calibration.tune(probabilities[tuning_rows])
            predictions = calibration.boosted(probabilities)
            curve.labels.append(len(labelled))
            curve.macro_f1.append(score(data.test, calibration.chosen(probabilities[data.test])))
    return curve


def _vectors(data: ReplayData, unlabelled: Array, positions: Array) -> Array:
    return strategies.unit_vectors(data.blocks[0].dense[unlabelled[positions]])


def labels_to_reach(labels: Sequence[int], scores: Sequence[float], target: float) -> float | None:
    """Returns the number of labels, interpolated, at which a curve first reaches the target, if it ever does."""
    for index, score in enumerate(scores):
        if score >= target:
            previous = max(index - 1, 0)
            return float(np.interp(target, [scores[previous], score], [labels[previous], labels[index]]))
    return None

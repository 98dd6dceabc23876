"""Reruns a labelled study under each strategy, to show what each would have saved."""

from collections.abc import Callable, Sequence

import numpy as np
from django.conf import settings
from scipy.optimize import isotonic_regression
from sklearn.model_selection import GroupShuffleSplit

from annotation.core.errors import Refused
from annotation.schema.codebook import Question
from modelserve.active_learning import cold_start
from modelserve.active_learning.replay_results import MeanCurve, StrategyResult
from modelserve.classifiers.recipes import quick
from modelserve.classifiers.snapshots import Snapshot
from modelserve.learning import replay
from modelserve.learning.inputs import Array
from modelserve.learning.strategies import STRATEGIES
from modelserve.text.features import Features
from reviews.statistics import f1

MIN_UNITS = 100
MIN_GROUPS = 8
MAX_UNITS = 10_000
# Each run stops after this many labels.
MAX_LABELS = 800
# Each strategy is run on this many random splits.
SEEDS = 3
TEST_SHARE = 0.25


class Rerun:
    """One split of a snapshot, whose labels are revealed to a strategy one batch at a time."""

    def __init__(
        self, snapshot: Snapshot, question: Question, features: Features, pool: Array, test: Array
    ) -> None:
        passages = [unit.passage for unit in snapshot.units]
        blocks, _ = quick.design(passages, settings.ENCODER, features, pool)
        vectors = features.of(settings.ENCODER, [passage.text for passage in passages])
        self.data = replay.ReplayData(
            blocks=blocks,
            views=quick.views_of(blocks),
            shares=snapshot.shares,
            groups=snapshot.groups,
            many=snapshot.many,
            pool=pool,
            test=test,
            zero_shot=cold_start.zero_shot(question, vectors, features, settings.ENCODER),
        )

    def curve(self, strategy: str, seed: int, max_labels: int = MAX_LABELS) -> replay.Curve:
        return replay.run(self.data, strategy, max_labels=max_labels, seed=seed, score=self.macro_f1)

    def macro_f1(self, rows: Array, chosen: Array) -> float:
        return f1.expected_macro_f1(self.data.shares[rows], chosen)


def split(groups: Sequence[str] | Array, seed: int) -> tuple[Array, Array]:
    """Returns the rows that may be labelled, and the rows to score on."""
    pool, test = next(
        GroupShuffleSplit(1, test_size=TEST_SHARE, random_state=seed).split(groups, groups=groups)
    )
    return pool, test


def mean(curves: Sequence[replay.Curve]) -> MeanCurve:
    """Averages the curves at the numbers of labels that every one of them has."""
    labels = sorted(set.intersection(*(set(curve.labels) for curve in curves)))
    if not labels:
        return {"labels": [], "macro_f1": []}
    scores_by_curve = [np.interp(labels, curve.labels, curve.macro_f1) for curve in curves]
    return {"labels": labels, "macro_f1": np.mean(scores_by_curve, axis=0).round(4).tolist()}


def saving(curve: MeanCurve, baseline: MeanCurve, extra: int = 0) -> float | None:
    """Returns how many times fewer labels match the baseline's last score. Both sides also pay for `extra` labels."""
    needed = replay.labels_to_reach(curve["labels"], curve["macro_f1"], baseline["macro_f1"][-1])
    return needed and round((baseline["labels"][-1] + extra) / (needed + extra), 2)


def replay_strategies(
    snapshot: Snapshot, question: Question, features: Features, report: Callable[[str, float], None]
) -> dict[str, StrategyResult]:
    if len(snapshot.units) < MIN_UNITS or len(np.unique(snapshot.groups)) < MIN_GROUPS:
        raise Refused(
            f"A replay needs {MIN_UNITS} labelled working items or more, from {MIN_GROUPS} dialogues or more."
        )
    # Groups are hashes, so the lowest are a random sample.
    rows = np.sort(np.argsort(snapshot.groups, kind="stable")[:MAX_UNITS])
    units = [snapshot.units[row] for row in rows]
    sample = Snapshot(snapshot.labels, snapshot.names, snapshot.many, units, snapshot.shares[rows])
    curves_by_strategy: dict[str, list[replay.Curve]] = {name: [] for name in STRATEGIES}
    for seed in range(SEEDS):
        rerun = Rerun(sample, question, features, *split(sample.groups, seed))
        for index, name in enumerate(STRATEGIES):
            report(f"Replaying {name}", (seed + index / len(STRATEGIES)) / SEEDS)
            curves_by_strategy[name].append(rerun.curve(name, seed))
    means = {name: mean(curves) for name, curves in curves_by_strategy.items()}
    if not means["random"]["labels"]:
        raise Refused(f"{question.name} has too few examples of a second class to replay.")
    # On a small test set a curve jumps about, and one lucky jump is no saving.
    smoothed = {
        name: MeanCurve(labels=curve["labels"], macro_f1=isotonic_regression(curve["macro_f1"]).x.tolist())
        for name, curve in means.items()
    }
    return {
        name: {
            **curve,
            "saving": saving(smoothed[name], smoothed["random"]),
            "saving_with_reference": saving(
                smoothed[name], smoothed["random"], features.study.reference_target
            ),
        }
        for name, curve in means.items()
    }

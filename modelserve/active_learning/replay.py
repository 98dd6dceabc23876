"""Reruns a labelled study under each strategy, to show what each would have saved."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from django.conf import settings
from scipy.optimize import isotonic_regression
from sklearn.model_selection import GroupShuffleSplit

from annotation.core.errors import Refused
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.schema.codebook import Question
from modelserve.active_learning import cold_start
from modelserve.classifiers import snapshots
from modelserve.classifiers.recipes import quick
from modelserve.classifiers.snapshots import Snapshot
from modelserve.learning import replay
from modelserve.learning.inputs import Array
from modelserve.learning.strategies import STRATEGIES
from modelserve.text.features import Features
from reviews.statistics import f1
from reviews.votes import ballots

FEWEST_UNITS, FEWEST_GROUPS = 100, 8
MOST_LABELS, SEEDS, HELD_OUT = 800, 3, 0.25
MOST_UNITS = 10_000


class Rerun:
    """A snapshot's labels, to be revealed one batch at a time."""

    def __init__(
        self, snapshot: Snapshot, question: Question, features: Features, pool: Array, test: Array
    ) -> None:
        passages = [unit.passage for unit in snapshot.units]
        blocks = quick.design(passages, settings.ENCODER, features, pool)[0]
        vectors = features.of(settings.ENCODER, [passage.text for passage in passages])
        zero_shot = cold_start.zero_shot(question, vectors, features, settings.ENCODER)
        self.task = replay.ReplayData(
            blocks,
            quick.views_of(blocks),
            snapshot.shares,
            snapshot.groups,
            snapshot.many,
            pool,
            test,
            zero_shot,
        )

    def curve(self, strategy: str, seed: int, most: int = MOST_LABELS) -> replay.Curve:
        return replay.run(self.task, strategy, most=most, seed=seed, score=self.macro_f1)

    def macro_f1(self, rows: Array, chosen: Array) -> float:
        return f1.expected_macro_f1(self.task.shares[rows], chosen)


def split(groups: Sequence[Any] | Array, seed: int) -> tuple[Array, Array]:
    """The rows that may be labelled, and those to score on."""
    pool, test = next(
        GroupShuffleSplit(1, test_size=HELD_OUT, random_state=seed).split(groups, groups=groups)
    )
    return pool, test


def mean(curves: Sequence[replay.Curve]) -> dict[str, list[Any]]:
    """At the numbers of labels that every run reached."""
    labels = sorted(set.intersection(*(set(curve.labels) for curve in curves)))
    if not labels:
        return {"labels": [], "macro_f1": []}
    each = [np.interp(labels, curve.labels, curve.macro_f1) for curve in curves]
    return {"labels": labels, "macro_f1": np.mean(each, axis=0).round(4).tolist()}


def saving(curve: dict[str, list[Any]], baseline: dict[str, list[Any]], extra: int = 0) -> float | None:
    """How many times fewer labels match the baseline's last score. Both sides also pay for `extra` labels."""
    needed = replay.labels_to_reach(curve["labels"], curve["macro_f1"], baseline["macro_f1"][-1])
    return needed and round((baseline["labels"][-1] + extra) / (needed + extra), 2)


def replay_strategies(
    snapshot: Snapshot, question: Question, features: Features, report: Callable[[str, float], None]
) -> dict[str, Any]:
    if len(snapshot.units) < FEWEST_UNITS or len(np.unique(snapshot.groups)) < FEWEST_GROUPS:
        raise Refused(
            f"A replay needs {FEWEST_UNITS} labelled working items or more, from {FEWEST_GROUPS} dialogues or more."
        )
    # Groups are hashes, so the lowest are a random sample.
    some = np.sort(np.argsort(snapshot.groups, kind="stable")[:MOST_UNITS])
    snapshot = Snapshot(
        snapshot.labels,
        snapshot.names,
        snapshot.many,
        [snapshot.units[row] for row in some],
        snapshot.shares[some],
    )
    curves: dict[str, list[replay.Curve]] = {name: [] for name in STRATEGIES}
    for seed in range(SEEDS):
        rerun = Rerun(snapshot, question, features, *split(snapshot.groups, seed))
        for number, name in enumerate(STRATEGIES):
            report(f"Replaying {name}", (seed + number / len(STRATEGIES)) / SEEDS)
            curves[name].append(rerun.curve(name, seed))
    found = {name: mean(own) for name, own in curves.items()}
    if not found["random"]["labels"]:
        raise Refused(f"{question.name} has too few examples of a second class to replay.")
    reference = features.study.reference_target
    # On a small test set a curve jumps about, and one lucky jump is no saving.
    rising = {
        name: own | {"macro_f1": isotonic_regression(own["macro_f1"]).x.tolist()}
        for name, own in found.items()
    }
    return {
        name: curve
        | {
            "saving": saving(rising[name], rising["random"]),
            "saving_with_reference": saving(rising[name], rising["random"], reference),
        }
        for name, curve in found.items()
    }


@runner.job("replay", queue="long", title="Replay")
def replay_study(run: Run[Any]) -> Any:
    study = run.job.study
    question = study.codebook.by_id[run.job.params["question"]]
    snapshot = snapshots.take(study, ballots.load(study, clean=False)[question.id])
    features = Features(study, lambda share: run.report("Reading the texts", share))
    return {
        "message": f"Replayed {question.name}.",
        "strategies": replay_strategies(snapshot, question, features, run.report),
    }

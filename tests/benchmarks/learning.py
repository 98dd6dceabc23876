"""Labels that the default queue saves, on four public data sets and five splits of each."""

import statistics

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from annotation.models import Study
from modelserve.active_learning import replay
from modelserve.learning.replay import BATCH, Curve
from tests.benchmarks import _tasks

SEEDS = range(5)
REFERENCE = Study._meta.get_field("reference_target").default


def tfidf(snapshot, rerun, seed):
    """Least-confidence sampling. It is given bigrams and balanced classes, which help it on these tasks."""
    task, texts = rerun.data, [unit.passage.text for unit in snapshot.units]
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(
        [texts[row] for row in task.pool]
    )
    rows, left, known = words.transform(texts), np.random.default_rng(seed).permutation(task.pool), []

    def probabilities(given):
        if len(set(given)) < 2:
            return np.zeros(len(texts))
        model = LogisticRegression(class_weight="balanced", solver="liblinear").fit(rows[known], given)
        return model.predict_proba(rows)[:, 1]

    while len(known) < replay.MAX_LABELS:
        known, left = [*known, *left[:BATCH]], left[BATCH:]
        found = np.column_stack([probabilities(given) for given in (task.shares[known] >= 0.5).T])
        sure = (
            np.abs(found - 0.5).sum(axis=1) if task.many else found.max(axis=1) / (found.sum(axis=1) + 1e-9)
        )
        left = left[np.argsort(sure[left], kind="stable")]
    chosen = found >= 0.5 if task.many else found == found.max(axis=1, keepdims=True)
    return Curve([len(known)], [rerun.macro_f1(task.test, chosen[task.test])], known)


def measure(name, vectors):
    task, curves = _tasks.load(name), {"default": [], "random": [], "tfidf": []}
    reruns = [
        replay.Rerun(task.snapshot, task.question, vectors, *replay.split(task.groups, seed))
        for seed in SEEDS
    ]
    for seed, rerun in enumerate(reruns):
        curves["default"].append(rerun.curve("default", seed))
        curves["random"].append(rerun.curve("random", seed))
        with threadpool_limits(1):
            curves["tfidf"].append(tfidf(task.snapshot, rerun, seed))
    ours, random, words = map(replay.mean, curves.values())
    if replay.saving(ours, random) is None:
        ours = replay.mean(
            [rerun.curve("default", seed, 2 * replay.MAX_LABELS) for seed, rerun in enumerate(reruns)]
        )
    rarest = task.snapshot.shares[:, task.snapshot.shares.sum(axis=0).argmin()]
    found = {key: sum(rarest[curve.order[:300]].sum() for curve in own) for key, own in curves.items()}
    return {
        "label_saving": replay.saving(ours, random),
        "saving_with_reference": replay.saving(ours, random, REFERENCE),
        "saving_vs_tfidf": replay.saving(ours, words),
        "rare_gain": float(found["default"] / found["random"]),
        "f1_400": ours["macro_f1"][ours["labels"].index(400)],
        "f1_800": ours["macro_f1"][ours["labels"].index(800)],
        "random_f1_800": random["macro_f1"][-1],
        "tfidf_f1_800": words["macro_f1"][-1],
    }


def run():
    vectors = _tasks.Vectors()
    found = {name: measure(name, vectors) for name in _tasks.OPTIONS}
    savings = ("label_saving", "saving_with_reference", "saving_vs_tfidf")
    figures = {key: statistics.geometric_mean(each[key] for each in found.values()) for key in savings}
    figures["rare_gain"] = statistics.geometric_mean(
        found[name]["rare_gain"] for name in ("emotional_reactions", "explorations")
    )
    return figures | {f"{name}_{key}": value for name, own in found.items() for key, value in own.items()}

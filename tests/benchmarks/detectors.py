"""Macro-F1 on a held-out quarter. The best recipe is picked by its held-out score within the training part.

BENCHMARK_RECIPES lists the recipes to try. Without a GPU, `finetune` adds hours.
"""

import os

import numpy as np

from modelserve.active_learning import replay
from modelserve.classifiers import params, recipes, snapshots
from modelserve.learning.calibration import Calibration
from reviews.statistics import f1
from tests.benchmarks import _tasks

TASKS = ("emotional_reactions", "explorations", "therapist_behaviour")


def trained(name, train, test, vectors):
    """Its score within the training part, and its estimate on the test part."""
    fitted = recipes.named(name).fit(
        train, vectors, params.requested_settings(params.recipe_params(name)), lambda *_: None
    )
    unseen = ~np.isnan(fitted.held_out[:, 0])
    calibration = Calibration.fit(fitted.held_out[unseen], train.shares[unseen], many=False)
    held_out = calibration.probabilities(fitted.held_out[unseen])
    calibration.tune(held_out[: snapshots.SAMPLE_SIZE])
    chosen = calibration.chosen(
        calibration.probabilities(fitted.model.scores([unit.passage for unit in test.units], vectors))
    )
    unit, label = np.nonzero(test.shares)
    truth = np.eye(len(test.labels), dtype=bool)[label]
    estimate = f1.macro_f1(truth, chosen[unit], test.shares[unit, label], test.groups[unit], unit)
    return f1.expected_macro_f1(train.shares[unseen], calibration.chosen(held_out)), estimate


def run():
    vectors, figures = _tasks.Vectors(), {}
    for name in TASKS:
        task = _tasks.load(name)
        train, test = map(task.part, replay.split(task.groups, 0))
        found = {
            recipe: trained(recipe, train, test, vectors)
            for recipe in os.environ.get("BENCHMARK_RECIPES", "quick,logistic,svm").split(",")
        }
        best = max(found, key=lambda recipe: found[recipe][0])
        estimate = found[best][1]
        figures |= {
            name: estimate.value,
            f"{name}_low": estimate.low,
            f"{name}_high": estimate.high,
            f"{name}_recipe": best,
        }
        figures |= {f"{name}_{recipe}": each[1].value for recipe, each in found.items()}
    return figures

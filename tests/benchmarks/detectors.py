"""Scores on a held-out quarter. The best recipe is picked by its held-out score within the training part.

BENCHMARK_RECIPES lists the recipes to try. Without a GPU, `finetune` adds half an hour or more, and `blend` then
adds nothing. BENCHMARK_TASKS names some of the tasks.
"""

import os

import numpy as np

from modelserve.classifiers import params, recipes, scoring, snapshots
from modelserve.classifiers.recipes import blend
from modelserve.classifiers.scoring import VotesWithPredictions
from modelserve.classifiers.versions import Version
from modelserve.learning.calibration import Calibration
from modelserve.text import passages
from reviews.statistics import f1
from reviews.votes.ballots import Ballots
from tests.benchmarks import _tasks

DETECTORS = ("emotional_reactions", "explorations", "therapist_behaviour")
PREFERENCES = ("ahabench_pairs", "epitome_pairs")
SPANS = ("emotional_reactions_rationale", "explorations_rationale")
LINEAR = "quick,logistic,svm"


def votes_of(task):
    votes = [
        (item, key, value)
        for (item, key), values in task.values_by_cell(task.question).items()
        for value in values
    ]
    items, keys, values = zip(*votes, strict=True)
    cases = task.cases
    numbers = np.arange(len(votes))
    distinct_keys, cell = np.unique(keys, return_inverse=True)
    return Ballots(
        task.question,
        distinct_keys.tolist(),
        list(values),
        item=np.array(items),
        member=numbers,
        dialogue=np.array([cases[item].group for item in items]),
        reference=0 * numbers,
        time=0 * numbers,
        version=0 * numbers,
        cell=cell,
        label=numbers,
    )


def scenes_of(task):
    return {case.item: case.scene for case in task.cases}


def scored(task, suggestions):
    """As a version is scored on the reference sample."""
    return VotesWithPredictions.of(votes_of(task), suggestions, scenes=scenes_of(task)).score()


def measure(task, recipe_names):
    """By recipe, its score within the training part, and its estimate on the test part."""
    train, test = task.halves()
    vectors = _tasks.vectors()
    snapshot = train.snapshot(with_rationales=True)
    # These labels are of the reply alone, and a fine-tune that reads no context takes a third of the time.
    requested = {
        name: params.requested_settings(params.recipe_params(name, context=0)) for name in recipe_names
    }
    fitted_by_recipe = {
        name: recipes.named(name).fit(snapshot, vectors, requested[name], lambda *_: None)
        for name in recipe_names
        if name != "blend"
    }
    if "blend" in recipe_names:
        fitted_by_recipe["blend"] = blend.of(
            snapshot, fitted_by_recipe["quick"], fitted_by_recipe["finetune"]
        )
    # Recipes are compared on the units that all of them held out.
    is_compared = np.all([~np.isnan(fitted.held_out[:, 0]) for fitted in fitted_by_recipe.values()], axis=0)
    test_units = list(passages.units_of(task.question, test.cases))
    sample = np.random.default_rng(0).permutation(len(snapshot.units))[: snapshots.SAMPLE_SIZE]
    results = {}
    for name, fitted in fitted_by_recipe.items():
        is_held_out = ~np.isnan(fitted.held_out[:, 0])
        held_out = fitted.held_out[is_held_out]
        # Every unit has a label here, so held-out scores stand in for those of the unlabelled pool.
        of_sample = fitted.held_out[sample[is_held_out[sample]]] if is_held_out.all() else held_out
        calibration = Calibration.tuned(held_out, snapshot.shares[is_held_out], of_sample, many=snapshot.many)
        chosen = calibration.chosen(calibration.probabilities(fitted.held_out[is_compared]))
        version = Version(task.question, fitted.model, calibration, snapshot.labels)
        test_scores = fitted.model.scores([unit.passage for unit in test_units], vectors)
        results[name] = (
            f1.expected_macro_f1(snapshot.shares[is_compared], chosen),
            scored(test, version.suggestions_from_scores(test_units, test_scores)),
        )
    return results


def detector(name, task):
    results = measure(task, os.environ.get("BENCHMARK_RECIPES", LINEAR).split(","))
    best = max(results, key=lambda recipe: results[recipe][0])
    figures = with_interval(name, results[best][1]) | {f"{name}_recipe": best}
    return figures | {f"{name}_{recipe}": estimate.value for recipe, (_, estimate) in results.items()}


def preference(name, task):
    test = task.halves()[1]
    longer = scored(test, scoring.longer_replies(str(task.question.id), scenes_of(test)))
    return with_interval(name, measure(task, ["quick"])["quick"][1]) | {f"{name}_longer_reply": longer.value}


def spans(name, task):
    results = measure(task, LINEAR.split(","))
    of_words = max(results[recipe][1].value for recipe in ("logistic", "svm"))
    return with_interval(name, results["quick"][1]) | {f"{name}_words": of_words}


def with_interval(name, estimate):
    return {
        name: estimate.value,
        f"{name}_low": estimate.low,
        f"{name}_high": estimate.high,
        f"{name}_n": estimate.n,
    }


def run():
    benchmark_by_task = (
        dict.fromkeys(DETECTORS, detector)
        | dict.fromkeys(PREFERENCES, preference)
        | dict.fromkeys(SPANS, spans)
    )
    figures = {}
    for name in os.environ.get("BENCHMARK_TASKS", ",".join(benchmark_by_task)).split(","):
        figures |= benchmark_by_task[name](name, _tasks.load(name))
        print(figures, flush=True)
    for key, names, ending in [
        ("preference_accuracy", PREFERENCES, ""),
        ("longer_reply_accuracy", PREFERENCES, "_longer_reply"),
        ("span_f1", SPANS, ""),
        ("words_span_f1", SPANS, "_words"),
    ]:
        if all(name in figures for name in names):
            figures[key] = float(np.mean([figures[name + ending] for name in names]))
    return figures

"""Makes, scores, stores and reopens the versions of a trained rater."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from annotation import raters
from annotation.codebooks.spec import Question
from annotation.jobs.runner import Run
from annotation.kinds import kind_of
from annotation.models import Rater
from modelserve import passages, recipes
from modelserve.features import Features
from modelserve.passages import Unit
from modelserve.recipes import Model, Probabilities
from modelserve.snapshots import Snapshot
from reviews.ballots import Ballots
from reviews.statistics.estimate import Estimate
from reviews.statistics.scores import f1_by_label, macro_f1

Suggestions = list[tuple[int, dict[str, Any]]]


def train(run: Run, recipe: str, snapshot: Snapshot, clean: Ballots, features: Features) -> Rater:
    """`clean` holds the question's clean answers. Those on reference items only ever score the result."""
    question, reference = clean.question, clean.where(clean.reference == 1)
    model, unseen = recipes.named(recipe).fit(snapshot, features)
    on_reference = suggest(model, question, snapshot.labels, np.unique(reference.item).tolist(), features)
    # Items that it trained on get a prediction that did not see them. The fitted one would hand one
    # annotator's answer to the next as a pre-label.
    on_trained = dict(_by_item(question, snapshot.labels, snapshot.units, unseen))

    with transaction.atomic():
        rater = raters.register(
            study=run.job.study,
            question=question,
            recipe=recipe,
            job=run.job,
            settings=model.settings
            | {
                "labels": snapshot.labels,
                "rates": snapshot.shares.mean(axis=0).tolist(),
                "snapshot": snapshot.digest(),
            },
            scores={"n_train": len(snapshot.units), **score(dict(on_reference), reference)},
        )
        rater.folder = f"raters/{rater.pk}"
        rater.save(update_fields=["folder"])
        for name, content in {
            "weights.safetensors": model.save(),
            "snapshot.json": snapshot.frozen(),
        }.items():
            default_storage.delete(f"{rater.folder}/{name}")
            default_storage.save(f"{rater.folder}/{name}", ContentFile(content))
        fitted = suggest(model, question, snapshot.labels, list(on_trained), features)
        raters.suggest(
            rater=rater, suggestions=[*on_reference, *((i, said | on_trained[i]) for i, said in fitted)]
        )
        run.confirm()
    return rater


def reopen(rater: Rater) -> Model:
    with default_storage.open(f"{rater.folder}/weights.safetensors") as file:
        return recipes.named(rater.recipe).load(file.read(), rater.settings)


def suggest(
    model: Model, question: Question, labels: list[int], item_ids: Sequence[int], features: Features
) -> Suggestions:
    """An item on which the question is not asked gets an empty suggestion, so that it counts as seen to."""
    units = list(passages.units(question, item_ids))
    said = {}
    if units:
        said = dict(
            _by_item(question, labels, units, model.predict([unit.passage for unit in units], features))
        )
    return [(item, said.get(item, {})) for item in item_ids]


def _by_item(
    question: Question, labels: list[int], units: list[Unit], probabilities: Probabilities
) -> Iterator[tuple[int, dict[str, Any]]]:
    for item, rows in groupby(zip(units, probabilities.tolist(), strict=True), key=lambda row: row[0].item):
        yield (
            item,
            {unit.key: raters.said(question, dict(zip(labels, row, strict=True))) for unit, row in rows},
        )


def score(said: dict[int, dict[str, Any]], truth: Ballots) -> dict[str, Any]:
    """Against each vote, with every unit weighing the same."""
    kind = kind_of(truth.question)
    labels = kind.labels(truth.question)
    found = [said[item].get(truth.keys[cell]) for item, cell in zip(truth.item, truth.cell, strict=True)]
    truth = truth.where(np.array([each is not None for each in found], dtype=bool))
    if not len(truth):
        return {"macro_f1": asdict(Estimate.undefined(n=0, reason="no reference item has been labelled yet"))}
    predicted = np.array(
        [[label in kind.marked(each["value"]) for label in labels] for each in found if each]
    )
    _, unit, votes = np.unique(truth.unit, return_inverse=True, return_counts=True)
    arguments = (truth.marks[truth.label], predicted, 1 / votes[unit], truth.dialogue, truth.unit)
    return {
        "macro_f1": asdict(macro_f1(*arguments)),
        "f1": {label: asdict(f1) for label, f1 in zip(labels, f1_by_label(*arguments), strict=True)},
    }

"""A stored version of a rater: opening it, what it says of items, and pruning it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.db import sql
from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.models import Rater, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.classifiers import recipes
from modelserve.classifiers.recipes import Model
from modelserve.learning.calibration import Calibration
from modelserve.text import passages
from modelserve.text.features import Features
from modelserve.text.passages import Unit

Suggestions = dict[int, dict[str, Any]]
# Of automatic versions, and of those that someone asked for.
KEPT = 10

PRUNE = """DELETE FROM annotation_suggestion s USING annotation_item i, annotation_dialogue d
           WHERE s.rater_id = ANY(%s) AND i.id = s.item_id AND d.id = i.dialogue_id AND (%s OR NOT d.reference)"""


@dataclass
class Version:
    question: Question
    model: Model
    calibration: Calibration
    # The option that each of the model's columns stands for. Several may stand for one, and None for none.
    labels: list[int | None]

    def suggest(self, item_ids: Sequence[int], features: Features) -> Suggestions:
        """An item on which the question is not asked gets an empty suggestion, so that it counts as seen to."""
        units = list(passages.units(self.question, item_ids))
        said = self.say(units, self.model.scores([unit.passage for unit in units], features)) if units else {}
        return {item: said.get(item, {}) for item in item_ids}

    def say(self, units: Sequence[Unit], scores: NDArray[Any]) -> Suggestions:
        probabilities = self.calibration.probabilities(scores)
        ids, shown = self.by_option(probabilities)
        found: Suggestions = {}
        for unit, row, leaning in zip(
            units,
            shown.tolist(),
            self.by_option(self.calibration.leaning(probabilities))[1].tolist(),
            strict=True,
        ):
            said = raters.suggestion_cell(
                self.question, dict(zip(ids, row, strict=True)), dict(zip(ids, leaning, strict=True))
            )
            found.setdefault(unit.item, {})[unit.key] = said
        return found

    def by_option(self, probabilities: NDArray[Any]) -> tuple[list[int], NDArray[Any]]:
        """Under today's options, which may have been merged since, or be another study's."""
        question = self.question
        current = [
            question.option(label).id if label is not None and question.options else label
            for label in self.labels
        ]
        ids = list(dict.fromkeys(label for label in current if label is not None))
        parts = [probabilities[:, [label == wanted for label in current]] for wanted in ids]
        if kind_of(question).many:
            return ids, np.column_stack([part.max(axis=1) for part in parts])
        summed = np.column_stack([part.sum(axis=1) for part in parts])
        return ids, summed / np.maximum(summed.sum(axis=1, keepdims=True), 1e-12)


def store_version(run: Run[Any], question: Question, local: Path, **fields: Any) -> Rater:
    """Registers a version, and moves its files into the storage."""
    rater = raters.register(study=run.job.study, question=question, job=run.job, **fields)
    rater.folder = f"raters/{rater.pk}"
    rater.save(update_fields=["folder"])
    storage.store(local, rater.folder)
    return rater


@contextmanager
def fetched(rater: Rater) -> Iterator[Path]:
    """The version's files on this machine's disk, wherever the storage is."""
    if rater.pruned or not rater.folder:
        raise Refused(f"{rater.label} has no weights here{': they have been pruned' * rater.pruned}.")
    with storage.copied(rater.folder) as local:
        yield local


@lru_cache(maxsize=1)
def _model(rater: Rater) -> Model:
    """A pool is scored over many jobs, and a large model takes longer to load than one of them to run."""
    with fetched(rater) as folder:
        return recipes.named(rater.recipe).load(folder, rater.settings)


def load_version(rater: Rater) -> Version:
    question = rater.study.codebook.by_id[rater.question]
    return Version(
        question, _model(rater), Calibration(**rater.settings["calibration"]), rater.settings["labels"]
    )


def prune(study: Study, question: int) -> None:
    """The incumbent and the latest ten of each sort keep their weights and their suggestions on reference items.

    Suggestions on other items stay only for the incumbent and for kept ones that someone asked for. What was
    shown to a person stays on their lease.
    """
    own = list(study.raters.with_weights().filter(question=question, live=False).order_by("-version"))
    incumbent = raters.incumbent(study, question)
    own = [rater for rater in own if rater != incumbent]
    automatic = [rater for rater in own if rater.settings.get("automatic")]
    old = automatic[KEPT:] + [rater for rater in own if rater not in automatic][KEPT:]
    sql.rows(PRUNE, [[rater.pk for rater in automatic], False])
    sql.rows(PRUNE, [[rater.pk for rater in old], True])
    for rater in old:
        Rater.objects.filter(pk=rater.pk).update(pruned=True)
        for name in set(storage.names(rater.folder)) - {storage.SNAPSHOT}:
            default_storage.delete(f"{rater.folder}/{name}")

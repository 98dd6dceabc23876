"""People's labels as examples for a judge. They come from working items, and never from the judged dialogue."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from annotation.core.errors import Refused
from annotation.core.text import draw
from annotation.models import Study
from annotation.schema.codebook import Question
from annotation.schema.kinds.base import Value
from modelserve.judges import prompts
from modelserve.judges.prompts import PromptSubject
from modelserve.judges.settings import ExampleSnapshot, JudgeSettings
from modelserve.learning import strategies
from modelserve.text import encoders, passages
from modelserve.text.features import Features
from reviews.votes import ballots

MAX_NEAREST_POOL = 2_000
# Random examples are the same for every item. An item that is itself one of them gets a spare in its place.
SPARE_EXAMPLES = 8

# An item id and a cell key, with the value that people gave that cell.
LabelledCell = tuple[tuple[int, str], Value]


class Example(NamedTuple):
    group: int
    # The text that was labelled, and the whole example as a prompt shows it.
    passage: str
    text: str


def take_snapshot(study: Study, question: Question, settings: JudgeSettings) -> ExampleSnapshot:
    """Chooses the cells that a new judge may show as examples. The labels take turns, so that each is represented."""
    if not settings["examples"]:
        return {"units": [], "values": []}
    cells_by_label = _majority_cells(study, question, settings["seed"])
    interleaved = [
        cell
        for one_of_each_label in zip_longest(*(cells_by_label[label] for label in sorted(cells_by_label)))
        for cell in one_of_each_label
        if cell is not None
    ]
    shots = settings["shots"]
    if len(interleaved) < shots:
        raise Refused(
            f"{question.name} has {len(interleaved)} agreed labels on working items, too few for {shots} examples."
        )
    pool = interleaved[: MAX_NEAREST_POOL if settings["examples"] == "nearest" else shots + SPARE_EXAMPLES]
    return {"units": [unit for unit, _ in pool], "values": [value for _, value in pool]}


def _majority_cells(study: Study, question: Question, seed: int) -> dict[int, list[LabelledCell]]:
    """For each label, the working cells on which most people gave it, in a seeded random order."""
    all_votes = ballots.load(study, clean=False).get(question.id)
    if all_votes is None:
        return {}
    votes = ballots.with_decisions(study, all_votes.where(all_votes.reference == 0))[0]
    label_counts = defaultdict[tuple[int, str], Counter[int]](Counter)
    for item, cell, label in zip(votes.item.tolist(), votes.cell, votes.label.tolist(), strict=True):
        label_counts[item, votes.keys[cell]][label] += 1
    cells_by_label = defaultdict[int, list[LabelledCell]](list)
    for unit in sorted(label_counts, key=lambda unit: draw(seed, *unit)):
        label, count = label_counts[unit].most_common(1)[0]
        if 2 * count > label_counts[unit].total():
            cells_by_label[label].append((unit, votes.values[label]))
    return cells_by_label


@dataclass
class Examples:
    pool: list[Example]
    shots: int

    @classmethod
    def from_snapshot(
        cls, question: Question, snapshot: ExampleSnapshot, settings: JudgeSettings
    ) -> "Examples":
        """Examples whose dialogue has since been erased are left out."""
        subject_by_unit = {
            (case.item, subject.cells[0].key): subject
            for case in passages.cases([item for item, _ in snapshot["units"]])
            for subject in prompts.prompt_subjects(question, case, together=False, seed=settings["seed"])
        }
        pool = [
            Example(subject.case.group, _passage(subject), prompts.example(question, subject, value))
            for (item, key), value in zip(snapshot["units"], snapshot["values"], strict=True)
            if (subject := subject_by_unit.get((item, key)))
        ]
        return cls(pool, settings["shots"])

    def pick(self, subjects: Sequence[PromptSubject], features: Features | None) -> list[list[str]]:
        """The examples for each subject. With `features` they are the most similar ones, with the closest last."""
        if not (features and self.pool and subjects):
            return [self._first_usable(subject, range(len(self.pool))) for subject in subjects]
        texts = [example.passage for example in self.pool] + list(map(_passage, subjects))
        vectors = strategies.unit_vectors(features.of(encoders.of(features.study).turn, texts))
        similarities = vectors[len(self.pool) :] @ vectors[: len(self.pool)].T
        return [
            self._first_usable(subject, np.argsort(-similarity).tolist())[::-1]
            for subject, similarity in zip(subjects, similarities, strict=True)
        ]

    def _first_usable(self, subject: PromptSubject, order: Sequence[int]) -> list[str]:
        """Skips examples that would give the answer away: those of the subject's group, or with its very text."""
        texts: list[str] = []
        passage = _passage(subject)
        for index in order:
            if len(texts) == self.shots:
                break
            example = self.pool[index]
            if example.group != subject.case.group and example.passage != passage:
                texts.append(example.text)
        return texts


def _passage(subject: PromptSubject) -> str:
    return passages.passage(subject.case.scene, subject.cells[0]).text

"""People's labels as examples for a judge. They come from working items, and never from the judged dialogue."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings

from annotation.core.errors import Refused
from annotation.core.text import draw
from annotation.models import Study
from annotation.schema.codebook import Question
from modelserve.judges import prompts
from modelserve.judges.prompts import PromptSubject
from modelserve.learning import strategies
from modelserve.text import passages
from modelserve.text.features import Features
from reviews.votes import ballots

NEAREST_AMONG = 2_000
# Random examples are the same for every item, so a few more stand by for the items that they come from.
SPARE = 8


class Example(NamedTuple):
    group: int
    subject: str
    text: str


def frozen(study: Study, question: Question, how: dict[str, Any]) -> dict[str, Any]:
    """A judge's snapshot: ids and the values that most people gave, with the labels taking turns."""
    if not how["examples"]:
        return {"units": [], "values": []}
    votes = ballots.load(study, clean=False).get(question.id)
    by_label = defaultdict(list)
    if votes is not None:
        given = ballots.with_decisions(study, votes.where(votes.reference == 0))[0]
        counts = defaultdict[tuple[int, str], Counter[int]](Counter)
        for item, cell, label in zip(given.item.tolist(), given.cell, given.label.tolist(), strict=True):
            counts[item, given.keys[cell]][label] += 1
        for unit in sorted(counts, key=lambda unit: draw(how["seed"], *unit)):
            label, count = counts[unit].most_common(1)[0]
            if 2 * count > counts[unit].total():
                by_label[label].append((unit, given.values[label]))
    spread = sorted(
        ((place, label), each) for label, own in by_label.items() for place, each in enumerate(own)
    )
    if len(spread) < how["shots"]:
        raise Refused(
            f"{question.name} has {len(spread)} agreed labels on working items, too few for {how['shots']} examples."
        )
    kept = [
        each for _, each in spread[: NEAREST_AMONG if how["examples"] == "nearest" else how["shots"] + SPARE]
    ]
    return {"units": [unit for unit, _ in kept], "values": [value for _, value in kept]}


@dataclass
class Examples:
    pool: list[Example]
    shots: int

    @classmethod
    def of(cls, question: Question, snapshot: dict[str, Any], how: dict[str, Any]) -> "Examples":
        """One whose dialogue has been erased is left out."""
        found = {
            (case.item, matter.cells[0].key): matter
            for case in passages.cases([item for item, _ in snapshot["units"]])
            for matter in prompts.prompt_subjects(question, case, together=False, seed=how["seed"])
        }
        pool = [
            Example(matter.case.group, _subject(matter), prompts.example(question, matter, value))
            for unit, value in zip(snapshot["units"], snapshot["values"], strict=True)
            if (matter := found.get(tuple(unit)))
        ]
        return cls(pool, how["shots"])

    def pick(self, matters: Sequence[PromptSubject], features: Features | None) -> list[list[str]]:
        """With features to tell by, the nearest, and the nearest of all last."""
        if not (features and self.pool and matters):
            return [self._first(matter, range(len(self.pool))) for matter in matters]
        texts = [example.subject for example in self.pool] + list(map(_subject, matters))
        vectors = strategies.unit_vectors(features.of(settings.ENCODER, texts))
        likeness = vectors[len(self.pool) :] @ vectors[: len(self.pool)].T
        return [
            self._first(m, np.argsort(-row).tolist())[::-1] for m, row in zip(matters, likeness, strict=True)
        ]

    def _first(self, matter: PromptSubject, order: Sequence[int]) -> list[str]:
        found, subject = list[str](), _subject(matter)
        for example in map(self.pool.__getitem__, order):
            if len(found) == self.shots:
                break
            if example.group != matter.case.group and example.subject != subject:
                found.append(example.text)
        return found


def _subject(matter: PromptSubject) -> str:
    return passages.passage(matter.case.scene, matter.cells[0]).text

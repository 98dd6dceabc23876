"""The cells that an item asks to have filled: one for each question and each turn or candidate that it is about."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Candidate, Scene, Turn

# A question's id, alone or with a turn or a candidate: "3", "3t5" or "3c1".
KEY = re.compile(r"(\d+)(?:t(\d+)|c(\d+))?")


class Cell(NamedTuple):
    question: int
    turn: int | None = None
    candidate: int | None = None

    @property
    def key(self) -> str:
        if self.candidate is not None:
            return f"{self.question}c{self.candidate}"
        return str(self.question) if self.turn is None else f"{self.question}t{self.turn}"


@lru_cache(maxsize=65_536)
def cell_of(key: str) -> Cell:
    match = KEY.fullmatch(key)
    assert match, key
    question, turn, candidate = match.groups()
    return Cell(int(question), int(turn) if turn else None, int(candidate) if candidate else None)


def cells(question: Question, scene: Scene) -> list[Cell]:
    if question.about == "turn":
        return [Cell(question.id, turn=turn) for turn in scene.turns_for(question)]
    if question.about == "candidate" or (question.about == "reply" and scene.candidates):
        return [Cell(question.id, candidate=candidate) for candidate in scene.candidates]
    if kind_of(question).compares_candidates:
        return [Cell(question.id)] if len(scene.candidates) > 1 else []
    return [Cell(question.id)] if not question.role or scene.turns_for(question) else []


def scenes(
    unit: str, questions: Sequence[Question], turns: list[Turn], candidates: list[Candidate]
) -> Iterator[Scene]:
    """The scenes of a dialogue about which something is asked. Each becomes an item."""
    for turn in [None] if unit == "dialogue" else range(len(turns)):
        positions = [
            position for position, candidate in enumerate(candidates) if turn in (None, candidate["after"])
        ]
        scene = Scene.of(turns, candidates, turn, positions)
        for question in questions:
            if cells(question, scene):
                yield scene
                break

"""What an item shows, and the cells that it asks to have filled: one for each question and subject."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from annotation.codebooks.spec import Question
from annotation.text import folded

Turn = dict[str, Any]

# A codebook written for supporters and seekers also fits data that calls them something else.
SIDES = {
    **dict.fromkeys(["seeker", "client", "patient", "user", "usr", "speaker", "human", "poster"], "seeker"),
    **dict.fromkeys(["supporter", "therapist", "counsellor", "counselor", "assistant", "sys"], "supporter"),
    **dict.fromkeys(["listener", "helper", "gpt", "responder", "bot"], "supporter"),
}
# In the metadata of a candidate that repeats the dialogue's own reply.
COPY = "copy_of_turn"
KEY = re.compile(r"(\d+)(?:t(\d+)|c(\d+))?")


@lru_cache(maxsize=1024)
def side(role: str) -> str:
    return SIDES.get(folded(role), folded(role))


def letter(candidate: int) -> str:
    return chr(ord("A") + candidate)


class Scene(NamedTuple):
    turns: list[Turn]
    # The item's candidates, by their position in the dialogue.
    candidates: dict[int, Turn]
    turn: int | None = None

    @classmethod
    def of(cls, turns: list[Turn], candidates: list[Turn], turn: int | None, shown: Iterable[int]) -> "Scene":
        """It ends before a turn that one of its candidates repeats, which would give that one's source away."""
        own = {index: candidates[index] for index in shown}
        for candidate in own.values():
            if candidate.get("meta", {}).get(COPY) == candidate["after"] + 1:
                turns = turns[: candidate["after"] + 1]
        return cls(turns, own, turn)

    def turns_for(self, question: Question) -> list[int]:
        """The turns in question that belong to the question's role."""
        turns = range(len(self.turns)) if self.turn is None else [self.turn]
        return [t for t in turns if not question.role or side(self.turns[t]["role"]) == side(question.role)]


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
    if question.kind == "preference":
        return [Cell(question.id)] if len(scene.candidates) > 1 else []
    return [Cell(question.id)] if not question.role or scene.turns_for(question) else []


def scenes(
    unit: str, questions: Sequence[Question], turns: list[Turn], candidates: list[Turn]
) -> Iterator[Scene]:
    """The items of a dialogue: those of its screens on which something is asked."""
    for turn in [None] if unit == "dialogue" else range(len(turns)):
        scene = Scene.of(
            turns, candidates, turn, [i for i, c in enumerate(candidates) if turn in (None, c["after"])]
        )
        for question in questions:
            if cells(question, scene):
                yield scene
                break

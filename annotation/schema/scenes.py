"""What an item shows: turns, and perhaps candidates."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from annotation.core.text import folded
from annotation.schema.codebook import Question

Turn = dict[str, Any]

# A codebook written for supporters and seekers also fits data that calls them something else.
SIDES = {
    **dict.fromkeys(["seeker", "client", "patient", "user", "usr", "speaker", "human", "poster"], "seeker"),
    **dict.fromkeys(["supporter", "therapist", "counsellor", "counselor", "assistant", "sys"], "supporter"),
    **dict.fromkeys(["listener", "helper", "gpt", "responder", "bot"], "supporter"),
}
# In the metadata of a candidate that repeats the dialogue's own reply.
COPY = "copy_of_turn"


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

"""Finds the text by which a dialogue can be recognised when it comes with another id or another reply."""

from collections.abc import Sequence

from annotation.schema.scenes import Turn, side

# A shorter text, such as "Hello, are you there?", turns up in unrelated dialogues.
MIN_DISTINCTIVE_CHARACTERS = 40


def is_distinctive(text: str) -> bool:
    return len(text) >= MIN_DISTINCTIVE_CHARACTERS


def post_of(turns: Sequence[Turn]) -> str:
    """Returns the seeker's first distinctive turn, or their first turn if none is distinctive."""
    texts = [turn["text"] for turn in turns if side(turn["role"]) == "seeker"] or [turns[0]["text"]]
    return next((text for text in texts if is_distinctive(text)), texts[0])

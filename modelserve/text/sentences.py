"""Cuts a text into sentences. Stored models depend on where it cuts."""

import re

# Speech that was written down without punctuation is cut at a space, to fit an encoder.
MAX_CHARACTERS = 600
SENTENCE = re.compile(
    rf"""(?=\S)(?:
        [^\n]{{1,{MAX_CHARACTERS}}}? (?: (?<=[.!?…؟।]) ["'”’)\]]* (?=\s) | (?<=[。！？]) | (?=[^\S\n]*(?:\n|\Z)) )
        | [^\n]{{0,{MAX_CHARACTERS}}}\S(?=\s) | [^\n]{{1,{MAX_CHARACTERS}}}
    )""",  # noqa: RUF001
    re.VERBOSE,
)


def offsets(text: str) -> list[tuple[int, int]]:
    """Each sentence's start and end, without the space around it."""
    return [match.span() for match in SENTENCE.finditer(text)]


def split(text: str) -> list[str]:
    return SENTENCE.findall(text)

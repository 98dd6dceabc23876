"""Words for feelings, and the ten dimensions of each."""

import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.imports import side_files
from annotation.imports.sources import Source

DIMENSIONS = (
    "anger",
    "anticipation",
    "disgust",
    "fear",
    "joy",
    "sadness",
    "surprise",
    "trust",
    "positive",
    "negative",
)
ADJECTIVE, AFTER_FEEL, NOUN = "adjectives", "after_feel", "nouns"
MOST_WORDS = 200_000
# For each word, a bit for each dimension.
Lexicon = dict[str, int]


@cache
def _groups() -> list[dict[str, str]]:
    return list(yaml.safe_load(Path(__file__).with_name("lexicon.yaml").read_text(encoding="utf-8")))


@cache
def parts() -> dict[str, str]:
    """The words that are masked, each with where it may stand."""
    return {
        word: part
        for group in _groups()
        for part in (ADJECTIVE, AFTER_FEEL, NOUN)
        for word in group.get(part, "").split()
    }


@cache
def built_in() -> Lexicon:
    return {
        word: sum(1 << DIMENSIONS.index(name) for name in group["dimensions"].split())
        for group in _groups()
        for part in (ADJECTIVE, AFTER_FEEL, NOUN)
        for word in group.get(part, "").split()
    }


def normalise_word(text: str) -> str:
    """One spelling for a word, whatever its case, Unicode form and the marks around it."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return plain.strip(" \t\n.,!;:*_\"'`\u201c\u201d[]()")


def read(source: Source) -> Lexicon:
    """NRC EmoLex's rows of word, dimension and 0 or 1, or a table with a word and a column for each dimension.

    A word with no dimension is left out, since it would match every other such word.
    """
    found: Lexicon = {}
    for place, row in side_files.read_records(
        source, needs="word", unnamed=["word", "emotion", "association"]
    ):
        word = storable(normalise_word(str(row.get("word") or "")))
        marks: dict[str, Any] = {name: row[name] for name in DIMENSIONS if name in row}
        for name, mark in (
            marks or {str(row.get("emotion")).strip().lower(): row.get("association", 1)}
        ).items():
            said = str(mark).strip().lower().removesuffix(".0")
            if not word or name not in DIMENSIONS or said not in ("", "0", "1", "true", "false"):
                raise Refused(
                    f"{place} ({quoted(word)}) needs a word, "
                    f"one of the ten dimensions ({', '.join(DIMENSIONS)}), and 0 or 1."
                )
            if said in ("1", "true"):
                found[word] = found.get(word, 0) | 1 << DIMENSIONS.index(name)
        if len(found) > MOST_WORDS:
            raise Refused(f"A lexicon has {MOST_WORDS:,} words at most.")
    if not found:
        raise Refused(f"{source.name} gives no word a dimension.")
    return found

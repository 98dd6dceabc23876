"""Words for feelings, and the ten dimensions of each."""

import unicodedata
from functools import cache
from pathlib import Path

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
# The word classes, as lexicon.yaml names them. A word's class says where in a sentence it names a feeling.
ADJECTIVE = "adjectives"
AFTER_FEEL = "after_feel"
NOUN = "nouns"
WORD_CLASSES = (ADJECTIVE, AFTER_FEEL, NOUN)
MAX_WORDS = 200_000
# For each word, a bit for each dimension.
Lexicon = dict[str, int]


@cache
def _groups() -> list[dict[str, str]]:
    """The built-in lexicon's file. Each group has its dimensions, and the words of each class that share them."""
    return list(yaml.safe_load(Path(__file__).with_name("lexicon.yaml").read_text(encoding="utf-8")))


@cache
def word_classes() -> dict[str, str]:
    """The class of each word that can be masked."""
    return {
        word: word_class
        for group in _groups()
        for word_class in WORD_CLASSES
        for word in group.get(word_class, "").split()
    }


@cache
def built_in() -> Lexicon:
    return {
        word: sum(1 << DIMENSIONS.index(name) for name in group["dimensions"].split())
        for group in _groups()
        for word_class in WORD_CLASSES
        for word in group.get(word_class, "").split()
    }


def normalise_word(text: str) -> str:
    """Spells a word one way, whatever its case, Unicode form and the marks around it."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return plain.strip(" \t\n.,!;:*_\"'`\u201c\u201d[]()")


def read(source: Source) -> Lexicon:
    """Reads NRC EmoLex's rows of word, dimension and 0 or 1, or a table with a column for each dimension.

    A word with no dimension is left out, since it would match every other such word.
    """
    lexicon: Lexicon = {}
    for place, row in side_files.read_records(
        source, needs="word", unnamed=["word", "emotion", "association"]
    ):
        word = storable(normalise_word(str(row.get("word") or "")))
        associations = {name: row[name] for name in DIMENSIONS if name in row}
        if not associations:
            associations = {str(row.get("emotion")).strip().lower(): row.get("association", 1)}
        for name, association in associations.items():
            flag = str(association).strip().lower().removesuffix(".0")
            if not word or name not in DIMENSIONS or flag not in ("", "0", "1", "true", "false"):
                raise Refused(
                    f"{place} ({quoted(word)}) needs a word, "
                    f"one of the ten dimensions ({', '.join(DIMENSIONS)}), and 0 or 1."
                )
            if flag in ("1", "true"):
                lexicon[word] = lexicon.get(word, 0) | 1 << DIMENSIONS.index(name)
        if len(lexicon) > MAX_WORDS:
            raise Refused(f"A lexicon has {MAX_WORDS:,} words at most.")
    if not lexicon:
        raise Refused(f"{source.name} gives no word a dimension.")
    return lexicon

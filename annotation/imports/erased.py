"""Recognises an erased dialogue in a later import, by hashes of its id and its words. No text is kept."""

from collections import Counter
from collections.abc import Sequence

from annotation.core.text import hash64
from annotation.imports.mapping import MASKS
from annotation.imports.masking import Masker
from annotation.imports.records import Record
from annotation.models import Dialogue, Study
from annotation.schema.scenes import Turn, side

# A shorter text, such as "Hello, are you there?", turns up in unrelated dialogues.
TELLING_CHARACTERS = 40

_masker = Masker(MASKS, Counter())


def post_of(turns: Sequence[Turn]) -> str:
    """What the seeker came to say: their first telling turn, or else simply their first."""
    texts = [turn["text"] for turn in turns if side(turn["role"]) == "seeker"] or [turns[0]["text"]]
    return str(next((text for text in texts if is_telling(text)), texts[0]))


def is_telling(text: str) -> bool:
    return len(text) >= TELLING_CHARACTERS


def remember(dialogue: Dialogue, *, post_remains: bool) -> None:
    """Its post is barred under any reply too, unless the study keeps that post in another dialogue."""
    hashes = [hash64(dialogue.key), _hash_of_words(*(_words(turn["text"]) for turn in dialogue.turns))]
    if is_telling(post := post_of(dialogue.turns)) and not post_remains:
        hashes.append(_hash_of_words(_words(post)))
    study = dialogue.study
    study.erased += [digest for digest in dict.fromkeys(hashes) if digest not in study.erased]
    study.save(update_fields=["erased"])


class Erased:
    """What one import must leave out."""

    def __init__(self, study: Study) -> None:
        self.hashes = set(study.erased)

    def covers(self, record: Record) -> bool:
        """For a record that the study does not have. The id of one that is known by its words is barred for the
        rest of the import, so that answers which name it are left out too."""
        if not self.hashes:
            return False
        words = [_words(turn["text"]) for turn in record.turns]
        telling = [own for own, turn in zip(words, record.turns, strict=True) if is_telling(turn["text"])]
        if self.hashes.isdisjoint(
            [hash64(record.key), _hash_of_words(*words), *map(_hash_of_words, telling)]
        ):
            return False
        self.hashes.add(hash64(record.key))
        return True


def _words(text: str) -> str:
    """The same whatever the letter case and spacing, and whichever masks an import chose."""
    return "".join(_masker.text(text).casefold().split())


def _hash_of_words(*turns: str) -> int:
    return hash64("words", *turns)

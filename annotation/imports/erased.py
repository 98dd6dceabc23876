"""Recognises an erased dialogue in a later import, by hashes of its id and its words. No text is kept."""

from collections import Counter

from annotation.core.text import hash64
from annotation.erasure.posts import is_distinctive, post_of
from annotation.imports.mapping import MASKS
from annotation.imports.masking import Masker
from annotation.imports.records import Record
from annotation.models import Dialogue, Study

_masker = Masker(MASKS, Counter())


def remember(dialogue: Dialogue, *, post_remains: bool) -> None:
    """Bars the dialogue from later imports. Its post is barred under any other reply too, unless the study keeps
    that post in another dialogue."""
    hashes = [hash64(dialogue.key), _hash_of_words(*(_normalised(turn["text"]) for turn in dialogue.turns))]
    if is_distinctive(post := post_of(dialogue.turns)) and not post_remains:
        hashes.append(_hash_of_words(_normalised(post)))
    study = dialogue.study
    study.erased += [digest for digest in dict.fromkeys(hashes) if digest not in study.erased]
    study.save(update_fields=["erased"])


class ErasedDialogues:
    """The dialogues that one import must leave out."""

    def __init__(self, study: Study) -> None:
        self.hashes = set(study.erased)

    def covers(self, record: Record) -> bool:
        """Says whether a record that the study does not have was erased from it. If so, its id is barred for the
        rest of the import, so that answers which name it are left out too."""
        if not self.hashes:
            return False
        texts = [_normalised(turn["text"]) for turn in record.turns]
        distinctive = [
            text for text, turn in zip(texts, record.turns, strict=True) if is_distinctive(turn["text"])
        ]
        if self.hashes.isdisjoint(
            [hash64(record.key), _hash_of_words(*texts), *map(_hash_of_words, distinctive)]
        ):
            return False
        self.hashes.add(hash64(record.key))
        return True


def _normalised(text: str) -> str:
    """The result is the same whatever the letter case and spacing, and whichever masks an import chose."""
    return "".join(_masker.mask_text(text).casefold().split())


def _hash_of_words(*turns: str) -> int:
    return hash64("words", *turns)

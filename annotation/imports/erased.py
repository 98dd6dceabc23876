"""Recognises an erased dialogue in a later import, by hashes of its id and its words. No text is kept."""

from collections.abc import Iterator

from annotation.core.text import hash64
from annotation.erasure.posts import is_distinctive, post_of
from annotation.imports import reference
from annotation.imports.erased_words import normalised
from annotation.imports.identifiers.kinds import CONTACTS
from annotation.imports.mapping import Mapping
from annotation.imports.masking import Masker
from annotation.imports.pseudonyms import pseudonym
from annotation.imports.records import Record
from annotation.models import Dialogue, Study


def remember(dialogue: Dialogue, *, post_remains: bool) -> None:
    """Bars the dialogue from later imports. Its post is barred under any other reply too, unless the study keeps
    that post in another dialogue."""
    hashes = [hash64(dialogue.key), _hash_of_words(*(normalised(turn["text"]) for turn in dialogue.turns))]
    # Unlike the stored words, this is the same whatever was masked.
    hashes.append(hash64("fingerprint", dialogue.fingerprint))
    if is_distinctive(post := post_of(dialogue.turns)) and not post_remains:
        hashes.append(_hash_of_words(normalised(post)))
    study = dialogue.study
    study.erased += [digest for digest in dict.fromkeys(hashes) if digest not in study.erased]
    study.save(update_fields=["erased"])


class ErasedDialogues:
    """The dialogues that one import must leave out."""

    def __init__(self, study: Study) -> None:
        self.hashes = set(study.erased)
        self.contact_masker = Masker(Mapping(masks=CONTACTS))

    def covers(self, record: Record) -> bool:
        """Says whether a record that the study does not have was erased from it. If so, its id is barred for the
        rest of the import, so that answers which name it are left out too."""
        if not self.hashes:
            return False
        if self.hashes.isdisjoint(self._hashes_of(record)):
            return False
        self.hashes.add(hash64(record.key))
        return True

    def _hashes_of(self, record: Record) -> Iterator[int]:
        """The erased dialogue may have been stored with this import's masks, with other masks, or with none."""
        unmasked = record.unmasked or record
        yield from map(hash64, [record.key, unmasked.key, pseudonym(unmasked.key)])
        if not unmasked.turns:
            return
        yield hash64("fingerprint", reference.hashes(unmasked)[0])
        texts = tuple(turn["text"] for turn in unmasked.turns)
        masked_texts = tuple(turn["text"] for turn in record.turns)
        for version in {texts, masked_texts, tuple(map(self.contact_masker.mask_text, texts))}:
            words = list(map(normalised, version))
            yield _hash_of_words(*words)
            for turn_words, text in zip(words, version, strict=True):
                if is_distinctive(text):
                    yield _hash_of_words(turn_words)


def _hash_of_words(*turns: str) -> int:
    return hash64("words", *turns)

"""Finds which of the study's dialogues a record is, by its id or by its text.

Text is found by `Dialogue.fingerprint`, which is taken before masking, so metadata, masks and file names play no part.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from annotation.core.errors import Refused, quoted
from annotation.db import sql
from annotation.imports import records, reference, reply_sources
from annotation.imports.mapping import Mapping
from annotation.imports.records import Record
from annotation.models import Study
from annotation.schema.scenes import Candidate, Turn

# What masking leaves, with its spaces taken out.
MASK = re.compile(r"\[(?:email|link|user|phone|person|place|organisation|address|birthdate|hidden)\d*\]")
# An id that `records.content_key` made.
GENERATED_KEY = re.compile("^d[0-9a-f]{16}$")
COLUMNS = "id, key, turns, candidates, meta, fingerprint"
BY_KEY = f"""SELECT d.* FROM json_array_elements_text(%s::json) wanted, LATERAL (
                 SELECT {COLUMNS} FROM annotation_dialogue WHERE study_id = %s AND key = wanted OFFSET 0) d"""


@dataclass(slots=True)
class StoredDialogue:
    pk: int
    key: str
    turns: list[Turn]
    candidates: list[Candidate]
    meta: dict[str, Any]
    fingerprint: int


def squeezed(text: str) -> str:
    return "".join(text.split())


class DialogueFinder:
    """For each batch, call `prepare`, then `find` for each record, and `add` for each that makes a new dialogue."""

    def __init__(self, study: Study, mapping: Mapping) -> None:
        self.study = study
        # Whether a record's replies join a dialogue that has the same post and other replies.
        self.adds_replies = mapping.join_by == "text" or reply_sources.names_source(mapping)
        self.by_key: dict[str, StoredDialogue] = {}

    @cached_property
    def keys_by_fingerprint(self) -> dict[int, tuple[str, ...]]:
        """Read once, and only for a file that needs it. An index would slow every import down."""
        return self._index("fingerprint", int)

    @cached_property
    def keys_by_post(self) -> dict[int, tuple[str, ...]]:
        """By the fingerprint of the turns before a dialogue's own closing reply."""

        def post_fingerprint(stored_turns: str) -> int:
            turns = orjson.loads(stored_turns)
            return reference.fingerprint(turns[: reply_sources.post_length(turns)])

        return self._index("turns::text", post_fingerprint)

    @cached_property
    def fingerprints_without_id(self) -> set[int]:
        """Of the dialogues that earlier imports brought without an id."""
        unnamed = self.study.dialogues.filter(key__regex=GENERATED_KEY.pattern)
        return set(unnamed.values_list("fingerprint", flat=True))

    def _index(self, column: str, fingerprint_of: Callable[[str], int]) -> dict[int, tuple[str, ...]]:
        index: dict[int, tuple[str, ...]] = {}
        query = f"SELECT {column}, key FROM annotation_dialogue WHERE study_id = %s"
        for batch in sql.batches(query, [self.study.pk]):
            for value, key in batch:
                fingerprint = fingerprint_of(value)
                index[fingerprint] = (*index.get(fingerprint, ()), key)
        return index

    def prepare(self, batch: list[Record]) -> None:
        keys = {record.key for record in batch}
        has_unnamed = bool(self.fingerprints_without_id)
        for record in batch:
            if record.joins_by_text or (has_unnamed and self._may_name_stored(record)):
                keys.update(self._keys_with_text(record), _generated_keys(record))
        self.by_key = {
            key: StoredDialogue(
                pk, key, orjson.loads(turns), orjson.loads(candidates), orjson.loads(meta), fingerprint
            )
            for pk, key, turns, candidates, meta, fingerprint in sql.rows(
                BY_KEY, [sql.as_json(list(keys)), self.study.pk]
            )
        }

    def find(self, record: Record) -> StoredDialogue | None:
        """Returns None for a dialogue that is new. A record without an id is given one."""
        if not record.joins_by_text:
            return self.by_key.get(record.key) or self._stored_without_id(record)
        if dialogue := self._with_same_text(record):
            record.key = dialogue.key
            return dialogue
        if not record.key:
            masked_key, unmasked_key = _generated_keys(record)
            record.key = unmasked_key if masked_key in self.by_key else masked_key
        elif self.adds_replies and record.key in self.by_key:
            raise Refused(f"no dialogue has this text, and the id {quoted(record.key)} belongs to another")
        return self.by_key.get(record.key)

    def _may_name_stored(self, record: Record) -> bool:
        return (
            bool(self.fingerprints_without_id and record.turns)
            and not GENERATED_KEY.match(record.key)
            and reference.fingerprint((record.unmasked or record).turns) in self.fingerprints_without_id
        )

    def _stored_without_id(self, record: Record) -> StoredDialogue | None:
        """A file with ids may follow one that had the same texts without."""
        if self._may_name_stored(record) and (dialogue := self._with_same_text(record)):
            return dialogue if GENERATED_KEY.match(dialogue.key) else None
        return None

    def add(self, dialogue: StoredDialogue, record: Record) -> None:
        self.by_key[dialogue.key] = dialogue
        if record.joins_by_text:
            index = self.keys_by_fingerprint
            index[dialogue.fingerprint] = (*index.get(dialogue.fingerprint, ()), dialogue.key)

    def identity_of(self, record: Record) -> str:
        """For a record that `find` did not match, what the records that would join it have in common."""
        if not record.joins_by_text:
            return record.key
        unmasked = record.unmasked or record
        replies = [] if self.adds_replies else [squeezed(reply["text"]) for reply in unmasked.candidates]
        return "\0".join([*(squeezed(turn["text"]) for turn in unmasked.turns), *replies])

    def has_turns_of(self, record: Record) -> bool:
        """Whether a dialogue has the turns of a record that `find` did not match."""
        return record.joins_by_text and bool(self._keys_with_text(record))

    def _keys_with_text(self, record: Record) -> list[str]:
        # Earlier releases took the fingerprint after masking.
        fingerprints = {reference.fingerprint(form.turns) for form in (record, record.unmasked) if form}
        keys = [key for fingerprint in fingerprints for key in self.keys_by_fingerprint.get(fingerprint, ())]
        if not keys and record.candidates and self.adds_replies:
            keys = [key for fingerprint in fingerprints for key in self.keys_by_post.get(fingerprint, ())]
        return keys

    def _with_same_text(self, record: Record) -> StoredDialogue | None:
        dialogues = [self.by_key[key] for key in self._keys_with_text(record) if key in self.by_key]
        with_replies = [dialogue for dialogue in dialogues if has_replies(dialogue, record)]
        dialogues = with_replies or (dialogues if self.adds_replies else [])
        if not self.adds_replies:
            dialogues = [dialogue for dialogue in dialogues if not _differs_in_case(dialogue, record)]
        if len(dialogues) > 1:
            # Earlier releases made an id of the metadata too, so one text may be here under several.
            own_keys = [
                record.key,
                records.content_key(record.turns, record.candidates, record.meta),
                *_generated_keys(record),
            ]
            for key in own_keys:
                if self.by_key.get(key) in dialogues:
                    return self.by_key[key]
            first, second, *_ = sorted(dialogue.key for dialogue in dialogues)
            raise Refused(
                f"the dialogues {quoted(first)} and {quoted(second)} both have this text; join by id instead"
            )
        return dialogues[0] if dialogues else None


def _generated_keys(record: Record) -> tuple[str, str]:
    """Ids are exported, and a hash of the unmasked text would confirm a guess at what was masked. So the second of
    these is used only where two texts are alike once masked."""
    masked_key = records.content_key(record.turns, record.candidates, {})
    if (unmasked := record.unmasked) is None:
        return masked_key, masked_key
    return masked_key, records.content_key(unmasked.turns, unmasked.candidates, {})


def _differs_in_case(dialogue: StoredDialogue, record: Record) -> bool:
    stored, incoming = (squeezed("".join(turn["text"] for turn in form.turns)) for form in (dialogue, record))
    return stored != incoming and stored.casefold() == incoming.casefold()


def has_replies(dialogue: StoredDialogue, record: Record) -> bool:
    return all(
        any(is_same_text(stored["text"], reply["text"]) for stored in dialogue.candidates)
        for reply in record.candidates
    )


def is_same_text(first: str, second: str) -> bool:
    """Whether two texts differ at most in spacing, or in that one has masks where the other has words."""
    if first == second:
        return True
    first = squeezed(first)
    second = squeezed(second)
    return first == second or _fits_masks(first, second) or _fits_masks(second, first)


def _fits_masks(masked: str, text: str) -> bool:
    opening, *pieces = MASK.split(masked)
    if not pieces or not text.startswith(opening):
        return False
    position = len(opening)
    for piece in pieces[:-1]:
        if (position := text.find(piece, position + 1)) < 0:
            return False
        position += len(piece)
    return len(text) - len(pieces[-1]) > position and text.endswith(pieces[-1])

"""Compares a record with the dialogue that the study has for it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports import reference
from annotation.imports.identity import StoredDialogue, is_same_text
from annotation.imports.records import Record
from annotation.schema.scenes import COPY, MAX_CANDIDATES, Candidate, Turn, side
from annotation.studies import candidates


class MetaValue(NamedTuple):
    """A field that the file has, and that the study lacks or has another value for."""

    # An index into the dialogue's turns followed by its candidates, or None for the dialogue's own metadata.
    part: int | None
    name: str
    value: Any
    stored_value: Any


@dataclass(slots=True)
class Difference:
    new_meta: list[MetaValue] = field(default_factory=list)
    changed_meta: list[MetaValue] = field(default_factory=list)
    has_other_turns: bool = False
    # By the position of the stored candidate that each would replace.
    changed_candidates: dict[int, Candidate] = field(default_factory=dict)
    new_candidates: list[Candidate] = field(default_factory=list)
    # Where each of the record's candidates stands among the dialogue's, once the new ones are added.
    positions: list[int] = field(default_factory=list)
    # Whether the turns are the same only apart from spacing or masks.
    is_respaced: bool = False

    @property
    def changes_text(self) -> bool:
        return self.has_other_turns or bool(self.changed_candidates)

    @property
    def is_change(self) -> bool:
        return self.changes_text or bool(self.changed_meta)

    @property
    def is_addition(self) -> bool:
        return bool(self.new_meta or self.new_candidates)

    def describe(self, key: str) -> str:
        if self.changes_text:
            return f"{quoted(key)} has other text"
        _, name, value, stored_value = self.changed_meta[0]
        return f"{quoted(key)} has {name} {quoted(value)} in the file and {quoted(stored_value)} in the study"


def compare(dialogue: StoredDialogue, record: Record, *, adds_replies: bool) -> Difference:
    """With `adds_replies`, a reply that the dialogue lacks is always a new one, and never a correction."""
    difference = Difference()
    adds_replies |= record.entries_only
    stored_turns = dialogue.turns
    # A file of new replies has the post without the dialogue's own reply.
    if record.candidates and all(
        side(turn["role"]) == "supporter" for turn in stored_turns[len(record.turns) :]
    ):
        stored_turns = stored_turns[: len(record.turns)]
    if not record.entries_only and record.turns != stored_turns:
        _compare_turns(difference, dialogue, stored_turns, record)
    _compare_candidates(difference, dialogue, record, adds_replies=adds_replies)
    for value in _other_meta(difference, dialogue, record):
        (difference.new_meta if value.stored_value is None else difference.changed_meta).append(value)
    return difference


def _compare_turns(
    difference: Difference, dialogue: StoredDialogue, stored_turns: list[Turn], record: Record
) -> None:
    if len(stored_turns) != len(record.turns) or not all(
        is_same_text(side(old["role"]), side(new["role"]))
        for old, new in zip(stored_turns, record.turns, strict=True)
    ):
        difference.has_other_turns = True
    elif [turn["text"] for turn in stored_turns] != [turn["text"] for turn in record.turns]:
        difference.is_respaced = _has_same_words(dialogue, record)
        difference.has_other_turns = not difference.is_respaced


def _has_same_words(dialogue: StoredDialogue, record: Record) -> bool:
    turns = (record.unmasked or record).turns
    has_fingerprint = reference.fingerprint(turns) == dialogue.fingerprint
    # The fingerprint of a masked dialogue is all that is left of the words behind its masks.
    if len(turns) == len(dialogue.turns) and reference.fingerprint(dialogue.turns) != dialogue.fingerprint:
        return has_fingerprint or reference.fingerprint(turns) == reference.fingerprint(dialogue.turns)
    return (has_fingerprint and record.joins_by_text) or all(
        is_same_text(old["text"], new["text"]) for old, new in zip(dialogue.turns, turns, strict=False)
    )


def _compare_candidates(
    difference: Difference, dialogue: StoredDialogue, record: Record, *, adds_replies: bool
) -> None:
    for reply in record.candidates:
        if reply["after"] < 0:
            reply["after"] = candidates.reply_point(dialogue.turns, dialogue.candidates) or 0
        if reply["after"] >= len(record.turns or dialogue.turns):
            raise Refused("a candidate comes after a turn that the dialogue does not have")

    unmatched = dict(enumerate(dialogue.candidates))
    position_by_index: dict[int, int] = {}
    # A file that has every candidate in the study's order may call their sources something else.
    has_all = not adds_replies and len(record.candidates) >= len(dialogue.candidates)
    for index, reply in enumerate(record.candidates):
        for position, stored in unmatched.items():
            is_same_source = _has_same_source(stored, reply) or (has_all and position == index)
            if is_same_source and is_same_text(stored["text"], reply["text"]):
                position_by_index[index] = position
                del unmatched[position]
                break

    for index, reply in enumerate(record.candidates):
        if index in position_by_index:
            continue
        same_source = [position for position, stored in unmatched.items() if _has_same_source(stored, reply)]
        if same_source and not adds_replies:
            position_by_index[index] = same_source[0]
            difference.changed_candidates[same_source[0]] = reply
            del unmatched[same_source[0]]
        else:
            position_by_index[index] = _add_candidate(difference, dialogue, reply)
    difference.positions = [position_by_index[index] for index in range(len(record.candidates))]


def _has_same_source(stored: Candidate, reply: Candidate) -> bool:
    return stored["after"] == reply["after"] and folded(stored["source"]) == folded(reply["source"])


def _add_candidate(difference: Difference, dialogue: StoredDialogue, reply: Candidate) -> int:
    """Returns its position. The first to compete with the dialogue's own reply makes that a candidate too."""
    after = reply["after"]
    own_text = "" if difference.has_other_turns else candidates.own_reply(dialogue.turns, after)
    if own_text == reply["text"].strip():
        reply = reply | {"meta": reply.get("meta", {}) | {COPY: after + 1}}
    elif own_text and not dialogue.candidates and not difference.new_candidates:
        difference.new_candidates.append(
            Candidate(source=candidates.HUMAN, text=own_text, after=after, meta={COPY: after + 1})
        )
    difference.new_candidates.append(reply)
    count = len(dialogue.candidates) + len(difference.new_candidates)
    if count > MAX_CANDIDATES:
        raise Refused(f"a dialogue has {MAX_CANDIDATES} candidates at most")
    return count - 1


def _other_meta(difference: Difference, dialogue: StoredDialogue, record: Record) -> Iterator[MetaValue]:
    """A field that the file lacks, or leaves empty, is no change."""
    metas: list[tuple[int | None, dict[str, Any], dict[str, Any]]] = [(None, dialogue.meta, record.meta)]
    if not difference.has_other_turns:
        for index, (stored_turn, turn) in enumerate(zip(dialogue.turns, record.turns, strict=False)):
            metas.append((index, stored_turn.get("meta", {}), turn.get("meta", {})))
    for position, reply in zip(difference.positions, record.candidates, strict=True):
        if position < len(dialogue.candidates):
            stored_meta = dialogue.candidates[position].get("meta", {})
            metas.append((len(dialogue.turns) + position, stored_meta, reply.get("meta", {})))
    for part, stored_meta, meta in metas:
        for name_in_file, value in meta.items():
            name = name_in_file if name_in_file in stored_meta else _stored_name(name_in_file, stored_meta)
            stored_value = stored_meta.get(name)
            if value not in (None, "") and not _is_same_value(stored_value, value):
                yield MetaValue(part, name, value, stored_value)


def _stored_name(name: str, stored_meta: dict[str, Any]) -> str:
    """A later file may write a field's name in another letter case."""
    return next((stored for stored in stored_meta if folded(stored) == folded(name)), name)


def _is_same_value(stored_value: object, value: object) -> bool:
    """A table has as text what JSON has as a number or a list."""
    if stored_value == value or stored_value is None:
        return stored_value == value
    first, second = (
        form if isinstance(form, str) else orjson.dumps(form, option=orjson.OPT_SORT_KEYS).decode()
        for form in (stored_value, value)
    )
    return is_same_text(first, second)

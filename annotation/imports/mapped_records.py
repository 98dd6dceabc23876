"""Applies what the user asked of an import to each record, whichever reader it came from."""

import re
from collections.abc import Iterator
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports import formats
from annotation.imports.masking import Masker
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Problem, Record
from annotation.imports.sources import Source


def read_mapped(found: list[Source], context: Context) -> Iterator[tuple[Source, Record | Problem]]:
    mapping = context.mapping
    masker = Masker(mapping.masks, context.notes) if mapping.masks else None
    renames = {folded(old): new for old, new in mapping.renames.items()}
    questions = {folded(theirs): ours for ours, theirs in mapping.questions.items()}
    for source, reading in formats.read(found, context):
        prefix, overruled = f"{source.name}, " * (len(found) > 1), set[str]()
        for record in reading:
            record.place = prefix + record.place
            if isinstance(record, Record):
                record.meta |= mapping.meta
                record.joins |= mapping.only_answers
                record.entries = [] if mapping.without_answers else record.entries
                for turn in record.turns if renames else []:
                    turn["role"] = (renames.get(folded(turn["role"])) or turn["role"]).lower()
                for entry in record.entries:
                    entry.place = prefix + entry.place
                    # A table's reader has matched its columns to questions already.
                    if questions and context.format in formats.JSON:
                        entry.question = questions.get(folded(entry.question), entry.question)
                    _credit(entry, source, context, overruled)
                    if mapping.after and isinstance(entry.value, str):
                        entry.value = _after(entry.value, mapping.after)
                    if renames:
                        entry.value = _renamed(entry.value, renames)
                if masker:
                    masker.mask(record)
            yield source, record


def _credit(entry: Entry, source: Source, context: Context, overruled: set[str]) -> None:
    """Says whose an entry is."""
    mapping = context.mapping
    if entry.part != "answers":
        return
    if mapping.rater:
        entry.part, entry.annotator = "suggestions", f"{mapping.rater} {entry.annotator}".strip()
        return
    given = source.stem if mapping.annotator_per_file else mapping.annotator
    if given and (mapping.annotator_per_file or context.format in formats.RENAMEABLE):
        overruled.add(entry.annotator)
        if len(overruled) > 1:
            raise Refused(
                f"{source.name} names several annotators ({', '.join(sorted(overruled))}), "
                "so it cannot be one person's."
            )
        entry.annotator = given
    elif not entry.annotator.strip():
        if "annotator_column" in context.proposed and not given:
            return
        entry.annotator = given or source.stem
        context.notes[
            f"answers named no annotator, and are credited to {source.stem}, after their file"
        ] += not given


def _after(text: str, words: str) -> str:
    _, found, rest = text.casefold().rpartition(words.casefold())
    label = re.match(r"[\s*:\[(]*(-?\d+(?:\.\d+)?|[^\n*.]*)", rest)
    return label[1].strip() or text if found and label else text


def _renamed(value: Any, renames: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_renamed(each, renames) for each in value]
    if isinstance(value, dict):
        return value | {"option": _renamed(value.get("option"), renames)}
    return value if value is None else renames.get(folded(str(value)), value)

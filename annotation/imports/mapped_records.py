"""Applies what the user asked of an import to each record, whichever reader it came from."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports import formats
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Problem, Record
from annotation.imports.sources import Source
from annotation.imports.summary import SummaryNote


def read_mapped(files: list[Source], context: Context) -> Iterator[tuple[Source, Record | Problem]]:
    mapping = context.mapping
    renames = {folded(old): new for old, new in mapping.renames.items()}
    question_by_field = {folded(field): question for question, field in mapping.questions.items()}
    for source, records in formats.read(files, context):
        prefix = f"{source.name}, " if len(files) > 1 else ""
        replaced_annotators: set[str] = set()
        for record in records:
            record.place = prefix + record.place
            if isinstance(record, Record):
                record.meta |= mapping.meta
                record.entries_only |= mapping.only_answers
                if mapping.without_answers:
                    record.entries = []
                if renames:
                    for turn in record.turns:
                        turn["role"] = (renames.get(folded(turn["role"])) or turn["role"]).lower()
                for entry in record.entries:
                    entry.place = prefix + entry.place
                    # A table's reader has matched its columns to questions already.
                    if question_by_field and context.format in formats.JSON_FORMATS:
                        entry.question = question_by_field.get(folded(entry.question), entry.question)
                    _assign_annotator(entry, source, context, replaced_annotators)
                    if mapping.after and isinstance(entry.value, str):
                        entry.value = _label_after(entry.value, mapping.after)
                    if renames:
                        entry.value = _renamed(entry.value, renames)
            yield source, record


def _assign_annotator(entry: Entry, source: Source, context: Context, replaced_annotators: set[str]) -> None:
    """Credits an answer to the person or machine that the mapping names, or to its file if no one is named."""
    mapping = context.mapping
    if entry.section != "answers":
        return
    if mapping.rater:
        entry.section = "suggestions"
        entry.annotator = f"{mapping.rater} {entry.annotator}".strip()
        return
    annotator = source.stem if mapping.annotator_per_file else mapping.annotator
    if annotator and (mapping.annotator_per_file or context.format in formats.WITH_LOCAL_USER_IDS):
        replaced_annotators.add(entry.annotator)
        if len(replaced_annotators) > 1:
            raise Refused(
                f"{source.name} names several annotators ({', '.join(sorted(replaced_annotators))}), "
                "so it cannot be one person's."
            )
        entry.annotator = annotator
    elif not entry.annotator.strip():
        if annotator:
            entry.annotator = annotator
        # A blank cell in a table's annotator column stays blank, and is reported as a problem.
        elif "annotator_column" not in context.proposed:
            entry.annotator = source.stem
            context.notes[_credited_to_file(entry.annotator)] += 1


@lru_cache(maxsize=1)
def _credited_to_file(name: str) -> SummaryNote:
    return SummaryNote(
        f"answer named no annotator, and is credited to {name}, after its file",
        f"answers named no annotator, and are credited to {name}, after their file",
    )


def _label_after(text: str, marker: str) -> str:
    """Returns the number or words after the last `marker`, or the whole text if there are none."""
    _, has_marker, rest = text.casefold().rpartition(marker.casefold())
    label = re.match(r"[\s*:\[(]*(-?\d+(?:\.\d+)?|[^\n*.]*)", rest)
    return (label[1].strip() or text) if has_marker and label else text


def _renamed(value: Any, renames: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_renamed(element, renames) for element in value]
    if isinstance(value, dict):
        return value | {"option": _renamed(value.get("option"), renames)}
    return value if value is None else renames.get(folded(str(value)), value)

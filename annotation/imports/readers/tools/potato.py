"""Potato's exports, which have a line or a row for each annotator and instance."""

import re
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.containers.json_objects import id_of
from annotation.imports.readers.context import Context
from annotation.imports.readers.tools import offsets
from annotation.imports.readers.tools.task_fields import lone_turn
from annotation.imports.records import Entry, FileSpan, Record

# A table has a column for each label of each scheme.
LABEL_COLUMN = re.compile(r"(.+?)(?::::|\.)(.+)")
# The labels under which a scheme stores what was typed or picked, and not an option's name.
TEXT_LABEL = "text_box"
VALUE_LABEL = re.compile(r"slider|number|select-one|scale_\d+")


def matches(fields: dict[str, object]) -> bool:
    if "label_annotations" in fields and fields.keys() & {"displayed_text", "span_annotations"}:
        return True
    return bool("instance_id" in fields and fields.keys() & {"user_id", "user"}) and (
        isinstance(fields.get("labels"), dict) or any(map(LABEL_COLUMN.fullmatch, fields))
    )


def record(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Recent versions leave the text out, so their answers join dialogues that were imported under the same ids."""
    fields = {
        key if LABEL_COLUMN.fullmatch(key) else key.strip().lower(): value for key, value in fields.items()
    }
    text = fields.get("displayed_text") or ""
    key = id_of(fields.get("instance_id", fields.get("id")))
    turns = [lone_turn(context, text)] if text else []
    dialogue = Record(place, key, turns, entries_only=not text)
    labels_by_scheme = fields.get("labels") or fields.get("label_annotations") or {}
    spans_by_scheme = fields.get("spans") or fields.get("span_annotations") or {}
    if isinstance(spans_by_scheme, list):
        spans_by_scheme = {"spans": spans_by_scheme}
    for column, cell in fields.items():
        if (match := LABEL_COLUMN.fullmatch(column)) and _is_filled(cell):
            scheme, label = match.groups()
            if label == "_spans":
                spans_by_scheme[scheme] = cell
            elif not label.startswith("_"):
                labels_by_scheme.setdefault(scheme, {})[label] = cell
    for scheme, value_by_label in labels_by_scheme.items():
        dialogue.entries += _entries(place, scheme, value_by_label)
    for scheme, spans in spans_by_scheme.items():
        dialogue.entries.append(Entry(place, "", scheme, [_span(span, text) for span in spans], kind="span"))
    origin = fields.get("annotator_origin") or "human"
    for entry in dialogue.entries:
        entry.annotator = id_of(fields.get("user_id", fields.get("user")))
        if (origin["kind"] if isinstance(origin, dict) else origin) != "human":
            entry.section = "suggestions"
    return dialogue


def _is_filled(value: object) -> bool:
    """A spreadsheet writes an unticked box as FALSE."""
    return value is not None and str(value).strip().lower() not in ("", "false")


def _entries(place: str, scheme: str, value_by_label: dict[str, Any]) -> list[Entry]:
    filled = {label: value for label, value in value_by_label.items() if _is_filled(value)}
    entries = []
    if remark := filled.pop("free_response", None):
        entries.append(Entry(place, "", f"{scheme} free response", remark, kind="text"))
    if TEXT_LABEL in filled:
        entries.append(Entry(place, "", scheme, filled[TEXT_LABEL], kind="text"))
    elif len(filled) == 1:
        [(label, value)] = filled.items()
        entries.append(Entry(place, "", scheme, value if VALUE_LABEL.fullmatch(label) else label))
    elif filled:
        entries.append(Entry(place, "", scheme, list(filled), kind="multi"))
    return entries


def _span(span: dict[str, Any], text: str) -> FileSpan:
    if span.get("additional_parts"):
        raise Refused("a span is in several parts, which Congruence cannot hold")
    label = span.get("name") or span["annotation"]
    return offsets.span(text, 0, span["start"], span["end"], label, span.get("text") or span.get("span"))

"""Argilla's records: nested as `to_json` writes them, flat as in `to_datasets`, or as version 1 exported them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from annotation.core.errors import Refused
from annotation.imports.readers import task_fields
from annotation.imports.readers.chat_fields import question_called
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import flatten, id_of
from annotation.imports.records import Entry, FileSpan, Record
from annotation.imports.summary import SummaryNote
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Scene

FLAT_SUFFIX = re.compile(
    r"(^|[.-])(responses|suggestions?|fields|metadata|status|id)(\.\w+)?$", re.IGNORECASE
)
BOOKKEEPING = ("status", "_server_id", "vectors", "inserted_at", "updated_at")
NOT_SUBMITTED = SummaryNote(
    "response was a draft or had been discarded, and gives no answer",
    "responses were drafts or had been discarded, and give no answer",
)


class Response(NamedTuple):
    question: str
    # A user's id, or the agent that made a suggestion.
    author: str
    value: Any
    status: str | None = None


def matches(fields: dict[str, object]) -> bool:
    return (
        (isinstance(fields.get("fields"), dict) and "responses" in fields)
        or any(key.endswith(".responses.users") for key in fields)
        or any(map(_is_version_1_list, fields.values()))
    )


def _is_version_1_list(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and first.keys() >= {"user_id", "value", "status"}


def record(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Argilla fills a suggestion in for the annotator, so an answer beside one is not clean."""
    fields = {
        FLAT_SUFFIX.sub(lambda suffix: suffix[0].lower(), key.strip()): value for key, value in fields.items()
    }
    suggestions = list(_pop_suggestions(fields))
    responses = list(_pop_responses(fields))
    key = id_of(fields.pop("id", None) or fields.pop("external_id", None))
    for name in BOOKKEEPING:
        fields.pop(name, None)
    meta = fields.pop("metadata", None) or {}
    task_data = (fields.pop("fields", None) or {}) | fields
    dialogue = Record(place, key, [])
    if len(context.mapping.replies or task_fields.paired_fields(task_data)) > 1:
        dialogue.turns, dialogue.candidates = task_fields.pop_comparison(context, task_data)
    else:
        dialogue.turns, _ = task_fields.pop_turns(context, task_data)
    dialogue.meta = flatten(task_data | (meta if isinstance(meta, dict) else {"metadata": meta}))
    suggested_questions = {suggestion.question for suggestion in suggestions}
    for response in responses:
        if response.status in ("draft", "discarded"):
            context.notes[NOT_SUBMITTED] += 1
        elif response.value is not None:
            entry = _entry(context, dialogue, response)
            entry.clean = response.question not in suggested_questions
            dialogue.entries.append(entry)
    for suggestion in suggestions:
        entry = _entry(context, dialogue, suggestion)
        entry.annotator = suggestion.author or "Argilla's suggestions"
        entry.section = "suggestions"
        dialogue.entries.append(entry)
    return dialogue


def _pop_responses(fields: dict[str, Any]) -> Iterator[Response]:
    lists = fields.pop("responses", None) or {}
    lists |= {key: fields.pop(key) for key in list(fields) if _is_version_1_list(fields[key])}
    for question, responses in lists.items():
        for response in responses:
            yield Response(question, id_of(response["user_id"]), response["value"], response.get("status"))
    for key in [key for key in fields if key.endswith(".responses")]:
        values = fields.pop(key) or []
        users = fields.pop(f"{key}.users") or []
        statuses = fields.pop(f"{key}.status", None) or [None] * len(values)
        for value, user, status in zip(values, users, statuses, strict=True):
            yield Response(key.removesuffix(".responses"), id_of(user), value, status)


def _pop_suggestions(fields: dict[str, Any]) -> Iterator[Response]:
    for question, suggestion in (fields.pop("suggestions", None) or {}).items():
        yield Response(question, id_of(suggestion.get("agent")), suggestion["value"])
    for key in [key for key in fields if key.endswith((".suggestion", "-suggestion"))]:
        fields.pop(f"{key}.score", None)
        agent = fields.pop(f"{key}.agent", None) or (fields.pop(f"{key}-metadata", None) or {}).get("agent")
        if (value := fields.pop(key)) is not None:
            yield Response(key[: -len(".suggestion")], id_of(agent), value)


def _entry(context: Context, dialogue: Record, response: Response) -> Entry:
    entry = Entry(dialogue.place, response.author, response.question, response.value)
    question = question_called(context, response.question)
    if not isinstance(entry.value, list):
        return entry
    if question and kind_of(question).compares_candidates:
        # A ranking lists the best first.
        entry.value = entry.value[0]
    elif entry.value and isinstance(entry.value[0], dict):
        # The export does not say which field a span is in.
        scene = Scene(dialogue.turns, {})
        turns = scene.turns_for(question) if question else range(len(dialogue.turns))
        if len(turns) != 1:
            raise Refused(
                f"the spans of {response.question} could be in several turns; give that question a role"
            )
        entry.kind = "span"
        entry.value = [
            FileSpan(turn=turns[0], start=span["start"], end=span["end"], option=span["label"])
            for span in entry.value
        ]
    return entry

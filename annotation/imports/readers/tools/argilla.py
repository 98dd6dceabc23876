"""Argilla's records: nested as `to_json` writes them, flat as in `to_datasets`, or as version 1 exported them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers.chats.chat_fields import question_called
from annotation.imports.readers.containers.json_objects import DECODER, flatten, id_of
from annotation.imports.readers.context import Context
from annotation.imports.readers.tools import task_fields
from annotation.imports.records import Entry, FileSpan, Record
from annotation.imports.summary import SummaryNote
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Candidate, Scene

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
        or any(key.endswith((".responses.users", "-suggestion-metadata")) for key in fields)
        or any(map(_is_version_1_list, fields.values()))
    )


def _as_rows(value: Any) -> Any:
    """The `datasets` library stores a list of objects as an object of lists. Any other value is returned as it is."""
    if not (isinstance(value, dict) and value and all(isinstance(column, list) for column in value.values())):
        return value
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=False)]


def _is_version_1_list(value: object) -> bool:
    value = _as_rows(value)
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
    # Version 1 writes it as a text of JSON.
    if isinstance(meta, str):
        with suppress(ValueError, RecursionError):
            meta = DECODER.decode(meta)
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
    lists |= {key: _as_rows(fields.pop(key)) for key in list(fields) if _is_version_1_list(fields[key])}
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


def _best_of(ranking: list[Any]) -> object:
    """Version 2 lists the best first. Version 1 gives each a rank, in any order, and allows ties."""
    if not isinstance(ranking[0], dict):
        return ranking[0]
    best_rank = min(place["rank"] for place in ranking if place["rank"] is not None)
    best = [place["value"] for place in ranking if place["rank"] == best_rank]
    if len(best) > 1 and len(best) < len(ranking):
        raise Refused(f"a ranking puts {' and '.join(best)} first, and a preference names one reply or all")
    return best[0] if len(best) == 1 else "both"


def _candidate_named(name: object, candidates: list[Candidate]) -> object:
    """Returns the position of the reply whose field has this name, or ends as it does, as `answer_2` for "Reply 2"."""
    sources = [folded(candidate["source"]) for candidate in candidates]
    label = folded(str(name))
    if label in sources:
        return sources.index(label)
    ending = label.rpartition(" ")[2]
    positions = [
        index for index, source in enumerate(sources) if len(ending) == 1 and source.endswith(ending)
    ]
    return positions[0] if len(positions) == 1 else name


def _entry(context: Context, dialogue: Record, response: Response) -> Entry:
    entry = Entry(dialogue.place, response.author, response.question, _as_rows(response.value))
    question = question_called(context, response.question)
    first = entry.value[0] if isinstance(entry.value, list) and entry.value else None
    if (isinstance(first, dict) and "rank" in first) or (question and kind_of(question).compares_candidates):
        entry.kind = "preference"
        best = entry.value if first is None else _best_of(entry.value)
        entry.value = _candidate_named(best, dialogue.candidates)
    elif isinstance(first, dict):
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

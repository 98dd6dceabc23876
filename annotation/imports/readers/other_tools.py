"""Exports of Prodigy, doccano and Labelbox."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import DECODER, flat, id_of, turn
from annotation.imports.records import Entry, Record


def _span(start: int, end: int, label: str, at: int = 0) -> dict[str, Any]:
    return {"turn": at, "start": start, "end": end, "option": label}


def prodigy(context: Context, place: str, task: dict[str, Any]) -> Record:
    """A line for each annotator and text. A `priority` shows that a model picked the text."""
    meta = flat({name: value for name, value in (task.get("meta") or {}).items() if name != "score"})
    record = Record(place, id_of(task.get("id")), [turn(context.mapping.speaker, task["text"])], meta=meta)
    verdict = task.get("answer")
    given: list[tuple[str, Any, str]] = []
    if "label" in task and "accept" not in task and verdict in ("accept", "reject"):
        given.append((task["label"], ["Yes" if verdict == "accept" else "No"], "choice"))
    elif verdict == "accept":
        names = {option["id"]: option.get("text", option["id"]) for option in task.get("options", [])}
        many = (task.get("config") or {}).get("choice_style") == "multiple"
        if task.get("accept") or many:
            given.append(
                (
                    "label",
                    [names.get(each, each) for each in task.get("accept", [])],
                    "multi" if many else "choice",
                )
            )
        if "spans" in task:
            given.append(("spans", [_span(s["start"], s["end"], s["label"]) for s in task["spans"]], "span"))
    elif verdict:
        context.notes["tasks had been ignored or rejected, and give no answer"] += 1
    if verdict and task.get("user_input"):
        given.append(("user_input", task["user_input"], "text"))
    who = str(task.get("_annotator_id") or task.get("_session_id") or "")
    time = datetime.fromtimestamp(task["_timestamp"], UTC).isoformat() if "_timestamp" in task else None
    clean = "priority" not in task
    record.entries = [
        Entry(place, who, name, value, clean=clean, answered_at=time, kind=kind)
        for name, value, kind in given
    ]
    return record


def doccano(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """doccano exports a file for each annotator. An empty list cannot be told from a text not yet seen."""
    text = fields.pop("text" if "text" in fields else "data")
    record = Record(place, id_of(fields.pop("id", None)), [turn(context.mapping.speaker, text)])
    for name in ("label", "labels", "cats", "entities"):
        if not (given := fields.pop(name, None)):
            continue
        given = given if isinstance(given, list) else [given]
        if isinstance(given[0], list | dict):
            marks = [
                (s["start_offset"], s["end_offset"], s["label"]) if isinstance(s, dict) else s for s in given
            ]
            record.entries.append(Entry(place, "", name, [_span(*mark) for mark in marks], kind="span"))
        else:
            record.entries.append(Entry(place, "", name, given, kind="choice"))
    record.meta = flat((fields.pop("meta", None) or {}) | fields)
    return record


def labelbox(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """A conversation as Labelbox takes it in, or a row of its export, whose labels may join an earlier import."""
    if "dataRow" in fields:
        raise Refused(
            "it is a label waiting to be uploaded to Labelbox, and holds no conversation; give the project's export"
        )
    row = fields.get("data_row") or fields
    key = id_of(row.get("global_key") or row.get("external_id") or row.get("externalId") or row.get("id"))
    content = row.get("row_data", row)
    if isinstance(content, str) and content.lstrip().startswith("{"):
        content = DECODER.decode(content)
    if not isinstance(content, str):
        messages = content.get("messages") or content["conversationalData"]
        record = Record(
            place, key, [turn(m["user"]["name"], m["content"], id=m["messageId"]) for m in messages]
        )
    elif content.startswith(("http://", "https://", "gs://", "s3://")):
        record = Record(place, key, [], joins=True)
    else:
        record = Record(place, key, [turn(context.mapping.speaker, content)])
    for project in (fields.get("projects") or {}).values():
        for label in project.get("labels", []):
            details, seconds = (
                label["label_details"],
                (label.get("performance_details") or {}).get("seconds_to_create"),
            )
            for entry in _labelbox_entries(place, label["annotations"]):
                entry.annotator, entry.answered_at = str(details["created_by"]), details.get("created_at")
                entry.seconds = float(seconds or 0) or None
                record.entries.append(entry)
    return record


def _labelbox_entries(place: str, annotations: dict[str, Any]) -> Iterator[Entry]:
    """A message is named by its id, which the import looks up among the dialogue's turns."""
    for given in annotations.get("classifications", []):
        answer = {name.removeprefix("conversational_"): value for name, value in given.items()}
        if "radio_answer" in answer:
            value, kind = [answer["radio_answer"]["name"]], "choice"
        elif "checklist_answers" in answer:
            value, kind = [each["name"] for each in answer["checklist_answers"]], "multi"
        else:
            value, kind = answer["text_answer"]["content"], "text"
        yield Entry(
            place,
            "",
            given["name"],
            value,
            kind=kind,
            more={"message": given["message_id"]} if "message_id" in given else None,
        )
    spans = []
    for given in annotations.get("objects", []):
        where = given.get("conversational_location", given)
        # Labelbox counts the last character in.
        span = _span(where["location"]["start"], where["location"]["end"] + 1, given["name"])
        spans.append(span | ({"message": where["message_id"]} if "message_id" in where else {}))
    if spans:
        yield Entry(place, "", "entities", spans, kind="span")

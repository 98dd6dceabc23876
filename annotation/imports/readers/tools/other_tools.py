"""Exports of Prodigy, doccano and Labelbox."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.containers.json_objects import DECODER, flatten, id_of, make_turn
from annotation.imports.readers.context import Context
from annotation.imports.readers.tools import offsets
from annotation.imports.readers.tools.task_fields import lone_turn
from annotation.imports.records import Entry, FileSpan, Record
from annotation.imports.summary import SummaryNote

DOCCANO_LABEL_FIELDS = ("label", "labels", "cats", "entities")
PRODIGY_SPAN_VIEWS = ("ner_manual", "spans_manual")
NOT_ACCEPTED = SummaryNote(
    "task had been ignored or rejected, and gives no answer",
    "tasks had been ignored or rejected, and give no answer",
)


def _span(start: int, end: int, label: str, turn: int = 0) -> FileSpan:
    return {"turn": turn, "start": start, "end": end, "option": label}


def prodigy(context: Context, place: str, task: dict[str, Any]) -> Record:
    """Prodigy writes a line for each annotator and text. A review's line holds a decision, and the `versions` that
    the reviewer chose between."""
    meta = flatten({name: value for name, value in (task.get("meta") or {}).items() if name != "score"})
    record = Record(place, id_of(task.get("id")), [lone_turn(context, task["text"])], meta=meta)
    annotator = str(task.get("_annotator_id") or task.get("_session_id") or "")
    entries = _prodigy_entries(context, place, task, annotator)
    if task.get("_view_id") == "review" or "versions" in task:
        shared = {
            key: task[key]
            for key in ("text", "options", "config", "label", "view_id", "priority")
            if key in task
        }
        for version in task.get("versions") or []:
            for session in version["sessions"]:
                record.entries += _prodigy_entries(context, place, shared | version, str(session))
        for entry in entries:
            entry.section = "decisions"
    record.entries += entries
    return record


def _prodigy_entries(context: Context, place: str, task: dict[str, Any], annotator: str) -> list[Entry]:
    """A `priority` shows that a model picked the text, so that its answers are not clean."""
    verdict = task.get("answer")
    # Each is a question, a value and the question's kind.
    answers: list[tuple[str, object, str]] = []
    if "label" in task and "accept" not in task and verdict in ("accept", "reject"):
        answers.append((task["label"], ["Yes" if verdict == "accept" else "No"], "choice"))
    elif verdict == "accept":
        name_by_id = {option["id"]: option.get("text", option["id"]) for option in task.get("options", [])}
        is_multi = (task.get("config") or {}).get("choice_style") == "multiple"
        if task.get("accept") or is_multi:
            chosen = [name_by_id.get(option_id, option_id) for option_id in task.get("accept", [])]
            answers.append(("label", chosen, "multi" if is_multi else "choice"))
        if "spans" in task or task.get("view_id", task.get("_view_id")) in PRODIGY_SPAN_VIEWS:
            spans = [
                offsets.span(task["text"], 0, span["start"], span["end"], span["label"], span.get("text"))
                for span in task.get("spans", [])
            ]
            answers.append(("spans", spans, "span"))
    elif verdict:
        context.notes[NOT_ACCEPTED] += 1
    if verdict and task.get("user_input"):
        answers.append(("user_input", task["user_input"], "text"))
    time = datetime.fromtimestamp(task["_timestamp"], UTC).isoformat() if "_timestamp" in task else None
    clean = "priority" not in task
    return [
        Entry(place, annotator, question, value, clean=clean, answered_at=time, kind=kind)
        for question, value, kind in answers
    ]


def doccano(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """doccano exports a file for each annotator. An empty list is no answer, since it cannot be told from a text
    that the annotator has not yet seen."""
    text = fields.pop("text" if "text" in fields else "data")
    record = Record(place, id_of(fields.pop("id", None)), [lone_turn(context, text)])
    for name in DOCCANO_LABEL_FIELDS:
        if not (labels := fields.pop(name, None)):
            continue
        if not isinstance(labels, list):
            labels = [labels]
        if isinstance(labels[0], list | dict):
            marks = [
                (span["start_offset"], span["end_offset"], span["label"]) if isinstance(span, dict) else span
                for span in labels
            ]
            record.entries.append(Entry(place, "", name, [_span(*mark) for mark in marks], kind="span"))
        else:
            record.entries.append(Entry(place, "", name, labels, kind="choice"))
    record.meta = flatten((fields.pop("meta", None) or {}) | fields)
    return record


def old_doccano(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Early versions of doccano export everyone's labels in one file, by their numbers in its database."""
    text = fields.pop("text")
    record = Record(place, id_of(fields.pop("id", None)), [lone_turn(context, text)])
    annotations = fields.pop("annotations")
    fields.pop("annotation_approver", None)
    record.meta = flatten((fields.pop("meta", None) or {}) | fields)
    if context.mapping.without_answers:
        return record
    questions = context.codebook.in_use if context.codebook else []
    # The file does not name its question.
    question = questions[0].name if len(questions) == 1 and not context.mapping.questions else "label"
    entry_by_user: dict[int, Entry] = {}
    for annotation in annotations:
        label = str(annotation["label"])
        if label.isdigit() and label not in context.mapping.renames:
            names = [option.name for asked in questions for option in asked.offered]
            raise NeedsChoice(
                f"doccano gives each label by its number, and not by its name. Which label is {label}?",
                "renames",
                {f"{label}={name}": name for name in names} or {f"{label}=": "its name"},
            )
        is_span = "start_offset" in annotation
        user = annotation["user"]
        entry = entry_by_user.setdefault(
            user, Entry(place, f"user {user}", question, [], kind="span" if is_span else "choice")
        )
        entry.value.append(
            _span(annotation["start_offset"], annotation["end_offset"], label) if is_span else label
        )
    record.entries = list(entry_by_user.values())
    return record


def labelbox(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Reads a conversation as Labelbox takes it in, or a row of its export. A row that only links to its
    conversation brings labels for a dialogue that was imported earlier."""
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
        turns = [
            make_turn(message["user"]["name"], message["content"], id=message["messageId"])
            for message in content.get("messages") or content["conversationalData"]
        ]
        record = Record(place, key, turns)
    elif content.startswith(("http://", "https://", "gs://", "s3://")):
        record = Record(place, key, [], entries_only=True)
    else:
        record = Record(place, key, [lone_turn(context, content)])
    for project in (fields.get("projects") or {}).values():
        for label in project.get("labels", []):
            details = label["label_details"]
            seconds = (label.get("performance_details") or {}).get("seconds_to_create")
            for entry in _labelbox_entries(place, label["annotations"]):
                entry.annotator = str(details["created_by"])
                entry.answered_at = details.get("created_at")
                entry.seconds = float(seconds or 0) or None
                record.entries.append(entry)
    return record


def _labelbox_entries(place: str, annotations: dict[str, Any]) -> Iterator[Entry]:
    """A message is named by its id, which the import looks up among the dialogue's turns."""
    for classification in annotations.get("classifications", []):
        answer = {name.removeprefix("conversational_"): value for name, value in classification.items()}
        if "radio_answer" in answer:
            kind = "choice"
            value = [answer["radio_answer"]["name"]]
        elif "checklist_answers" in answer:
            kind = "multi"
            value = [option["name"] for option in answer["checklist_answers"]]
        else:
            kind = "text"
            value = answer["text_answer"]["content"]
        extra = {"message": classification["message_id"]} if "message_id" in classification else None
        yield Entry(place, "", classification["name"], value, kind=kind, extra=extra)
    spans = []
    for entity in annotations.get("objects", []):
        anchor = entity.get("conversational_location", entity)
        # In Labelbox, a span's end is its last character.
        span = _span(anchor["location"]["start"], anchor["location"]["end"] + 1, entity["name"])
        if "message_id" in anchor:
            span["message"] = anchor["message_id"]
        spans.append(span)
    if spans:
        yield Entry(place, "", "entities", spans, kind="span")

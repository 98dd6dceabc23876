"""Label Studio's CSV and JSON-MIN exports, which have a row for each annotation. Each row is made a task again."""

import re
from typing import Any

from annotation.core.text import folded
from annotation.imports.readers import columns
from annotation.imports.readers.chats.chat_fields import question_called
from annotation.imports.readers.containers.json_objects import Objects
from annotation.imports.readers.context import Context
from annotation.imports.records import Problem

BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
# The key that shows a value's type, where the export wrote it whole.
RESULT_TYPES = (
    *("labels", "paragraphlabels", "choices", "taxonomy", "rating", "number"),
    *("rectanglelabels", "polygonlabels"),
)
# A field with more distinct values than this, or longer ones, is not taken for a choice.
MAX_OPTIONS = 20
MAX_OPTION_LENGTH = 60
SECONDS = re.compile(r"\d+([.,]\d+)?")


def matches(fields: dict[str, object]) -> bool:
    return "annotator" in fields and (
        _with_usual_keys(fields).keys() >= {"annotation_id", "lead_time"}
        or any(_result_type(value) for cell in fields.values() for value in _values(cell))
    )


def _with_usual_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Someone may have respelt the header in a spreadsheet."""
    return {
        usual if (usual := folded(name).replace(" ", "_")) in BOOKKEEPING else name: cell
        for name, cell in fields.items()
    }


def _values(cell: object) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _result_type(value: object) -> str:
    if not isinstance(value, dict):
        return ""
    if "selected" in value:
        return "pairwise"
    return next((name for name in RESULT_TYPES if name in value), "")


def kind_by_field(objects: Objects, context: Context) -> dict[str, str]:
    """The export mixes a task's data with its results. This returns the results' names, each with the type that a
    bare value of it has."""
    mapping = context.mapping
    names: set[str] = set()
    labels_by_field: dict[str, set[str]] = {}
    first_labels: dict[tuple[str, str], int] = {}
    has_repeated_tasks = False
    for parsed in objects:
        if isinstance(parsed, Problem) or not (fields := _with_usual_keys(parsed[1])).get("annotator"):
            continue
        for name, cell in fields.items():
            if name in BOOKKEEPING or cell in (None, "") or _is_conversation(name, cell, context):
                continue
            label = str(cell)
            labels = labels_by_field.setdefault(name, set())
            if len(labels) <= MAX_OPTIONS:
                labels.add(label[: MAX_OPTION_LENGTH + 1])
            cell_key = (str(fields.get("id") or parsed[0]), name)
            has_repeated_tasks |= cell_key in first_labels
            differs_in_task = first_labels.setdefault(cell_key, hash(label)) != hash(label)
            if differs_in_task or any(map(_result_type, _values(cell))) or question_called(context, name):
                names.add(name)
    names |= {name for name in labels_by_field if folded(name) in map(folded, mapping.questions.values())}
    short_fields = {
        name
        for name, labels in labels_by_field.items()
        if len(labels) <= MAX_OPTIONS and max(map(len, labels)) <= MAX_OPTION_LENGTH
    }
    if not context.codebook and not (has_repeated_tasks and names):
        names |= {
            name
            for name in short_fields
            if not any(len(label.split()) > 3 for label in labels_by_field[name])
        }
    return {
        name: "choices" if name in short_fields or _has_options(context, name) else "textarea"
        for name in names
    }


def _is_conversation(name: str, cell: object, context: Context) -> bool:
    mapping = context.mapping
    if question_called(context, name) or any(map(_result_type, _values(cell))):
        return False
    named = [mapping.text, mapping.post, mapping.transcript, *mapping.replies, "text"]
    # A text area for the annotator's remarks is often called "comment".
    is_reply = columns.REPLY.fullmatch(folded(name)) and "comment" not in folded(name)
    return bool(
        folded(name) in (*map(folded, named), *columns.USUAL_NAMES["transcript"])
        or columns.POST.fullmatch(folded(name))
        or is_reply
    )


def _has_options(context: Context, name: str) -> bool:
    question = question_called(context, name)
    return bool(question and (question.options or question.scale))


def tasks(objects: Objects, kinds: dict[str, str]) -> Objects:
    """`kinds` is from `kind_by_field`."""
    for parsed in objects:
        if isinstance(parsed, Problem):
            yield parsed
            continue
        place = parsed[0]
        fields = _with_usual_keys(parsed[1])
        user = fields.get("annotator")
        if isinstance(user, str | float):
            # A column of numbers that has blanks is written with decimal points.
            user = str(user).strip().removesuffix(".0")
        seconds = SECONDS.fullmatch(str(fields.get("lead_time")).strip())
        annotation = {
            "completed_by": int(user) if isinstance(user, str) and user.isdecimal() else user,
            "lead_time": seconds and seconds[0].replace(",", "."),
            "created_at": fields.get("created_at") or None,
            "result": [
                _result(name, value, kinds[name])
                for name, cell in fields.items()
                if name in kinds and cell not in (None, "")
                for value in _whole_values(cell)
            ],
        }
        task_data = {name: cell for name, cell in fields.items() if name not in {*BOOKKEEPING, *kinds}}
        # A task that no one has labelled has a row too.
        yield place, {"data": task_data, "annotations": [annotation] if user or annotation["result"] else []}


def _whole_values(cell: object) -> list[Any]:
    """A list of objects is several results, and a list of texts is one."""
    return _values(cell) if all(isinstance(value, dict) for value in _values(cell)) else [cell]


def _result(name: str, value: Any, bare_type: str) -> dict[str, object]:
    if isinstance(value, dict):
        result_type = _result_type(value) or "textarea"
    else:
        result_type = bare_type
        value = {"choices" if bare_type == "choices" else "text": list(map(str, _values(value)))}
    return {"from_name": name, "to_name": "", "type": result_type, "value": value}

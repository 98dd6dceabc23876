"""Label Studio's JSON export, and the tasks that it imports."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers.chats import chats
from annotation.imports.readers.chats.chat_fields import pop_named, question_called
from annotation.imports.readers.containers.json_objects import flatten, id_of
from annotation.imports.readers.context import Context
from annotation.imports.readers.tools import offsets, task_fields
from annotation.imports.records import Entry, FileSpan, Record
from annotation.schema.scenes import Candidate, Turn

IMAGE_RESULT_TYPES = ("rectangle", "polygon", "ellipse", "keypoint", "brush", "video", "bitmask")
SPAN_TYPES = ("labels", "paragraphlabels")
SIDES_OF_PAIR = ("left", "right")


@dataclass
class Project:
    """What the whole export shows of the labelling set-up, which it does not include."""

    # The kind of each question that can be answered by marking nothing.
    kind_by_question: dict[str, str] = field(default_factory=dict)
    # The taxonomies' paths, by their question and their last part.
    paths_by_leaf: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    compares_replies: bool = False


def matches(fields: dict[str, object]) -> bool:
    task = fields.get("task") if "result" in fields else fields
    return isinstance(task, dict) and isinstance(task.get("data"), dict)


def survey(tasks: Iterable[dict[str, Any]]) -> Project:
    project = Project()
    for task in tasks:
        # A malformed task is reported when it is read.
        with suppress(LookupError, TypeError, AttributeError):
            for result in (result for annotation in _annotations(task) for result in annotation["result"]):
                question = result["from_name"]
                value = result["value"]
                project.compares_replies |= result["type"] == "pairwise"
                if result["type"] in SPAN_TYPES:
                    project.kind_by_question[question] = "span"
                elif len(value.get("choices") or value.get("taxonomy") or []) > 1 and "start" not in value:
                    project.kind_by_question[question] = "multi"
                for path in value.get("taxonomy", []):
                    project.paths_by_leaf.setdefault((question, path[-1]), set()).add("/".join(path))
    return project


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Cloud storage gets a file for each annotation, with its task inside."""
    annotations = [task] if "result" in task else task.get("annotations") or task.get("completions") or []
    return [annotation for annotation in annotations if not annotation.get("was_cancelled")]


def record(project: Project, context: Context, place: str, task: dict[str, Any]) -> Record:
    """The task's own id is ignored, since it differs between projects. A dialogue is identified by the task's data."""
    task_data = dict((task["task"] if "result" in task else task)["data"])
    annotations = _annotations(task)
    results = [result for annotation in annotations for result in annotation["result"]]
    if any(result["type"].startswith(IMAGE_RESULT_TYPES) for result in results):
        raise Refused("its labels are regions of an image, not answers about a conversation")
    # The Chat tag keeps the conversation in the first annotation.
    chat_messages = [
        result["value"]["chatmessage"]
        for annotation in annotations[:1]
        for result in annotation["result"]
        if result["type"] == "chatmessage"
    ]
    candidates: list[Candidate] = []
    turn_by_field: dict[str, int] = {}
    if project.compares_replies:
        turns, candidates = task_fields.pop_comparison(context, task_data)
    else:
        turns, turn_by_field = task_fields.pop_turns(context, task_data, lists_only=bool(chat_messages))
        turns += map(chats.openai_turn, chat_messages)
    key = id_of(pop_named(task_data, context.mapping.id) if context.mapping.id else task_data.pop("id", None))
    dialogue = Record(place, key, turns, candidates, meta=flatten(task_data))
    for annotation in annotations:
        user = annotation.get("completed_by")
        if isinstance(user, dict):
            user = user.get("email") or user.get("id")
        saw_prediction = annotation.get("parent_prediction") or any(
            "prediction" in result.get("origin", "") for result in annotation["result"]
        )
        entries = list(_entries(place, annotation["result"], turns, turn_by_field))
        answered = {entry.question for entry in entries}
        entries += (
            Entry(place, "", question, [], kind=kind)
            for question, kind in project.kind_by_question.items()
            if question not in answered and (kind == "span" or _may_be_blank(context, question))
        )
        for entry in entries:
            entry.annotator = f"user {user}" if isinstance(user, int) else user or ""
            entry.clean = not saw_prediction
            entry.seconds = float(annotation.get("lead_time") or 0) or None
            entry.answered_at = annotation.get("created_at")
            dialogue.entries.append(entry)
    for prediction in task.get("predictions") or []:
        if isinstance(prediction, dict):
            for entry in _entries(place, prediction["result"], turns, turn_by_field):
                entry.annotator = str(prediction.get("model_version") or "Label Studio's model")
                entry.section = "suggestions"
                dialogue.entries.append(entry)
    if project.paths_by_leaf:
        for entry in dialogue.entries:
            if entry.kind == "choice":
                entry.value = [_option_name(project, context, entry.question, path) for path in entry.value]
    return dialogue


def _may_be_blank(context: Context, name: str) -> bool:
    question = question_called(context, name)
    return question is None or question.optional


def _option_name(project: Project, context: Context, name: str, path: str) -> str:
    """A taxonomy's choice is its whole path. The codebook may name the last part alone, if no other path ends so."""
    question = question_called(context, name)
    leaf = path.rpartition("/")[2]
    if question and folded(path) not in question.by_name and folded(leaf) in question.by_name:
        return leaf if project.paths_by_leaf.get((name, leaf)) == {path} else path
    return path


def _entries(
    place: str, results: list[dict[str, Any]], turns: list[Turn], turn_by_field: dict[str, int]
) -> Iterator[Entry]:
    spans_by_question: dict[str, list[FileSpan]] = {}
    for result in results:
        result_type = result["type"]
        question = result.get("from_name", "")
        value = result.get("value", {})
        if result_type in SPAN_TYPES:
            spans_by_question.setdefault(question, []).extend(_spans(result, turns, turn_by_field))
            continue
        if result_type == "pairwise" and value["selected"] in SIDES_OF_PAIR:
            yield Entry(place, "", question, SIDES_OF_PAIR.index(value["selected"]), kind="preference")
        if result_type in ("chatmessage", "pairwise"):
            continue
        if result_type not in ("choices", "taxonomy", "rating", "number", "textarea"):
            raise Refused(f"Congruence has no question like Label Studio's {result_type}")
        # A region within one paragraph stands for that turn. No other region can have an answer of its own.
        is_about_region = value.keys() & {"start", "startOffset"}
        if is_about_region and not ("startOffset" in value and value["start"] == value["end"]):
            raise Refused(f"{question} is asked about each marked region, which Congruence cannot hold")
        turn = int(value["start"]) if "startOffset" in value else None
        if result_type == "textarea":
            text = value["text"]
            yield Entry(
                place, "", question, text if isinstance(text, str) else "\n".join(text), turn, kind="text"
            )
        elif result_type in ("rating", "number"):
            yield Entry(place, "", question, value[result_type], turn, kind="rating")
        else:
            chosen = [
                choice if result_type == "choices" else "/".join(choice) for choice in value[result_type]
            ]
            yield Entry(place, "", question, chosen, turn, kind="choice")
    for question, spans in spans_by_question.items():
        yield Entry(place, "", question, spans, kind="span")


def _spans(result: dict[str, Any], turns: list[Turn], turn_by_field: dict[str, int]) -> Iterator[FileSpan]:
    value = result["value"]
    if result["type"] == "paragraphlabels":
        yield from _paragraph_spans(value, turns)
        return
    quote = value.get("text")
    turn = turn_by_field.get(result["to_name"], 0 if len(turn_by_field) == 1 else None)
    if turn is None:
        turns_with_quote = (
            index
            for index in turn_by_field.values()
            if quote and offsets.fitted(turns[index]["text"], value["start"], value["end"], quote)
        )
        turn = next(turns_with_quote, None)
    if turn is None:
        raise Refused(f"the spans of {result['from_name']} cannot be placed in a turn")
    for label in value["labels"] if value["start"] < value["end"] else ():
        yield offsets.span(turns[turn]["text"], turn, value["start"], value["end"], label, quote)


def _paragraph_spans(value: dict[str, Any], turns: list[Turn]) -> Iterator[FileSpan]:
    """A region can run over several paragraphs, and its quote then holds the speakers' names too."""
    first = int(value["start"])
    last = int(value["end"])
    quote = value.get("text") if first == last else None
    for turn in range(first, last + 1):
        text = turns[turn]["text"]
        start = offsets.from_utf16(text, value["startOffset"]) if turn == first else 0
        end = offsets.from_utf16(text, value["endOffset"]) if turn == last else len(text)
        if quote:
            start, end = offsets.fitted(text, value["startOffset"], value["endOffset"], quote) or (start, end)
        for label in value["paragraphlabels"] if start < end else ():
            yield offsets.span(text, turn, start, end, label, quote)

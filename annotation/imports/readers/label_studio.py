"""Label Studio's JSON export, and the tasks that it imports."""

from collections.abc import Iterator
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers import chats, columns, transcripts
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import flatten, id_of, make_turn
from annotation.imports.records import Entry, FileSpan, Record
from annotation.schema.scenes import Turn

IMAGE_RESULT_TYPES = ("rectangle", "polygon", "ellipse", "keypoint", "brush", "video", "bitmask")


def record(context: Context, place: str, task: dict[str, Any]) -> Record:
    """The task's own id is ignored, since it differs between projects. A dialogue is identified by the task's data."""
    task_data = dict(task["data"])
    annotations = [
        annotation
        for annotation in task.get("annotations") or task.get("completions") or []
        if not annotation.get("was_cancelled")
    ]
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
    turns, turn_by_field = _pop_turns(context, task_data, lists_only=bool(chat_messages))
    turns += map(chats.openai_turn, chat_messages)
    if not turns:
        raise Refused(
            f"the task's data holds no conversation or text; name the field among {', '.join(list(task_data)[:12])}"
        )
    key = id_of(task_data.pop(context.mapping.id or "id", None))
    dialogue = Record(place, key, turns, meta=flatten(task_data))
    for annotation in annotations:
        user = annotation.get("completed_by")
        if isinstance(user, dict):
            user = user.get("email") or user.get("id")
        saw_prediction = annotation.get("parent_prediction") or any(
            "prediction" in result.get("origin", "") for result in annotation["result"]
        )
        for entry in _entries(place, annotation["result"], turns, turn_by_field):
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
    return dialogue


def _pop_turns(
    context: Context, task_data: dict[str, Any], *, lists_only: bool
) -> tuple[list[Turn], dict[str, int]]:
    """Takes the conversation out of a task's data. Also returns the index of the turn that each text field became."""
    mapping = context.mapping
    # By their folded names.
    text_fields = {
        folded(name): name for name, value in task_data.items() if isinstance(value, str) and not lists_only
    }
    post = mapping.post or next(
        (name for key, name in text_fields.items() if columns.POST.fullmatch(key)), ""
    )
    replies = mapping.replies or [name for key, name in text_fields.items() if columns.REPLY.fullmatch(key)]
    if post and replies:
        parts = [(post, "seeker"), *((name, "supporter") for name in replies)]
        turns = [make_turn(role, task_data.pop(name)) for name, role in parts]
        return turns, {name: index for index, (name, _) in enumerate(parts)}
    transcript = mapping.transcript
    if not mapping.text:
        for name, value in task_data.items():
            if _is_message_list(value):
                return [_turn(message) for message in task_data.pop(name)], {}
        usual_names = [*columns.USUAL_NAMES["transcript"], "dialogs"]
        transcript = transcript or next((text_fields[key] for key in usual_names if key in text_fields), "")
    if transcript:
        text = task_data.pop(transcript)
        return transcripts.turns(transcripts.from_html(text) if text.lstrip().startswith("<") else text), {}
    if name := mapping.text or text_fields.get("text") or post:
        return [make_turn(mapping.speaker, task_data.pop(name))], {name: 0}
    return [], {}


def _is_message_list(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and ("text" in first or "content" in first)


def _turn(message: Any) -> Turn:
    role = message.get("author") or message.get("speaker") or message["role"]
    return make_turn(role, message.get("text", message.get("content")))


def _entries(
    place: str, results: list[dict[str, Any]], turns: list[Turn], turn_by_field: dict[str, int]
) -> Iterator[Entry]:
    spans_by_question: dict[str, list[FileSpan]] = {}
    for result in results:
        result_type = result["type"]
        question = result.get("from_name", "")
        value = result.get("value", {})
        if result_type in ("labels", "paragraphlabels"):
            spans_by_question.setdefault(question, []).extend(_spans(result, turns, turn_by_field))
            continue
        if result_type == "chatmessage":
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
            # A taxonomy gives the path to each choice.
            chosen = [choice if result_type == "choices" else choice[-1] for choice in value[result_type]]
            yield Entry(place, "", question, chosen, turn, kind="choice")
    for question, spans in spans_by_question.items():
        yield Entry(place, "", question, spans, kind="span")


def _spans(result: dict[str, Any], turns: list[Turn], turn_by_field: dict[str, int]) -> Iterator[FileSpan]:
    value = result["value"]
    if result["type"] == "labels":
        turn = turn_by_field.get(result["to_name"], 0 if len(turn_by_field) == 1 else None)
        if turn is None:
            turns_with_text = (
                index
                for index in turn_by_field.values()
                if turns[index]["text"][value["start"] : value["end"]] == value.get("text")
            )
            turn = next(turns_with_text, None)
        if turn is None:
            raise Refused(f"the spans of {result['from_name']} cannot be placed in a turn")
        stretches = [(turn, value["start"], value["end"])]
    else:
        first = int(value["start"])
        last = int(value["end"])
        stretches = []
        for turn in range(first, last + 1):
            text = turns[turn]["text"]
            start = _code_points(text, value["startOffset"]) if turn == first else 0
            end = _code_points(text, value["endOffset"]) if turn == last else len(text)
            stretches.append((turn, start, end))
    for turn, start, end in stretches:
        for label in value[result["type"]]:
            if start < end:
                yield {"turn": turn, "start": start, "end": end, "option": label}


def _code_points(text: str, units: int) -> int:
    """Converts an offset in a paragraph, which the browser counted in UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore"))

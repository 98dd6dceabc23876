"""Label Studio's JSON export, and the tasks that it imports."""

from collections.abc import Iterator
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers import chats, columns, transcripts
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import flat, id_of, turn
from annotation.imports.records import Entry, Record
from annotation.schema.scenes import Turn

ON_PICTURES = ("rectangle", "polygon", "ellipse", "keypoint", "brush", "video", "bitmask")


def record(context: Context, place: str, task: dict[str, Any]) -> Record:
    """A task's number differs between projects, so a dialogue is known by its data."""
    data, annotations = (
        dict(task["data"]),
        [a for a in task.get("annotations") or task.get("completions") or [] if not a.get("was_cancelled")],
    )
    results = [result for annotation in annotations for result in annotation["result"]]
    if any(result["type"].startswith(ON_PICTURES) for result in results):
        raise Refused("its labels are regions of an image, not answers about a conversation")
    # The Chat tag keeps the conversation in the first annotation.
    written = [
        r["value"]["chatmessage"] for a in annotations[:1] for r in a["result"] if r["type"] == "chatmessage"
    ]
    turns, turn_of = _turns(context, data, lists_only=bool(written))
    turns += map(chats.message, written)
    if not turns:
        raise Refused(
            f"the task's data holds no conversation or text; name the field among {', '.join(list(data)[:12])}"
        )
    found = Record(place, id_of(data.pop(context.mapping.id or "id", None)), turns, meta=flat(data))
    for annotation in annotations:
        who = annotation.get("completed_by")
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        swayed = annotation.get("parent_prediction") or any(
            "prediction" in r.get("origin", "") for r in annotation["result"]
        )
        for entry in _entries(place, annotation["result"], turns, turn_of):
            entry.annotator, entry.clean = f"user {who}" if isinstance(who, int) else who or "", not swayed
            entry.seconds, entry.answered_at = (
                float(annotation.get("lead_time") or 0) or None,
                annotation.get("created_at"),
            )
            found.entries.append(entry)
    for prediction in task.get("predictions") or []:
        for entry in (
            _entries(place, prediction["result"], turns, turn_of) if isinstance(prediction, dict) else []
        ):
            entry.annotator, entry.part = (
                str(prediction.get("model_version") or "Label Studio's model"),
                "suggestions",
            )
            found.entries.append(entry)
    return found


def _turns(context: Context, data: dict[str, Any], *, lists_only: bool) -> tuple[list[Turn], dict[str, int]]:
    """Takes the conversation out of the data. Also gives the turn that each plain field became."""
    mapping = context.mapping
    names = {folded(name): name for name, value in data.items() if isinstance(value, str) and not lists_only}
    post = mapping.post or next((name for tidy, name in names.items() if columns.POST.fullmatch(tidy)), "")
    replies = mapping.replies or [name for tidy, name in names.items() if columns.REPLY.fullmatch(tidy)]
    if post and replies:
        parts = [(post, "seeker"), *((name, "supporter") for name in replies)]
        return [turn(role, data.pop(name)) for name, role in parts], {
            name: at for at, (name, _) in enumerate(parts)
        }
    for name, value in data.items() if not mapping.text else []:
        if (
            isinstance(value, list)
            and value
            and isinstance(value[0], dict)
            and value[0].keys() & {"text", "content"}
        ):
            said = data.pop(name)
            return [
                turn(m.get("author") or m.get("speaker") or m["role"], m.get("text", m.get("content")))
                for m in said
            ], {}
    usual = next((names[tidy] for tidy in [*columns.NAMES["transcript"], "dialogs"] if tidy in names), "")
    if name := mapping.transcript or usual * (not mapping.text):
        text = data.pop(name)
        return transcripts.turns(transcripts.from_html(text) if text.lstrip().startswith("<") else text), {}
    if name := mapping.text or names.get("text") or post:
        return [turn(mapping.speaker, data.pop(name))], {name: 0}
    return [], {}


def _entries(
    place: str, results: list[dict[str, Any]], turns: list[Turn], turn_of: dict[str, int]
) -> Iterator[Entry]:
    spans: dict[str, list[dict[str, Any]]] = {}
    for result in results:
        kind, name, value = result["type"], result.get("from_name", ""), result.get("value", {})
        if kind in ("labels", "paragraphlabels"):
            spans.setdefault(name, []).extend(_spans(result, turns, turn_of))
        elif kind == "chatmessage":
            continue
        elif kind not in ("choices", "taxonomy", "rating", "number", "textarea"):
            raise Refused(f"Congruence has no question like Label Studio's {kind}")
        elif value.keys() & {"start", "startOffset"} and not (
            "startOffset" in value and value["start"] == value["end"]
        ):
            raise Refused(f"{name} is asked about each marked region, which Congruence cannot hold")
        else:
            about = int(value["start"]) if "startOffset" in value else None
            if kind == "textarea":
                text = value["text"]
                yield Entry(
                    place, "", name, text if isinstance(text, str) else "\n".join(text), about, kind="text"
                )
            elif kind in ("rating", "number"):
                yield Entry(place, "", name, value[kind], about, kind="rating")
            else:
                chosen = [each if kind == "choices" else each[-1] for each in value[kind]]
                yield Entry(place, "", name, chosen, about, kind="choice")
    yield from (Entry(place, "", name, marked, kind="span") for name, marked in spans.items())


def _spans(result: dict[str, Any], turns: list[Turn], turn_of: dict[str, int]) -> Iterator[dict[str, Any]]:
    value = result["value"]
    if result["type"] == "labels":
        at = turn_of.get(result["to_name"], 0 if len(turn_of) == 1 else None)
        if at is None:
            at = next(
                (
                    t
                    for t in turn_of.values()
                    if turns[t]["text"][value["start"] : value["end"]] == value.get("text")
                ),
                None,
            )
        if at is None:
            raise Refused(f"the spans of {result['from_name']} cannot be placed in a turn")
        places = [(at, value["start"], value["end"])]
    else:
        first, last = int(value["start"]), int(value["end"])
        places = [
            (
                at,
                _code_points(turns[at]["text"], value["startOffset"]) if at == first else 0,
                _code_points(turns[at]["text"], value["endOffset"]) if at == last else len(turns[at]["text"]),
            )
            for at in range(first, last + 1)
        ]
    for at, start, end in places:
        yield from (
            {"turn": at, "start": start, "end": end, "option": label}
            for label in value[result["type"]]
            if start < end
        )


def _code_points(text: str, units: int) -> int:
    """Offsets in a paragraph are the browser's, which counts UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore"))

"""Finds the conversation among the fields of a task in a labelling tool."""

from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers import columns
from annotation.imports.readers.chats.chat_fields import key_named, pop_named
from annotation.imports.readers.containers.json_objects import make_turn
from annotation.imports.readers.context import Context
from annotation.imports.readers.transcripts import transcripts
from annotation.schema.scenes import Candidate, Turn

# How the names of two replies end, in the order in which they are shown.
PAIRED_ENDINGS = [("1", "2"), ("0", "1"), ("a", "b"), ("left", "right")]


def lone_turn(context: Context, text: object) -> Turn:
    """Makes a turn of a text that stands alone."""
    context.used_options.add("speaker")
    return make_turn(context.mapping.speaker, text)


def pop_turns(
    context: Context, task_data: dict[str, Any], *, lists_only: bool = False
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
    if post and replies and not (mapping.text or mapping.transcript):
        context.used_options |= {"post", "replies"}
        parts = [(post, "seeker"), *((name, "supporter") for name in replies)]
        turns = [make_turn(role, task_data.pop(name)) for name, role in parts]
        return turns, {name: index for index, (name, _) in enumerate(parts)}
    transcript = mapping.transcript
    if not (mapping.text or mapping.post or transcript):
        for name, value in task_data.items():
            if _is_message_list(value):
                return [_turn(message) for message in task_data.pop(name)], {}
        usual_names = [*columns.USUAL_NAMES["transcript"], "dialogs"]
        transcript = next((text_fields[key] for key in usual_names if key in text_fields), "")
    if transcript:
        context.used_options.add("transcript")
        text = task_data.pop(transcript)
        if _is_message_list(text):
            return [_turn(message) for message in text], {}
        return transcripts.turns(
            transcripts.from_html(text) if text.lstrip().startswith("<") else text, context
        ), {}
    if name := mapping.text or mapping.post or text_fields.get("text") or post:
        context.used_options.add("text" if mapping.text else "post")
        return [lone_turn(context, task_data.pop(name))], {name: 0}
    if lists_only:
        return [], {}
    raise Refused(
        f"the task's data holds no conversation or text; name the field among {', '.join(list(task_data)[:12])}"
    )


def paired_fields(task_data: dict[str, Any]) -> list[str]:
    """Returns two text fields that are named as a pair, such as answer1 and answer2, or else none."""
    names = [name for name, value in task_data.items() if isinstance(value, str) and " " in value.strip()]
    pairs = [
        [name, other]
        for name in names
        for first, second in PAIRED_ENDINGS
        if folded(name).endswith(first)
        and (other := key_named(task_data, folded(name).removesuffix(first) + second))
    ]
    return pairs[0] if len(pairs) == 1 else []


def pop_comparison(context: Context, task_data: dict[str, Any]) -> tuple[list[Turn], list[Candidate]]:
    """Takes out a conversation and the replies that were compared, in the order in which they were shown."""
    names = context.mapping.replies or paired_fields(task_data)
    if len(names) < 2:
        examples = {
            name: f"such as {quoted(text)}"
            for name, text in task_data.items()
            if isinstance(text, str) and name not in names
        }
        raise NeedsChoice(
            f"Which field holds the {'right' if names else 'left'}-hand reply?", "replies", examples
        )
    context.used_options.add("replies")
    texts = [make_turn("supporter", pop_named(task_data, name))["text"] for name in names]
    prose = [name for name, value in task_data.items() if isinstance(value, str) and " " in value.strip()]
    is_lone_text = len(prose) == 1 and not key_named(prose, *columns.USUAL_NAMES["transcript"])
    has_messages = any(map(_is_message_list, task_data.values()))
    is_named = context.mapping.text or context.mapping.transcript
    if post := context.mapping.post or (prose[0] if is_lone_text and not (has_messages or is_named) else ""):
        context.used_options.add("post")
        turns = [make_turn("seeker", pop_named(task_data, post))]
    else:
        turns, _ = pop_turns(context, task_data)
    after = len(turns) - 1
    return turns, [
        Candidate(source=name, text=text, after=after) for name, text in zip(names, texts, strict=True)
    ]


def _is_message_list(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and ("text" in first or "content" in first)


def _turn(message: Any) -> Turn:
    role = message.get("author") or message.get("speaker") or message["role"]
    return make_turn(role, message.get("text", message.get("content")))

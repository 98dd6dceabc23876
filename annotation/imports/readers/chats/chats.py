"""Conversations as model builders keep them: OpenAI messages, ShareGPT and ESConv."""

from typing import Any

from annotation.core.text import folded
from annotation.db.sql import as_json
from annotation.imports.readers.chats import chat_fields, chat_order
from annotation.imports.readers.containers.json_objects import flatten, id_of, make_turn
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Record
from annotation.schema.scenes import Turn, side

MESSAGE_KEYS = {"role", "content", "tool_calls", "function_call"}


def openai(context: Context, place: str, fields: dict[str, Any]) -> Record:
    turns = [openai_turn(message) for message in chat_fields.pop_named(fields, "messages")]
    return chat_fields.record(context, place, fields, chat_order.in_order(turns, place, context))


def prompt_and_completion(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """TRL splits a conversation's messages over two lists."""
    messages = chat_fields.pop_named(fields, "prompt") + chat_fields.pop_named(fields, "completion")
    return chat_fields.record(context, place, fields, [openai_turn(message) for message in messages])


def openai_turn(message: dict[str, Any]) -> Turn:
    """A call to a tool becomes a line of the turn's text."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text") or f"[{part['type']}]" for part in content)
    calls = [call["function"] for call in message.get("tool_calls") or []]
    if not calls and message.get("function_call"):
        calls = [message["function_call"]]
    lines = [content]
    for call in calls:
        name = call["name"]
        arguments = call.get("arguments", "")
        lines.append(f"{name}({arguments if isinstance(arguments, str) else as_json(arguments)})")
    turn = make_turn(message["role"], "\n".join(filter(None, lines)))
    if meta := flatten({key: value for key, value in message.items() if key not in MESSAGE_KEYS}):
        turn["meta"] = meta
    return turn


def sharegpt(context: Context, place: str, fields: dict[str, Any]) -> Record:
    turns = [sharegpt_turn(message) for message in chat_fields.pop_named(fields, "conversations")]
    return chat_fields.record(context, place, fields, turns)


def sharegpt_turn(message: dict[str, Any]) -> Turn:
    return make_turn(message["from"], message["value"]) if "from" in message else openai_turn(message)


def esconv(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Strategies are answers if the codebook asks for them, and otherwise stay with their turns."""
    codebook = context.codebook
    mapping = context.mapping
    asks_strategy = (
        codebook is None
        or mapping.add_questions
        or "strategy" in [*codebook.by_name, *map(folded, mapping.questions.values())]
    )
    record = Record(place, id_of(fields.pop("id", None)), [])
    for index, message in enumerate(fields.pop("dialog")):
        role = side(message.pop("speaker"))
        text = message.pop("content" if "content" in message else "text")
        meta = (message.pop("annotation", None) or {}) | message
        if asks_strategy and not mapping.without_answers and (strategy := meta.pop("strategy", None)):
            record.entries.append(
                Entry(f"{place}, turn {index + 1}", "", "strategy", strategy, index, kind="choice")
            )
        turn = make_turn(role, text.strip())
        if turn_meta := flatten(meta):
            turn["meta"] = turn_meta
        record.turns.append(turn)
    record.meta = flatten(fields)
    return record

"""Conversations as model builders keep them: OpenAI messages, ShareGPT and ESConv."""

from typing import Any

from annotation.core.text import folded
from annotation.db.sql import as_json
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import flat, id_of, turn
from annotation.imports.records import Entry, Record
from annotation.schema.scenes import Turn, side


def openai(context: Context, place: str, fields: dict[str, Any]) -> Record:
    return _record(place, fields, [message(each) for each in fields.pop("messages")])


def message(fields: dict[str, Any]) -> Turn:
    content = fields.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text") or f"[{part['type']}]" for part in content)
    calls = [call["function"] for call in fields.get("tool_calls") or []] or filter(
        None, [fields.get("function_call")]
    )
    written = [
        f"{call['name']}({given if isinstance(given := call.get('arguments', ''), str) else as_json(given)})"
        for call in calls
    ]
    return turn(fields["role"], "\n".join(filter(None, [content, *written])), name=fields.get("name"))


def sharegpt(context: Context, place: str, fields: dict[str, Any]) -> Record:
    messages = fields.pop("conversations")
    return _record(
        place, fields, [turn(m["from"], m["value"]) if "from" in m else message(m) for m in messages]
    )


def _record(place: str, fields: dict[str, Any], turns: list[Turn]) -> Record:
    """A system prompt is no part of the conversation, and could tell annotators where a reply came from."""
    prompts = [each["text"] for each in turns if each["role"] in ("system", "developer")]
    key, meta = (
        id_of(fields.pop("id", None)),
        flat(fields) | ({"system": "\n".join(prompts)} if prompts else {}),
    )
    return Record(
        place, key, [each for each in turns if each["role"] not in ("system", "developer")], meta=meta
    )


def esconv(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Strategies are answers if the codebook asks for them, and otherwise stay with their turns."""
    codebook, mapping = context.codebook, context.mapping
    asked = (
        codebook is None
        or mapping.add_questions
        or "strategy" in [*codebook.by_name, *map(folded, mapping.questions.values())]
    )
    record = Record(place, id_of(fields.pop("id", None)), [])
    for number, given in enumerate(fields.pop("dialog")):
        role, text = side(given.pop("speaker")), given.pop("content" if "content" in given else "text")
        meta = (given.pop("annotation", None) or {}) | given
        if asked and not mapping.without_answers and (strategy := meta.pop("strategy", None)):
            record.entries.append(
                Entry(f"{place}, turn {number + 1}", "", "strategy", strategy, number, kind="choice")
            )
        record.turns.append(turn(role, text.strip()) | ({"meta": flat(meta)} if flat(meta) else {}))
    record.meta = flat(fields)
    return record

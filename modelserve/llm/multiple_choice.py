"""A question with fixed options, put to any model: scored on a worker, and asked for as JSON at an endpoint."""

from collections.abc import Sequence

import orjson

from annotation.core.text import folded
from annotation.schema.kinds.base import object_of
from modelserve.llm import json_output
from modelserve.llm.client import LlmClient
from modelserve.llm.requests import Message, Reply, Request

# Room for a model that says a few words first.
MOST_TOKENS = 400


def request(
    asker: LlmClient, messages: Sequence[Message], options: Sequence[str], dialogue: int = 0
) -> Request:
    """The last message is the question."""
    if asker.is_local:
        return Request(dialogue, list(messages), opening="Answer:", options=list(options))
    schema = object_of({"answer": {"type": "string", "enum": list(options)}})
    form = f"\n\nWrite nothing but JSON that fits this schema: {orjson.dumps(schema).decode()}"
    last = messages[-1] | {"content": messages[-1]["content"] + form}
    most = max(asker.settings.get("max_tokens", 0), MOST_TOKENS)
    return Request(dialogue, [*messages[:-1], last], max_tokens=most, schema=schema)


def shares(reply: Reply, options: Sequence[str]) -> list[float] | None:
    """Each option's probability, or None if the reply names none."""
    if reply.fault or reply.probabilities:
        return reply.probabilities or None
    said = folded(str(json_output.parse_fields(reply.text).get("answer")))
    found = [float(folded(option) == said) for option in options]
    return found if any(found) else None

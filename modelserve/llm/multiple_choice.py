"""Puts a question with fixed options to any model. A local one scores the options, and an endpoint answers in JSON."""

from collections.abc import Sequence

import orjson

from annotation.core.text import folded
from annotation.schema.kinds.base import object_of
from modelserve.llm import json_output
from modelserve.llm.client import LlmClient
from modelserve.llm.requests import Message, Reply, Request

# An endpoint may always write this many, since some models say a few words before they answer.
MIN_TOKEN_LIMIT = 400


def request(
    llm: LlmClient,
    messages: Sequence[Message],
    options: Sequence[str],
    *,
    dialogue: int = 0,
    max_tokens: int = 0,
) -> Request:
    """The last of the messages is the question."""
    if llm.is_local:
        return Request(dialogue, list(messages), opening="Answer:", options=list(options))
    schema = object_of({"answer": {"type": "string", "enum": list(options)}})
    question = messages[-1].copy()
    question["content"] += (
        f"\n\nWrite nothing but JSON that fits this schema: {orjson.dumps(schema).decode()}"
    )
    return Request(
        dialogue, [*messages[:-1], question], max_tokens=max(max_tokens, MIN_TOKEN_LIMIT), schema=schema
    )


def probabilities(reply: Reply, options: Sequence[str]) -> list[float] | None:
    """Each option's probability, or None if the reply names no option."""
    if reply.fault or reply.probabilities:
        return reply.probabilities or None
    answer = folded(str(json_output.parse_fields(reply.text).get("answer")))
    one_hot = [float(folded(option) == answer) for option in options]
    if not any(one_hot):
        return None
    from_logprobs = reply.option_probabilities.get("answer")
    return [from_logprobs[option] for option in options] if from_logprobs else one_hot

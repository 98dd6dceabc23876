"""Reads an answer that was asked for as JSON, from a server that may have ignored the schema."""

import re
from contextlib import suppress
from typing import Any

import orjson

from modelserve.llm.requests import Request

THINKING = re.compile(r"\A.*</think>", re.S)
LABELLED = re.compile(r"\W*(?:answer|label|rating|score)[* ]*:(.*)", re.I)
# A shorter line of a prompt, such as an option's name, is one that a reason may well repeat.
ECHOED_CHARACTERS = 40


def parse_fields(text: str, *, bare: bool = True) -> dict[str, Any]:
    """Keys are in lower case. Only the end of the text counts, since what comes before may quote the dialogue.

    `bare` also accepts an answer that stands alone, or on a last line such as "Answer: Weak".
    """
    text = THINKING.sub("", text).strip().removesuffix("```").strip()
    if text.endswith("}"):
        with suppress(orjson.JSONDecodeError):
            return {
                name.strip().lower(): value for name, value in orjson.loads(text[text.find("{") :]).items()
            }
        return {}
    before, _, last = text.rpartition("\n")
    labelled = LABELLED.fullmatch(last)
    if not bare or (before and not labelled):
        return {}
    return {"answer": (labelled[1] if labelled else last).strip(' *".'), "reason": before.strip()}


def without_echo(reason: str, request: Request) -> str:
    """Leaves out where a reason repeats its prompt, whose examples are other dialogues' words."""
    messages = [message["content"].strip() for message in request.messages]
    lines = [line.strip() for message in messages for line in message.splitlines()]
    for part in filter(None, messages + [line for line in lines if len(line) >= ECHOED_CHARACTERS]):
        reason = reason.replace(part, "[prompt]")
    return reason

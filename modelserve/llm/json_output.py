"""Reads an answer that was asked for as JSON, from a server that may have ignored the schema."""

import re
from contextlib import suppress

import orjson

from modelserve.llm.requests import Request

THINKING = re.compile(r"\A.*</think>", re.S)
ANSWER_LINE = re.compile(r"\W*(?:answer|label|rating|score)[* ]*:(.*)", re.I)
# A shorter line of a prompt, such as an option's name, is one that a reason may well repeat.
MIN_ECHO_CHARACTERS = 40


def parse_fields(text: str, *, allow_bare: bool = True) -> dict[str, object]:
    """Reads the JSON object that the text ends with, and puts its keys in lower case.

    Only the end of the text counts, since what comes before may quote the dialogue. With `allow_bare`, it also accepts
    an answer that stands alone, or on a last line such as "Answer: Weak".
    """
    text = THINKING.sub("", text).strip().removesuffix("```").strip()
    if text.endswith("}"):
        with suppress(orjson.JSONDecodeError):
            return {
                name.strip().lower(): value for name, value in orjson.loads(text[text.find("{") :]).items()
            }
        return {}
    reason, _, last_line = text.rpartition("\n")
    labelled = ANSWER_LINE.fullmatch(last_line)
    if not allow_bare or (reason and not labelled):
        return {}
    return {"answer": (labelled[1] if labelled else last_line).strip(' *".'), "reason": reason.strip()}


def without_echo(reason: str, request: Request) -> str:
    """Removes the parts of a reason that repeat the prompt, since the prompt's examples quote other dialogues."""
    messages = [message["content"].strip() for message in request.messages]
    lines = [line.strip() for message in messages for line in message.splitlines()]
    for part in filter(None, messages + [line for line in lines if len(line) >= MIN_ECHO_CHARACTERS]):
        reason = reason.replace(part, "[prompt]")
    return reason

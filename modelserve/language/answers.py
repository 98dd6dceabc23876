"""Reads an answer that was asked for as JSON, from a server that may have ignored the schema."""

import re
from contextlib import suppress
from typing import Any

import orjson

THINKING = re.compile(r"\A.*</think>", re.S)
LABELLED = re.compile(r"\W*(?:answer|label|rating|score)[* ]*:(.*)", re.I)


def fields(text: str, *, bare: bool = True) -> dict[str, Any]:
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

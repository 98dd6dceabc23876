"""Checks a file's spans against the words that they quote, and places those that have only words."""

import html
import re
from typing import Any

import orjson

from annotation.core.errors import Refused, quoted
from annotation.schema.codebook import Question
from annotation.schema.scenes import Scene, Turn

# Longer lists are left for the question's kind to refuse.
MAX_SPANS = 1_000
# A turn, a start and an end.
Stretch = tuple[int, int, int]


def placed(question: Question, raw: object, scene: Scene, file_turns: list[Turn]) -> object:
    """Returns the spans with offsets into the scene's turns. The file's own offsets count in `file_turns`, if it has
    any. A value that is not a list of spans is returned as it is, for the question's kind to refuse."""
    try:
        spans = orjson.loads(raw) if isinstance(raw, str) else raw
    except orjson.JSONDecodeError:
        return raw
    if not isinstance(spans, list) or len(spans) > MAX_SPANS:
        return raw
    return [_placed(question, span, scene, file_turns) if isinstance(span, dict) else span for span in spans]


def _placed(question: Question, span: dict[str, Any], scene: Scene, file_turns: list[Turn]) -> object:
    quote = span.get("quote") or _words_at(span, file_turns)
    if not isinstance(quote, str) or not quote.strip():
        return span
    if _words_at(span, scene.turns).split() == quote.split():
        return span
    turns = scene.turns_for(question)
    if (named_turn := span.get("turn")) is not None:
        if type(named_turn) is not int or named_turn not in turns:
            raise Refused(f"turn {quoted(named_turn)} cannot be marked")
        turns = [named_turn]
    stretches = _occurrences(quote.strip(), {turn: scene.turns[turn]["text"] for turn in turns})
    if not stretches:
        raise Refused(f"the quote {quoted(quote)} is not in the text that can be marked")
    if len(stretches) > 1:
        raise Refused(
            f"the quote {quoted(quote)} occurs {len(stretches)} times; quote more words, or give its exact offsets"
        )
    return span | dict(zip(("turn", "start", "end"), stretches[0], strict=True))


def _words_at(span: dict[str, Any], turns: list[Turn]) -> str:
    """Returns "" unless the span's offsets lie within one of the turns."""
    turn = span.get("turn")
    start = span.get("start")
    end = span.get("end")
    if type(turn) is int and type(start) is int and type(end) is int and 0 <= turn < len(turns):
        text = turns[turn]["text"]
        return text[start:end] if 0 <= start < end <= len(text) else ""
    return ""


def _occurrences(quote: str, text_by_turn: dict[int, str]) -> list[Stretch]:
    """Whole words are preferred to parts of words. Spacing may differ, and so may HTML's escapes, since a quote is
    often copied from a web page."""
    words = r"\s+".join("".join(map(_character_pattern, word)) for word in quote.split())
    for pattern in (rf"(?<!\w)(?=({words})(?!\w))", f"(?=({words}))"):
        stretches = [
            (turn, *match.span(1))
            for turn, text in text_by_turn.items()
            for match in re.finditer(pattern, text)
        ]
        if stretches:
            return stretches
    return []


def _character_pattern(character: str) -> str:
    return f"(?:{html.escape(character)}|{character})" if character in "&<>" else re.escape(character)

"""Reads a set of questions with known answers: MMLU, ARC and GSM8K as published, or a plain table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.imports import side_files
from annotation.imports.sources import Source
from annotation.schema.scenes import letter

# A language model wrote these.
BUILT_IN = Path(__file__).with_name("facts.csv")
MOST_QUESTIONS, MOST_CHOICES = 50_000, 26
# MMLU's own files have no header.
UNNAMED = ["question", "a", "b", "c", "d", "answer"]
INLINE = re.compile(r"\s*\(([A-E1-5])\)\s*")


class Problem(NamedTuple):
    question: str
    # Empty for a short answer.
    choices: list[str]
    # A choice's letter, or the short answer.
    answer: str


def read(source: Source) -> list[Problem]:
    found: dict[str, Problem] = {}
    for place, row in side_files.read_records(source, needs="question", unnamed=UNNAMED):
        try:
            problem = _problem(row)
        except Refused as refusal:
            raise Refused(f"{place}: {refusal}.") from None
        found[storable(str(problem))] = problem
        if len(found) > MOST_QUESTIONS:
            raise Refused(f"A set has {MOST_QUESTIONS:,} questions at most.")
    if not found:
        raise Refused(f"{source.name} holds no questions.")
    return list(found.values())


def _problem(row: dict[str, Any]) -> Problem:
    question, answer = row.get("question"), row.get("answerkey", row.get("answer"))
    choices = row.get("choices")
    if isinstance(question, dict):
        choices, question = question.get("choices"), question.get("stem")
    if (
        not isinstance(question, str)
        or not question.strip()
        or not str("" if answer is None else answer).strip()
    ):
        raise Refused("it needs a question and an answer")
    if choices is None and "answerkey" in row and len(parts := INLINE.split(question)) > 3:
        question, choices = parts[0], {"label": parts[1::2], "text": parts[2::2]}
    labelled = dict(_labelled(choices if choices is not None else _columns(row)))
    if not labelled:
        return Problem(storable(question.strip()), [], storable(str(answer).rpartition("####")[2].strip()))
    if not 2 <= len(labelled) <= MOST_CHOICES:
        raise Refused(f"it needs from 2 to {MOST_CHOICES} choices")
    texts, said = [storable(text.strip()) for text in labelled.values()], str(answer).strip()
    # In MMLU's Parquet files the answer counts from 0.
    ways = [[label.lower() for label in labelled], [text.lower() for text in texts]]
    ways.insert(
        0, list(map(str, range(len(texts)))) if type(answer) is int and "answerkey" not in row else []
    )
    place = next((way.index(said.lower()) for way in ways if said.lower() in way), None)
    if place is None:
        raise Refused(f"the answer {quoted(answer)} is none of its choices")
    return Problem(storable(question.strip()), texts, letter(place))


def _columns(row: dict[str, Any]) -> dict[str, Any]:
    labels = [name for name in map(letter, range(MOST_CHOICES)) if name.lower() in row]
    while labels and not str(row[labels[-1].lower()] or "").strip():
        labels.pop()
    return {"label": labels, "text": [row[name.lower()] for name in labels]}


def _labelled(choices: object) -> Iterator[tuple[str, str]]:
    if isinstance(choices, dict) and all(isinstance(choices.get(name), list) for name in ("label", "text")):
        choices = [
            {"label": label, "text": text}
            for label, text in zip(choices["label"], choices["text"], strict=False)
        ]
    if not isinstance(choices, list):
        raise Refused("its choices must be a list, or columns A, B and so on")
    for place, each in enumerate(choices):
        own = each if isinstance(each, dict) else {"text": each}
        yield str(own.get("label", letter(place))), str(own.get("text", ""))

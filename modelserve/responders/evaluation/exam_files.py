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
MAX_QUESTIONS = 50_000
MAX_CHOICES = 26
# MMLU's own files have no header.
MMLU_COLUMNS = ["question", "a", "b", "c", "d", "answer"]
# ARC's tables put the choices in the question's text, as "(A) ... (B) ...".
INLINE_LABEL = re.compile(r"\s*\(([A-E1-5])\)\s*")


class Problem(NamedTuple):
    question: str
    # Empty for a short answer.
    choices: list[str]
    # A choice's letter, or the short answer.
    answer: str

    @property
    def letters(self) -> list[str]:
        return list(map(letter, range(len(self.choices))))


def read(source: Source) -> list[Problem]:
    problems: dict[str, Problem] = {}
    for location, row in side_files.read_records(source, needs="question", unnamed=MMLU_COLUMNS):
        try:
            problem = _parse_problem(row)
        except Refused as refusal:
            raise Refused(f"{location}: {refusal}.") from None
        problems[storable(str(problem))] = problem
        if len(problems) > MAX_QUESTIONS:
            raise Refused(f"A set has {MAX_QUESTIONS:,} questions at most.")
    if not problems:
        raise Refused(f"{source.name} holds no questions.")
    return list(problems.values())


def _parse_problem(row: dict[str, Any]) -> Problem:
    question = row.get("question")
    answer = row.get("answerkey", row.get("answer"))
    choices = row.get("choices")
    if isinstance(question, dict):
        choices = question.get("choices")
        question = question.get("stem")
    if (
        not isinstance(question, str)
        or not question.strip()
        or not str("" if answer is None else answer).strip()
    ):
        raise Refused("it needs a question and an answer")
    if choices is None and "answerkey" in row and len(parts := INLINE_LABEL.split(question)) > 3:
        question = parts[0]
        choices = {"label": parts[1::2], "text": parts[2::2]}
    text_by_label = dict(_labelled_choices(choices if choices is not None else _choices_from_columns(row)))
    if not text_by_label:
        # GSM8K's answers give the working first, and the result after "####".
        return Problem(storable(question.strip()), [], storable(str(answer).rpartition("####")[2].strip()))
    if not 2 <= len(text_by_label) <= MAX_CHOICES:
        raise Refused(f"it needs from 2 to {MAX_CHOICES} choices")
    texts = [storable(text.strip()) for text in text_by_label.values()]
    # The answer may name its choice by label or by text. In MMLU's Parquet files it is an index from 0.
    namings = [[label.lower() for label in text_by_label], [text.lower() for text in texts]]
    if type(answer) is int and "answerkey" not in row:
        namings.insert(0, list(map(str, range(len(texts)))))
    answer_name = str(answer).strip().lower()
    for names in namings:
        if answer_name in names:
            return Problem(storable(question.strip()), texts, letter(names.index(answer_name)))
    raise Refused(f"the answer {quoted(answer)} is none of its choices")


def _choices_from_columns(row: dict[str, Any]) -> dict[str, list[str]]:
    labels = [name for name in map(letter, range(MAX_CHOICES)) if name.lower() in row]
    while labels and not str(row[labels[-1].lower()] or "").strip():
        labels.pop()
    return {"label": labels, "text": [row[name.lower()] for name in labels]}


def _labelled_choices(choices: object) -> Iterator[tuple[str, str]]:
    """Yields each choice's label and text, from a list of choices or from a list of labels beside one of texts."""
    if isinstance(choices, dict) and all(isinstance(choices.get(name), list) for name in ("label", "text")):
        choices = [
            {"label": label, "text": text}
            for label, text in zip(choices["label"], choices["text"], strict=False)
        ]
    if not isinstance(choices, list):
        raise Refused("its choices must be a list, or columns A, B and so on")
    for index, choice in enumerate(choices):
        fields = choice if isinstance(choice, dict) else {"text": choice}
        yield str(fields.get("label", letter(index))), str(fields.get("text", ""))

"""A study's answers as arrays, one set for each question. Every figure and every model starts here."""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from annotation import sql
from annotation.codebooks.spec import Question
from annotation.kinds import kind_of
from annotation.models import Round, Study
from annotation.scenes import cell_of
from reviews.statistics.votes import Votes

Ints = NDArray[np.int64]

ANSWERS = """
SELECT a.{column}::text, a.item_id, a.member_id, i.dialogue_id, d.reference::int,
       date_part('epoch', a.created_at)::bigint, a.codebook_version
FROM annotation_answer a
JOIN annotation_item i ON i.id = a.item_id
JOIN annotation_dialogue d ON d.id = i.dialogue_id
WHERE i.round_id = ANY(%s) AND a.slot_id IS NOT NULL AND a.{column} <> '{{}}'
"""


@dataclass(frozen=True)
class Ballots:
    """A row for each vote. `cell` indexes `keys`, and `label` indexes `values`."""

    question: Question
    keys: list[str]
    values: list[Any]
    item: Ints
    member: Ints
    dialogue: Ints
    reference: Ints
    time: Ints
    version: Ints
    cell: Ints
    label: Ints

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def unit(self) -> Ints:
        """The same for votes on the same thing: an item, or one of its turns or candidates."""
        return self.item * max(len(self.keys), 1) + self.cell

    @cached_property
    def votes(self) -> Votes:
        return Votes(unit=self.unit, annotator=self.member, label=self.label, dialogue=self.dialogue)

    @cached_property
    def marks(self) -> NDArray[np.bool_]:
        """For each value, which of the question's labels it gives."""
        kind = kind_of(self.question)
        labels = kind.labels(self.question)
        marks = [[label in given for label in labels] for given in map(kind.marked, self.values)]
        return np.array(marks, dtype=bool).reshape(len(self.values), len(labels))

    def where(self, mask: NDArray[np.bool_]) -> "Ballots":
        return replace(self, **{field.name: getattr(self, field.name)[mask] for field in fields(self)[3:]})


class _Coder:
    """Numbers one question's cells and values, and lists them for each distinct answer."""

    def __init__(self, question: Question) -> None:
        self.question, self.kind = question, kind_of(question)
        # A scale's unused points still count in its weights, and unused options in Gwet's chance term.
        self.values: list[Any] = [] if self.kind.many else list(self.kind.labels(question))
        self.codes: dict[Hashable, int] = {value: code for code, value in enumerate(self.values)}
        self.keys: dict[str, int] = {}
        self.entries: list[tuple[int, int, int]] = []

    def add(self, answer: int, key: str, value: Any) -> None:
        value = self.kind.current(self.question, value)
        code = self.codes.setdefault(self.kind.category(value), len(self.values))
        if code == len(self.values):
            self.values.append(value)
        self.entries.append((answer, self.keys.setdefault(key, len(self.keys)), code))

    def spread(self, answer_of_row: Ints, distinct: int, columns: Ints) -> Ballots:
        answer, cell, label = np.array(self.entries, dtype=np.int64).reshape(-1, 3).T
        sizes = np.bincount(answer, minlength=distinct)
        counts = sizes[answer_of_row]
        row = np.repeat(np.arange(len(counts)), counts)
        entry = (
            (sizes.cumsum() - sizes)[answer_of_row][row]
            + np.arange(len(row))
            - (counts.cumsum() - counts)[row]
        )
        return Ballots(
            self.question, list(self.keys), self.values, *columns[:, row], cell[entry], label[entry]
        )  # type: ignore[call-arg]


def load(study: Study, *, clean: bool, round: Round | None = None) -> dict[int, Ballots]:
    """By question id. Many answers are alike, so each distinct one is parsed once."""
    rounds = [round.pk] if round else list(study.rounds.values_list("pk", flat=True))
    distinct: dict[str, int] = {}
    chunks = [np.empty((0, 7), dtype=np.int64)]
    for batch in sql.batches(
        ANSWERS.format(column="clean_values" if clean else '"values"'), [rounds], 50_000
    ):
        chunks.append(np.array([(distinct.setdefault(row[0], len(distinct)), *row[1:]) for row in batch]))
    table = np.concatenate(chunks)
    table = table[np.lexsort((table[:, 2], table[:, 1]))].T

    coders = {question.id: _Coder(question) for question in study.codebook.questions}
    for answer, text in enumerate(distinct):
        for key, value in orjson.loads(text).items():
            if coder := coders.get(cell_of(key).question):
                coder.add(answer, key, value)
    return {pk: coder.spread(table[0], len(distinct), table[1:]) for pk, coder in coders.items()}

"""A study's answers as arrays, one set for each question. Every figure and every model starts here."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from django.db.models import Count
from numpy.typing import NDArray

from annotation.db import sql
from annotation.models import Rater, Round, Slot, Study, Suggestion
from annotation.schema import suggestions
from annotation.schema.cells import cell_of
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from reviews.statistics.votes import Votes

Ints = NDArray[np.int64]

# A row for each distinct answer, with the numbers of all who gave it packed as ROW.
ANSWERS = """
SELECT a.{column}::text, string_agg(
    int8send(a.item_id) || int8send(a.member_id) || int8send(i.dialogue_id) || boolsend(d.reference)
    || timestamptz_send(a.created_at) || int4send(a.codebook_version), '')
FROM annotation_answer a
JOIN annotation_item i ON i.id = a.item_id
JOIN annotation_dialogue d ON d.id = i.dialogue_id
WHERE i.round_id = ANY(%s) AND a.slot_id IS NOT NULL AND a.{column} <> '{{}}'
GROUP BY a.{column} ORDER BY a.{column}
"""
# The same for what raters said, with minus a rater's id in the place of a member's.
SUGGESTIONS = """
SELECT jsonb_build_object(said.key, said.value -> 'value')::text, string_agg(
    int8send(s.item_id) || int8send(-s.rater_id) || int8send(i.dialogue_id) || boolsend(d.reference)
    || int8send(0) || int4send(0), '')
FROM annotation_suggestion s
JOIN annotation_item i ON i.id = s.item_id
JOIN annotation_dialogue d ON d.id = i.dialogue_id, jsonb_each(s."values") said
WHERE i.round_id = ANY(%s) AND s.rater_id = ANY(%s) AND {unleaked} {{}}
GROUP BY said.key, said.value -> 'value' ORDER BY 1
""".format(unleaked=suggestions.unleaked_sql("said.value"))
ANSWERED = "AND EXISTS (SELECT FROM annotation_answer WHERE item_id = i.id)"
ROW = np.dtype(">i8, >i8, >i8, u1, >i8, >i4")
# PostgreSQL counts microseconds from the year 2000.
EPOCH = 946_684_800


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

    @cached_property
    def units(self) -> tuple[Ints, Ints]:
        """For each unit its first vote, and for each vote its unit, numbered from 0."""
        _, first, unit = np.unique(self.unit, return_index=True, return_inverse=True)
        return first, unit

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """For each unit and label, the share of its votes that give it."""
        first, unit = self.units
        given = [np.bincount(unit, column[self.label], len(first)) for column in self.marks.T]
        return np.reshape(given, (len(given), len(first))).T / np.bincount(unit)[:, None]

    @property
    def shared(self) -> "Ballots":
        """The votes on units that have two or more."""
        design = self.votes.design
        return self if design.paired.all() else self.where(design.paired[design.unit])

    def commonest(self, count: int) -> list[int]:
        """The columns of `marks` that have the most votes, in the codebook's order."""
        votes = np.bincount(self.label, minlength=len(self.values)) @ self.marks
        return sorted(np.argsort(-votes, kind="stable")[:count].tolist())

    def where(self, mask: NDArray[np.bool_] | Ints) -> "Ballots":
        return replace(self, **{field.name: getattr(self, field.name)[mask] for field in fields(self)[3:]})


class _Coder:
    """Numbers one question's cells and values, and lists them for each distinct answer."""

    def __init__(self, question: Question, values: Sequence[Any] = ()) -> None:
        self.question, self.kind = question, kind_of(question)
        # A scale's unused points still count in its weights, and unused options in Gwet's chance term.
        self.values: list[Any] = list(values or ([] if self.kind.many else self.kind.labels(question)))
        self.codes: dict[Hashable, int] = {self.kind.category(v): code for code, v in enumerate(self.values)}
        self.keys: dict[str, int] = {}
        self.entries: list[tuple[int, int, int]] = []

    def code(self, value: Any) -> int:
        value = self.kind.current(self.question, value)
        code = self.codes.setdefault(self.kind.category(value), len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code

    def add(self, answer: int, key: str, value: Any) -> None:
        self.entries.append((answer, self.keys.setdefault(key, len(self.keys)), self.code(value)))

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


def load(
    study: Study, *, clean: bool, round: Round | None = None, beside: Sequence[Rater] = ()
) -> dict[int, Ballots]:
    """By question id. The raters `beside` vote too, on the items that people answered."""
    rounds = [round.pk] if round else list(study.rounds.values_list("pk", flat=True))
    found = sql.rows(ANSWERS.format(column="clean_values" if clean else '"values"'), [rounds])
    if beside:
        found += sql.rows(SUGGESTIONS.format(ANSWERED), [rounds, [rater.pk for rater in beside]])
    return _unpacked(study, found)


def of_raters(study: Study, raters: Sequence[Rater], round: Round) -> dict[int, Ballots]:
    return _unpacked(study, sql.rows(SUGGESTIONS.format(""), [[round.pk], [rater.pk for rater in raters]]))


def _unpacked(study: Study, found: list[tuple[Any, ...]]) -> dict[int, Ballots]:
    """Many answers are alike, so each distinct one is parsed once."""
    distinct, packed = [text for text, _ in found], np.frombuffer(b"".join(rows for _, rows in found), ROW)
    answers = np.repeat(np.arange(len(found)), [len(rows) // ROW.itemsize for _, rows in found])
    table = np.array([answers, *(packed[name] for name in ROW.names or ())], dtype=np.int64)
    table[5] = table[5] // 10**6 + EPOCH
    table = table[:, np.argsort(table[1] * (table[2].max(initial=0) + 1) + table[2])]

    coders = {question.id: _Coder(question) for question in study.codebook.questions}
    for answer, text in enumerate(distinct):
        for key, value in orjson.loads(text).items():
            if coder := coders.get(cell_of(key).question):
                coder.add(answer, key, value)
    return {pk: coder.spread(table[0], len(distinct), table[1:]) for pk, coder in coders.items()}


def busiest_round(study: Study, raters: Sequence[Rater] = ()) -> Round:
    """Figures are of one round at a time, since a dialogue that is in two would count twice."""
    rounds = list(study.rounds.all())
    if len(rounds) > 1:
        done = Slot.objects.filter(round__in=rounds, member__isnull=False, expires_at=None).values_list(
            "round"
        )
        judged = Suggestion.objects.filter(rater__in=raters).values_list("item__round")
        counts = dict((judged if raters else done).annotate(Count("pk")))
        return max(rounds, key=lambda round: counts.get(round.pk, 0))
    return rounds[0]


def with_decisions(study: Study, given: Ballots) -> tuple[Ballots, bool]:
    """Each decided unit with its decision as its one vote, and whether every unit is decided.

    A unit that is truly ambiguous keeps its votes, and one to which the question does not apply goes.
    """
    query = """SELECT item_id, key, value::text, ambiguous FROM annotation_decision
               WHERE study_id = %s AND question = %s AND current"""
    decisions = {(item, key): rest for item, key, *rest in sql.rows(query, [study.pk, given.question.id])}
    if not decisions:
        return given, False
    coder = _Coder(given.question, given.values)
    first, unit = given.units
    label, kept, complete = given.label.copy(), np.ones(len(first), dtype=bool), True
    chosen = []
    for number, (vote, item, cell) in enumerate(
        zip(first, given.item[first].tolist(), given.cell[first], strict=True)
    ):
        decision = decisions.get((item, given.keys[cell]))
        complete &= decision is not None
        if decision and not decision[1]:
            kept[number] = False
            if decision[0] is not None:
                label[vote] = coder.code(orjson.loads(decision[0]))
                chosen.append(vote)
    mask = kept[unit]
    mask[chosen] = True
    return replace(given, values=coder.values, label=label).where(mask), complete

"""Finds the item and cell that a file's entry is about, and checks its value against the codebook."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Max

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded, storable
from annotation.db import sql
from annotation.imports.records import Entry, Record
from annotation.models import Round, Study
from annotation.queue import items
from annotation.schema.cells import Cell, cells
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Scene

ITEMS = """SELECT i.* FROM unnest(%s::bigint[]) wanted, LATERAL (
               SELECT dialogue_id, round_id, turn, id FROM annotation_item WHERE dialogue_id = wanted OFFSET 0) i"""


SHOWN = """SELECT dialogue_id, round_id, array_remove(array_agg(place), NULL)
           FROM annotation_item LEFT JOIN unnest(candidates) place ON true
           WHERE dialogue_id = ANY(%s::bigint[]) GROUP BY 1, 2"""


def limit_candidates(round: Round, records: dict[int, Record]) -> None:
    """For dialogues that have just joined a round which, by the file, shows only some of their candidates."""
    name = round.name.lower()
    if shown := {
        pk: record.shown[name] for pk, record in records.items() if record.shown and name in record.shown
    }:
        items.set_candidates(round, shown)


@dataclass(slots=True)
class LocatedEntry:
    entry: Entry
    question: Question
    item: int
    round: int
    key: str
    value: Any
    clean_value: Any


class EntryLocator:
    def __init__(self, study: Study) -> None:
        self.study, self.codebook = study, study.codebook
        self.rounds = {round.name.lower(): round for round in study.rounds.all()}
        self.rounds[""] = next(iter(self.rounds.values()))
        self.items: dict[tuple[int, int, int | None], int] = {}
        self.shown: dict[tuple[int, int], list[int]] = {}
        self.questions: dict[str, Question] = {}

    def prepare(self, dialogues: list[tuple[int, Record]]) -> None:
        """Looks up these dialogues' items. A dialogue joins any round that its entries name."""
        ids = sql.as_array(pk for pk, _ in dialogues)
        found = sql.rows(ITEMS, [ids])
        present = {(pk, round_id) for pk, round_id, _, _ in found}
        joining: dict[Round, dict[int, Record]] = {}
        for pk, record in dialogues:
            for name in sorted({entry.round for entry in record.entries} - {""}):
                if (pk, (round := self._round(name)).pk) not in present:
                    joining.setdefault(round, {})[pk] = record
        for round, records in joining.items():
            items.add(round, ((pk, r.key, r.turns, r.candidates) for pk, r in records.items()))
            limit_candidates(round, records)
        self.items = {
            (pk, round_id, turn): i
            for pk, round_id, turn, i in (sql.rows(ITEMS, [ids]) if joining else found)
        }
        # With one round, every candidate is shown.
        if len(self.rounds) > 2:
            self.shown = {(pk, round_id): own for pk, round_id, own in sql.rows(SHOWN, [ids])}

    def place(self, pk: int, record: Record, entry: Entry) -> LocatedEntry:
        question = self.questions.get(entry.question) or self._question(entry.question)
        try:
            if entry.kind:
                _name_turns(record, entry)
            round = self._round(entry.round).pk
            shown = self.shown.get((pk, round), range(len(record.candidates)))
            scene, cell = _locate(question, self.codebook.unit, record, entry, shown)
            if (item := self.items.get((pk, round, scene.turn))) is None:
                raise Refused("its round does not ask it here")
            read = kind_of(question).read
            value = None if entry.value is None else read(question, entry.value, scene)
            was = None if entry.clean_value is None else read(question, entry.clean_value, scene)
        except Refused as refusal:
            raise Refused(f"{question.name}: {refusal}") from None
        return LocatedEntry(entry, question, item, round, cell.key, value, was)

    def _question(self, name: str) -> Question:
        # A drawn codebook cannot use a name that tables reserve.
        found = self.codebook.by_name.get(folded(name)) or self.codebook.by_name.get(folded(f"{name} label"))
        if found is None:
            names = ", ".join(question.name for question in self.codebook.questions)
            raise Refused(
                f"the codebook has no question {quoted(name)}; add it, or say which of these it is: {names}"
            )
        return self.questions.setdefault(name, found)

    def _round(self, name: str) -> Round:
        if name.lower() not in self.rounds:
            if len(storable(name)) > 100:
                raise Refused("A round's name has 100 characters at most.")
            number = self.study.rounds.aggregate(last=Max("number"))["last"] + 1
            self.rounds[name.lower()] = self.study.rounds.create(number=number, name=name, is_open=False)
        return self.rounds[name.lower()]


def _name_turns(record: Record, entry: Entry) -> None:
    """Some tools name a message by its id."""

    def number(message: object) -> int:
        for index, turn in enumerate(record.turns):
            if turn.get("meta", {}).get("id") == message:
                return index
        raise Refused(f"the dialogue has no message {quoted(message)}")

    if entry.more and "message" in entry.more:
        entry.turn = number(entry.more["message"])
    for span in entry.value if entry.kind == "span" else []:
        if "message" in span:
            span["turn"] = number(span.pop("message"))


def _locate(
    question: Question, unit: str, record: Record, entry: Entry, shown: Iterable[int]
) -> tuple[Scene, Cell]:
    """The cell that an entry fills. It need not name a turn or candidate where only one fits."""
    turn, candidate = entry.turn, entry.candidate
    if candidate is not None and not 0 <= candidate < len(record.candidates):
        raise Refused(f"the dialogue has no candidate {candidate}")
    if turn is not None and not 0 <= turn < len(record.turns):
        raise Refused(f"the dialogue has no turn {turn}")
    scene = Scene.of(record.turns, record.candidates, None, shown)
    if unit == "turn":
        scene = scene._replace(turns=record.turns)
        fitting = [turn] if turn is not None else scene.turns_for(question)
        fitting = fitting if candidate is None else [record.candidates[candidate]["after"]]
        if len(fitting) != 1:
            raise Refused("the answer must say which turn it is about")
        scene = Scene(
            record.turns, {i: c for i, c in scene.candidates.items() if c["after"] in fitting}, *fitting
        )
    if question.about == "turn" and turn is not None:
        scene_cells = cells(question, scene._replace(turn=turn)) if turn < len(scene.turns) else []
    else:
        scene_cells = [
            c for c in cells(question, scene) if c.candidate is None or candidate in (None, c.candidate)
        ]
    if not scene_cells:
        raise Refused(
            "it is not asked about this" + ("" if turn is None else f" {record.turns[turn]['role']}'s turn")
        )
    if len(scene_cells) > 1:
        raise Refused(
            f"the answer must say which {'turn' if question.about == 'turn' else 'candidate'} it is about"
        )
    return scene, scene_cells[0]

"""Finds the item and cell that a file's entry is about, and checks its value against the codebook."""

from collections.abc import Iterable
from dataclasses import dataclass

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
from annotation.schema.kinds.base import Value
from annotation.schema.scenes import Scene

ITEMS = """SELECT i.* FROM unnest(%s::bigint[]) wanted, LATERAL (
               SELECT dialogue_id, round_id, turn, id FROM annotation_item WHERE dialogue_id = wanted OFFSET 0) i"""
CANDIDATES_SHOWN = """SELECT dialogue_id, round_id, array_remove(array_agg(place), NULL)
                      FROM annotation_item LEFT JOIN unnest(candidates) place ON true
                      WHERE dialogue_id = ANY(%s::bigint[]) GROUP BY 1, 2"""
MAX_ROUND_NAME_LENGTH = 100


def limit_candidates(round: Round, records: dict[int, Record]) -> None:
    """Applies the file's choice of candidates to dialogues, given by id, that have just joined a round."""
    name = round.name.lower()
    positions_by_dialogue = {
        pk: record.candidates_by_round[name]
        for pk, record in records.items()
        if record.candidates_by_round and name in record.candidates_by_round
    }
    if positions_by_dialogue:
        items.set_candidates(round, positions_by_dialogue)


@dataclass(slots=True)
class LocatedEntry:
    """An entry with the ids of its item and round, its cell's key, and its values in their stored form."""

    entry: Entry
    question: Question
    item: int
    round: int
    key: str
    value: Value
    clean_value: Value


class EntryLocator:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.codebook = study.codebook
        self.round_by_name = {round.name.lower(): round for round in study.rounds.all()}
        # An entry that names no round is in the first.
        self.round_by_name[""] = next(iter(self.round_by_name.values()))
        # By dialogue, round and turn.
        self.item_ids: dict[tuple[int, int, int | None], int] = {}
        # By dialogue and round.
        self.shown_candidates: dict[tuple[int, int], list[int]] = {}
        self.question_by_name: dict[str, Question] = {}

    def prepare(self, dialogues: list[tuple[int, Record]]) -> None:
        """Looks up these dialogues' items. A dialogue joins any round that its entries name."""
        dialogue_ids = sql.as_array(pk for pk, _ in dialogues)
        item_rows = sql.rows(ITEMS, [dialogue_ids])
        dialogue_rounds = {(pk, round_id) for pk, round_id, _, _ in item_rows}
        joining: dict[Round, dict[int, Record]] = {}
        for pk, record in dialogues:
            for name in sorted({entry.round for entry in record.entries} - {""}):
                round = self._round(name)
                if (pk, round.pk) not in dialogue_rounds:
                    joining.setdefault(round, {})[pk] = record
        for round, records in joining.items():
            items.add(
                round, ((pk, record.key, record.turns, record.candidates) for pk, record in records.items())
            )
            limit_candidates(round, records)
        if joining:
            item_rows = sql.rows(ITEMS, [dialogue_ids])
        self.item_ids = {(pk, round_id, turn): item_id for pk, round_id, turn, item_id in item_rows}
        # With one round, which is listed under two names, every candidate is shown.
        if len(self.round_by_name) > 2:
            self.shown_candidates = {
                (pk, round_id): positions
                for pk, round_id, positions in sql.rows(CANDIDATES_SHOWN, [dialogue_ids])
            }

    def locate(self, dialogue_id: int, record: Record, entry: Entry) -> LocatedEntry:
        question = self.question_by_name.get(entry.question) or self._question(entry.question)
        try:
            if entry.kind:
                _resolve_message_ids(record, entry)
            round_id = self._round(entry.round).pk
            positions = self.shown_candidates.get((dialogue_id, round_id), range(len(record.candidates)))
            scene, cell = _find_cell(question, self.codebook.unit, record, entry, positions)
            if (item_id := self.item_ids.get((dialogue_id, round_id, scene.turn))) is None:
                raise Refused("its round does not ask it here")
            read = kind_of(question).read
            value = None if entry.value is None else read(question, entry.value, scene)
            clean_value = None if entry.clean_value is None else read(question, entry.clean_value, scene)
        except Refused as refusal:
            raise Refused(f"{question.name}: {refusal}") from None
        return LocatedEntry(entry, question, item_id, round_id, cell.key, value, clean_value)

    def _question(self, name: str) -> Question:
        # An inferred codebook adds "label" to a name that tables reserve.
        question = self.codebook.by_name.get(folded(name)) or self.codebook.by_name.get(
            folded(f"{name} label")
        )
        if question is None:
            names = ", ".join(other.name for other in self.codebook.questions)
            raise Refused(
                f"the codebook has no question {quoted(name)}; add it, or say which of these it is: {names}"
            )
        return self.question_by_name.setdefault(name, question)

    def _round(self, name: str) -> Round:
        """A name that the study does not know becomes a paused round."""
        if name.lower() not in self.round_by_name:
            if len(storable(name)) > MAX_ROUND_NAME_LENGTH:
                raise Refused(f"A round's name has {MAX_ROUND_NAME_LENGTH} characters at most.")
            number = self.study.rounds.aggregate(last=Max("number"))["last"] + 1
            self.round_by_name[name.lower()] = self.study.rounds.create(
                number=number, name=name, is_open=False
            )
        return self.round_by_name[name.lower()]


def _resolve_message_ids(record: Record, entry: Entry) -> None:
    """Some tools name a message by its id. This puts the turn's index in its place."""

    def turn_index(message_id: object) -> int:
        for index, turn in enumerate(record.turns):
            if turn.get("meta", {}).get("id") == message_id:
                return index
        raise Refused(f"the dialogue has no message {quoted(message_id)}")

    if entry.extra and "message" in entry.extra:
        entry.turn = turn_index(entry.extra["message"])
    if entry.kind == "span":
        for span in entry.value:
            if "message" in span:
                span["turn"] = turn_index(span.pop("message"))


def _find_cell(
    question: Question, unit: str, record: Record, entry: Entry, shown_candidates: Iterable[int]
) -> tuple[Scene, Cell]:
    """Finds the cell that an entry fills. The entry need not name a turn or candidate where only one fits."""
    turn = entry.turn
    candidate = entry.candidate
    if candidate is not None and not 0 <= candidate < len(record.candidates):
        raise Refused(f"the dialogue has no candidate {candidate}")
    if turn is not None and not 0 <= turn < len(record.turns):
        raise Refused(f"the dialogue has no turn {turn}")
    scene = Scene.of(record.turns, record.candidates, None, shown_candidates)
    if unit == "turn":
        if candidate is not None:
            item_turns = [record.candidates[candidate]["after"]]
        elif turn is not None:
            item_turns = [turn]
        else:
            item_turns = scene._replace(turns=record.turns).turns_for(question)
        if len(item_turns) != 1:
            raise Refused("the answer must say which turn it is about")
        [item_turn] = item_turns
        replies = {
            position: reply for position, reply in scene.candidates.items() if reply["after"] == item_turn
        }
        scene = Scene(record.turns, replies, item_turn)
    if question.about == "turn" and turn is not None:
        matching = cells(question, scene._replace(turn=turn)) if turn < len(scene.turns) else []
    else:
        matching = [
            cell
            for cell in cells(question, scene)
            if cell.candidate is None or candidate in (None, cell.candidate)
        ]
    if not matching:
        raise Refused(
            "it is not asked about this" + ("" if turn is None else f" {record.turns[turn]['role']}'s turn")
        )
    if len(matching) > 1:
        raise Refused(
            f"the answer must say which {'turn' if question.about == 'turn' else 'candidate'} it is about"
        )
    return scene, matching[0]

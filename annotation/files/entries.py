"""Checks the answers in a file against the codebook, and stores each with a slot of its own."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import orjson
from django.db.models import F, Max
from django.utils import timezone

from annotation import sql
from annotation.codebooks.spec import Question
from annotation.errors import Refused, quoted
from annotation.files.records import LONGEST_NAME, Entry, Mapping, Problem, Record
from annotation.kinds import kind_of
from annotation.labelling import items
from annotation.models import Answer, Round, Study
from annotation.scenes import Cell, Scene, cells
from annotation.text import storable


@dataclass(slots=True)
class Pending:
    values: dict[str, Any] = field(default_factory=dict)
    clean_values: dict[str, Any] = field(default_factory=dict)
    seconds: float | None = None
    created_at: datetime | None = None
    stored: int | None = None
    changed: bool = False


class AnswerWriter:
    def __init__(self, study: Study, mapping: Mapping, problems: list[Problem], counts: Counter[str]) -> None:
        self.study, self.mapping, self.problems, self.counts = study, mapping, problems, counts
        self.members = {name.lower(): pk for pk, name in study.members.values_list("pk", "name")}
        self.rounds = {round.name.lower(): round for round in study.rounds.all()}
        self.rounds[""] = next(iter(self.rounds.values()))
        self.added: Counter[int] = Counter()
        self.now = timezone.now()

    def add(self, dialogues: list[tuple[int, Record]]) -> None:
        if self.mapping.without_answers or not dialogues:
            return
        item_ids = self._items(dialogues)
        pending = self._stored(list(item_ids.values()))
        for pk, record in dialogues:
            for entry in record.entries:
                try:
                    self._take(pk, record, entry, item_ids, pending)
                except Refused as refusal:
                    self.problems.append(Problem(entry.place, str(refusal).rstrip(".")))
        self._write(pending, {item: round_id for (_, round_id, _), item in item_ids.items()})

    def finish(self) -> None:
        for pk, count in sorted(self.added.items()):
            self.study.members.filter(pk=pk).update(answered=F("answered") + count)
        if self.added:
            sql.rows("ANALYZE (SKIP_LOCKED) annotation_answer (member_id, item_id, slot_id)")

    def _take(
        self,
        pk: int,
        record: Record,
        entry: Entry,
        item_ids: dict[tuple[int, int, int | None], int],
        pending: dict[tuple[int, int], Pending],
    ) -> None:
        question = self.study.codebook.named(entry.question)
        if entry.value is None or entry.value == "":
            return
        try:
            scene, cell = _locate(question, self.study.codebook.unit, record, entry)
            if (item := item_ids.get((pk, self._round(entry.round).pk, scene.turn))) is None:
                raise Refused("its round does not ask it here")
            kind = kind_of(question)
            value = kind.read(question, entry.value, scene)
            was = None if entry.clean_value is None else kind.read(question, entry.clean_value, scene)
        except Refused as refusal:
            raise Refused(f"{question.name}: {refusal}") from None
        answer = pending.setdefault((self._member(entry.annotator), item), Pending())
        if cell.key in answer.values:
            if answer.values[cell.key] != value:
                earlier = quoted(kind.write(question, answer.values[cell.key]))
                raise Refused(f"{question.name}: this annotator has already answered {earlier} here")
            return
        answer.values[cell.key], answer.changed = value, True
        if entry.clean or was is not None:
            answer.clean_values[cell.key] = value if entry.clean else was
        answer.seconds, answer.created_at = entry.seconds, _time(entry.answered_at)
        self.counts["answers"] += 1

    def _member(self, name: str) -> int:
        name = name.strip() or self.mapping.annotator.strip()
        if name.lower() not in self.members:
            if not name:
                raise Refused("the answer names no annotator, so say whose answers the file holds")
            if len(storable(name)) > LONGEST_NAME:
                raise Refused(f"an annotator's name has {LONGEST_NAME} characters at most")
            self.members[name.lower()] = self.study.members.create(name=name).pk
        return self.members[name.lower()]

    def _round(self, name: str) -> Round:
        if name.lower() not in self.rounds:
            if len(storable(name)) > 100:
                raise Refused("a round's name has 100 characters at most")
            number = self.study.rounds.aggregate(last=Max("number"))["last"] + 1
            self.rounds[name.lower()] = self.study.rounds.create(number=number, name=name, is_open=False)
        return self.rounds[name.lower()]

    def _items(self, dialogues: list[tuple[int, Record]]) -> dict[tuple[int, int, int | None], int]:
        """By dialogue, round and turn. A dialogue joins any round that its answers name."""
        query = """SELECT i.* FROM unnest(%s::bigint[]) wanted, LATERAL (
                       SELECT dialogue_id, round_id, turn, id FROM annotation_item
                       WHERE dialogue_id = wanted OFFSET 0) i"""
        ids = [pk for pk, _ in dialogues]
        found = sql.rows(query, [ids])
        present = {(pk, round_id) for pk, round_id, _, _ in found}
        joining: dict[Round, dict[int, Record]] = {}
        for pk, record in dialogues:
            for name in {entry.round for entry in record.entries} - {""}:
                if (pk, (round := self._round(name)).pk) not in present:
                    joining.setdefault(round, {})[pk] = record
        for round, records in joining.items():
            items.add(round, ((pk, r.key, r.turns, r.candidates) for pk, r in records.items()))
        return {
            (pk, round_id, turn): i
            for pk, round_id, turn, i in (sql.rows(query, [ids]) if joining else found)
        }

    def _stored(self, item_ids: list[int]) -> dict[tuple[int, int], Pending]:
        found = sql.rows(
            """SELECT a.* FROM unnest(%s::bigint[]) wanted, LATERAL (
                   SELECT member_id, item_id, id, "values", clean_values FROM annotation_answer
                   WHERE item_id = wanted OFFSET 0) a""",
            [item_ids],
        )
        return {
            (member, item): Pending(orjson.loads(values), orjson.loads(clean), stored=pk)
            for member, item, pk, values, clean in found
        }

    def _write(self, pending: dict[tuple[int, int], Pending], round_of: dict[int, int]) -> None:
        changed = [
            Answer(pk=answer.stored, values=answer.values, clean_values=answer.clean_values)
            for answer in pending.values()
            if answer.stored and answer.changed
        ]
        Answer.objects.bulk_update(changed, ["values", "clean_values"], batch_size=200)
        new = {key: answer for key, answer in pending.items() if not answer.stored}
        # Someone who holds the item in their browser just now keeps that slot.
        slots = sql.rows(
            """INSERT INTO annotation_slot (member_id, item_id, round_id)
               SELECT * FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[])
               ON CONFLICT (member_id, item_id) WHERE member_id IS NOT NULL DO UPDATE SET expires_at = NULL
               RETURNING member_id, item_id, id""",
            [[member for member, _ in new], [item for _, item in new], [round_of[item] for _, item in new]],
        )
        sql.copy(
            "annotation_answer",
            'member_id, item_id, slot_id, "values", clean_values, codebook_version, seconds, created_at, imported',
            (
                (
                    *(member, item, slot, sql.as_json(answer.values), sql.as_json(answer.clean_values)),
                    *(self.study.codebook_version, answer.seconds, answer.created_at or self.now, True),
                )
                for member, item, slot in slots
                for answer in [new[member, item]]
            ),
        )
        self.added.update(member for member, _ in new)


def _locate(question: Question, unit: str, record: Record, entry: Entry) -> tuple[Scene, Cell]:
    """The cell that an entry fills. It need not name a turn or candidate where only one fits."""
    turn, candidate = entry.turn, entry.candidate
    if candidate is not None and not 0 <= candidate < len(record.candidates):
        raise Refused(f"the dialogue has no candidate {candidate}")
    if turn is not None and not 0 <= turn < len(record.turns):
        raise Refused(f"the dialogue has no turn {turn}")
    scene = Scene(record.turns, dict(enumerate(record.candidates)))
    if unit == "turn":
        fitting = [turn] if turn is not None else scene.turns_for(question)
        fitting = fitting if candidate is None else [record.candidates[candidate]["after"]]
        if len(fitting) != 1:
            raise Refused("the answer must say which turn it is about")
        scene = Scene(
            record.turns, {i: c for i, c in scene.candidates.items() if c["after"] in fitting}, *fitting
        )
    if question.about == "turn" and turn is not None:
        scene_cells = cells(question, scene._replace(turn=turn))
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


def _time(raw: object) -> datetime | None:
    if not raw:
        return None
    try:
        time = datetime.fromisoformat(str(raw))
    except ValueError:
        raise Refused(f"{quoted(raw)} is not a time such as 2026-01-31T09:30:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)

"""Brings a file into a study, in batches and in one transaction: all of it, or nothing."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from django.db import transaction

from annotation import sql
from annotation.errors import Refused, quoted
from annotation.files import formats, records, reference
from annotation.files.entries import AnswerWriter
from annotation.files.records import Mapping, Problem, Record
from annotation.labelling import items, slots, ties
from annotation.models import Study
from annotation.scenes import Turn
from annotation.studies import setup

BATCH = 2_000
MOST_PROBLEMS = 1_000


class Stored(NamedTuple):
    pk: int
    turns: list[Turn]
    candidates: list[Turn]


def import_file(
    *, study: Study, path: Path, mapping: Mapping, report: Callable[[int], None] = lambda count: None
) -> dict[str, int]:
    """Gives how many dialogues, turns and answers were added, and how many were there already."""
    with transaction.atomic():
        setup.begin_change(study)
        importer = Importer(study, mapping)
        reading = formats.read(path, study.codebook, mapping)
        while len(importer.problems) < MOST_PROBLEMS and (batch := list(islice(reading, BATCH))):
            importer.add(batch)
            report(importer.counts["dialogues"])
        return importer.finish()


class Importer:
    def __init__(self, study: Study, mapping: Mapping) -> None:
        self.study = study
        self.main = study.rounds.get(number=1)
        self.first_new = sql.next_ids("annotation_dialogue", 1)[0]
        self.stated = array("q")
        self.problems: list[Problem] = []
        self.counts = Counter(dialogues=0, turns=0, answers=0, known_dialogues=0, repeated_dialogues=0)
        self.answers = AnswerWriter(study, mapping, self.problems, self.counts)

    def add(self, batch: Iterable[Record | Problem]) -> None:
        sound: list[tuple[Record, list[str]]] = []
        for record in batch:
            if isinstance(record, Problem):
                self.problems.append(record)
                continue
            try:
                sound.append((record, self._encoded(record)))
            except Refused as refusal:
                self.problems.append(Problem(record.place, str(refusal)))

        known = self._stored([record.key for record, _ in sound])
        ids = iter(sql.next_ids("annotation_dialogue", len({r.key for r, _ in sound} - known.keys())))
        new: dict[str, Stored] = {}
        rows, answered = [], []
        for record, encoded in sound:
            if stored := known.get(record.key) or new.get(record.key):
                if _wording(stored) != _wording(record):
                    message = f"the id {quoted(record.key)} already belongs to a dialogue with other text"
                    self.problems.append(Problem(record.place, message))
                    continue
                self.counts["known_dialogues" if stored.pk < self.first_new else "repeated_dialogues"] += 1
            else:
                stored = new[record.key] = Stored(next(ids), record.turns, record.candidates)
                rows.append(self._row(stored.pk, record, encoded))
            if record.entries:
                answered.append((stored.pk, record))

        columns = 'id, study_id, key, turns, candidates, meta, reference, fingerprint, "group"'
        sql.copy("annotation_dialogue", columns, rows)
        items.add(
            self.main, ((stored.pk, key, stored.turns, stored.candidates) for key, stored in new.items())
        )
        self.answers.add(answered)

    def finish(self) -> dict[str, int]:
        if self.problems:
            raise Refused.listing("Nothing was imported, because of these:", list(map(str, self.problems)))
        if not self.counts["dialogues"] + self.counts["known_dialogues"]:
            raise Refused("The file holds no dialogues.")
        if self.counts["dialogues"] and not self.main.items.exists():
            raise Refused(
                "No question of the codebook applies to these dialogues. "
                "Check the roles that its questions name, and whether they need candidates."
            )
        reference.settle(self.study, first_new=self.first_new, stated=self.stated)
        for round in self.study.rounds.all():
            slots.reconcile(round)
        self.answers.finish()
        ties.review_all(self.study)
        self.study.dialogue_count += self.counts["dialogues"]
        self.study.save(update_fields=["dialogue_count"])
        return dict(self.counts)

    def _encoded(self, record: Record) -> list[str]:
        records.check(record)
        if self.study.codebook.unit == "dialogue" and len({c["after"] for c in record.candidates}) > 1:
            raise Refused("candidates after different turns need a codebook with `unit: turn`")
        record.key = record.key or records.key_of(record.turns, record.candidates, record.meta)
        return [sql.as_json(part) for part in (record.turns, record.candidates, record.meta, record.key)][:3]

    def _stored(self, keys: list[str]) -> dict[str, Stored]:
        found = sql.rows(
            """SELECT d.* FROM unnest(%s::text[]) wanted, LATERAL (
                   SELECT key, id, turns, candidates FROM annotation_dialogue
                   WHERE study_id = %s AND key = wanted OFFSET 0) d""",
            [keys, self.study.pk],
        )
        return {
            key: Stored(pk, orjson.loads(turns), orjson.loads(others)) for key, pk, turns, others in found
        }

    def _row(self, pk: int, record: Record, encoded: list[str]) -> tuple[Any, ...]:
        fingerprint, group = reference.hashes(record)
        if record.reference is not None:
            self.stated.append(pk)
        reserved = reference.drawn(self.study, group) if record.reference is None else record.reference
        self.counts["dialogues"] += 1
        self.counts["turns"] += len(record.turns)
        return pk, self.study.pk, record.key, *encoded, reserved, fingerprint, group


def _wording(dialogue: Stored | Record) -> list[tuple[object, str]]:
    return [
        (part.get("role", part.get("after")), part["text"])
        for part in (*dialogue.turns, *dialogue.candidates)
    ]


def summary(counts: dict[str, int]) -> str:
    text = f"Added {counts['dialogues']:,} dialogues, {counts['turns']:,} turns and {counts['answers']:,} answers."
    notes = {
        "known_dialogues": "were in the study already",
        "repeated_dialogues": "repeated a dialogue earlier in the file, and were joined to it",
    }
    return " ".join([text, *(f"{counts[name]:,} {note}." for name, note in notes.items() if counts[name])])

"""Brings files into a study, in batches and in one transaction: all of them, or nothing."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from annotation.codebooks import editing
from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.db import sql
from annotation.imports import codebook_inference, mapped_records, masking, records, reference, sources
from annotation.imports.answer_writer import AnswerWriter
from annotation.imports.cell_lookup import EntryLocator, limit_candidates
from annotation.imports.erased import Erased
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.records import Problem, Record
from annotation.imports.sources import Source
from annotation.imports.verdict_writer import VerdictWriter
from annotation.models import Job
from annotation.queue import items, slots, ties
from annotation.schema.scenes import Turn

BATCH, BATCH_CHARACTERS = 2_000, 8_000_000
MOST_PROBLEMS = 1_000
FULL_STOP = re.compile(r"(?<!\.)\.$")
COUNTS = [
    "dialogues",
    "turns",
    "answers",
    "suggestions",
    "decisions",
    "known_dialogues",
    "repeated_dialogues",
    "repeated_answers",
]
NOTES = {
    "suggestions": "suggestions of machines were added",
    "decisions": "decisions were added",
    "known_dialogues": "dialogues were in the study already",
    "repeated_dialogues": "repeated a dialogue earlier in the file, and were joined to it",
    "repeated_answers": "answers were there already",
    "duplicates": "dialogues of the study have the same turns as another, under another id",
    "erased": "had been erased from this study, and were left out",
}
Batch = tuple[Source, list[Record | Problem]]


class Stored(NamedTuple):
    pk: int
    turns: list[Turn]
    candidates: list[Turn]


def run(
    *, job: Job, given: list[Source], mapping: Mapping, report: Callable[[str, float], None] = lambda *_: None
) -> dict[str, Any]:
    """Gives the counts of what was added and what was not, and a message that says them."""
    with (
        masking.masked_refusals(mapping.masks),
        editing.changing(job.study),
        sources.expanded(given) as found,
    ):
        importer = Importer(job, found, mapping)
        for source, batch in importer.batches():
            importer.add(batch)
            report(
                f"Read {importer.counts['dialogues']:,} dialogues",
                0.8 * (found.index(source) + source.progress()) / len(found),
            )
            if len(importer.problems) >= MOST_PROBLEMS and not mapping.skip_problems:
                break
        report("Making the queue", 0.8)
        return importer.finish()


class Importer:
    """The caller holds a transaction from `editing.changing`."""

    def __init__(
        self, job: Job, found: list[Source], mapping: Mapping, context: Context | None = None
    ) -> None:
        self.job, self.study, self.found, self.mapping = job, job.study, found, mapping
        if mapping.add_questions:
            spec = codebook_inference.with_inferred_questions(
                self.study.codebook, codebook_inference.infer_questions(found, mapping)
            )
            editing.revise(study=self.study, data=spec, version=self.study.codebook_version)
        self.context = context or Context(None, mapping)
        self.context.codebook = self.study.codebook
        self.main = self.study.rounds.get(number=1)
        self.first_new = sql.next_ids("annotation_dialogue", 1)[0]
        self.stated = array("q")
        self.erased = Erased(self.study)
        self.problems: list[Problem] = []
        self.counts = Counter(dict.fromkeys(COUNTS, 0))
        self.placer, self.verdicts = EntryLocator(self.study), VerdictWriter(job, self.counts)
        self.answers = AnswerWriter(job, self.counts, join_rows=mapping.join_rows)

    def batches(self) -> Iterator[Batch]:
        batch, size = [], 0
        for source, record in mapped_records.read_mapped(self.found, self.context):
            batch.append(record)
            size += sum(len(turn["text"]) + 100 for turn in record.turns) if isinstance(record, Record) else 0
            if len(batch) == BATCH or size > BATCH_CHARACTERS:
                yield source, batch
                batch, size = [], 0
        yield self.found[-1], batch

    def _complain(self, place: str, message: object) -> None:
        self.counts["problems"] += 1
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(Problem(place, FULL_STOP.sub("", str(message))))

    def add(self, batch: Iterable[Record | Problem]) -> None:
        sound: list[tuple[Record, list[str]]] = []
        for record in batch:
            try:
                if isinstance(record, Problem):
                    raise Refused(record.message)
                encoded = [storable(record.key)] if record.joins else self._encoded(record)
            except Refused as refusal:
                self._complain(record.place, refusal)
                continue
            sound.append((record, encoded))

        known = self._stored([record.key for record, _ in sound])
        ids = iter(sql.next_ids("annotation_dialogue", len({r.key for r, _ in sound} - known.keys())))
        new: dict[str, Stored] = {}
        rows, answered = [], []
        for record, encoded in sound:
            stored = known.get(record.key) or new.get(record.key)
            if stored is None and self.erased.covers(record):
                self.counts["erased"] += 1
                continue
            if record.joins:
                if stored is None:
                    self._complain(
                        record.place,
                        f"the study has no dialogue {quoted(record.key)}; import the dialogues first",
                    )
                    continue
                record.turns, record.candidates = stored.turns, stored.candidates
                self.counts["joined"] += 1
            elif stored is None:
                stored = new[record.key] = Stored(next(ids), record.turns, record.candidates)
                rows.append((stored.pk, record, encoded))
            elif _wording(stored, len(record.candidates)) != _wording(record, len(record.candidates)):
                self._complain(
                    record.place, f"the id {quoted(record.key)} already belongs to a dialogue with other text"
                )
                continue
            else:
                self.counts["known_dialogues" if stored.pk < self.first_new else "repeated_dialogues"] += 1
            if record.entries:
                answered.append((stored.pk, record))

        columns = 'id, study_id, key, turns, candidates, meta, reference, fingerprint, "group", batch'
        # Rows are made as they are sent, so that the database works on one while Python hashes the next.
        sql.copy("annotation_dialogue", columns, (self._row(*row) for row in rows))
        items.add(
            self.main, ((stored.pk, key, stored.turns, stored.candidates) for key, stored in new.items())
        )
        limit_candidates(self.main, {pk: record for pk, record, _ in rows})
        if answered:
            self._add_entries(answered)

    def _add_entries(self, dialogues: list[tuple[int, Record]]) -> None:
        self.placer.prepare(dialogues)
        item_ids = list(self.placer.items.values())
        self.answers.prepare(item_ids)
        others = any(
            e.part in ("suggestions", "decisions") for _, record in dialogues for e in record.entries
        )
        self.verdicts.prepare(item_ids if others else [])
        for pk, record in dialogues:
            for entry in record.entries:
                if entry.part != "decisions" and (entry.value is None or entry.value == ""):
                    continue
                try:
                    placed = self.placer.place(pk, record, entry)
                    if entry.part == "suggestions":
                        self.verdicts.suggest(placed)
                    elif entry.part == "decisions":
                        self.verdicts.decide(
                            placed, self.answers.member(entry.annotator) if entry.annotator else None
                        )
                    else:
                        self.answers.take(placed)
                except Refused as refusal:
                    self._complain(entry.place, refusal)
        self.answers.write()
        self.verdicts.write()

    def finish(self) -> dict[str, Any]:
        counts, problems = self.counts, records.listed(self.problems)
        usable = counts["dialogues"] + counts["known_dialogues"] + counts["joined"] + counts["erased"]
        if problems and not (self.mapping.skip_problems and usable):
            advice = " Correct them, or choose to leave them out (--skip-problems)" * bool(usable)
            raise Refused.listing(
                f"Nothing was imported, because of these problems.{advice}".rstrip(".") + ":", problems
            )
        if not usable:
            raise Refused("The file holds no dialogues.")
        if counts["dialogues"] and not self.main.items.exists():
            raise Refused(
                "No question of the codebook applies to these dialogues. "
                "Check the roles that its questions name, and whether they need candidates."
            )
        if counts["dialogues"]:
            counts["duplicates"] = reference.align_groups(
                self.study, first_new=self.first_new, stated=self.stated
            )
        for round in self.study.rounds.all():
            slots.reconcile(round)
        self.answers.finish()
        ties.review_all(self.study)
        self.study.dialogue_count += counts["dialogues"]
        self.study.save(update_fields=["dialogue_count"])
        left_out = [str(Refused.listing(f"{counts['problems']:,} were left out:", problems))] * bool(problems)
        message = masking.masked_message("\n".join([self.summary(), *left_out]), self.mapping.masks)
        return {**counts, "members": self.answers.created, "message": message}

    def summary(self) -> str:
        counts = self.counts
        notes = {words: counts[name] for name, words in NOTES.items()} | self.context.notes
        text = f"Added {counts['dialogues']:,} dialogues, {counts['turns']:,} turns and {counts['answers']:,} answers."
        return " ".join([text, *(f"{count:,} {words}." for words, count in notes.items() if count)])

    def _encoded(self, record: Record) -> list[str]:
        records.check(record)
        if self.study.codebook.unit == "dialogue" and len({c["after"] for c in record.candidates}) > 1:
            raise Refused("candidates after different turns need a codebook with `unit: turn`")
        record.key = record.key or records.key_of(record.turns, record.candidates, record.meta)
        storable(record.key)
        return [sql.as_json(record.turns), sql.as_json(record.candidates), sql.as_json(record.meta)]

    def _stored(self, keys: list[str]) -> dict[str, Stored]:
        found = sql.rows(
            """SELECT d.* FROM json_array_elements_text(%s::json) wanted, LATERAL (
                   SELECT key, id, turns, candidates FROM annotation_dialogue
                   WHERE study_id = %s AND key = wanted OFFSET 0) d""",
            [sql.as_json(keys), self.study.pk],
        )
        return {
            key: Stored(pk, orjson.loads(turns), orjson.loads(others)) for key, pk, turns, others in found
        }

    def _row(self, pk: int, record: Record, encoded: list[str]) -> tuple[Any, ...]:
        fingerprint, group = reference.hashes(record)
        if record.reference is not None:
            self.stated.append(pk)
        reserved = reference.is_drawn(self.study, group) if record.reference is None else record.reference
        self.counts["dialogues"] += 1
        self.counts["turns"] += len(record.turns)
        return pk, self.study.pk, record.key, *encoded, reserved, fingerprint, group, self.job.pk


def _wording(dialogue: Stored | Record, candidates: int) -> list[tuple[object, str]]:
    """With only the first so many candidates, since a responder may have added more."""
    parts = (*dialogue.turns, *dialogue.candidates[:candidates])
    return [(part.get("role", part.get("after")), part["text"]) for part in parts]

"""Brings files into a study, in batches and in one transaction: all of them, or nothing."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, NotRequired, cast

import orjson

from annotation.codebooks import editing
from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.db import sql
from annotation.imports import codebook_inference, mapped_records, masking, records, reference, sources
from annotation.imports.answer_writer import AnswerWriter
from annotation.imports.cell_lookup import EntryLocator, limit_candidates
from annotation.imports.erased import ErasedDialogues
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.records import VERDICTS, Problem, Record
from annotation.imports.sources import Source
from annotation.imports.summary import summarise
from annotation.imports.verdict_writer import VerdictWriter
from annotation.jobs.runner import JobResult
from annotation.models import Job
from annotation.queue import items, slots, ties
from annotation.schema.scenes import Candidate, Turn

MAX_BATCH_RECORDS = 2_000
MAX_BATCH_CHARACTERS = 8_000_000
MAX_PROBLEMS = 1_000
# The share of a job's progress that reading the files takes up.
READING_SHARE = 0.8
FULL_STOP = re.compile(r"(?<!\.)\.$")
DIALOGUE_COLUMNS = 'id, study_id, key, turns, candidates, meta, reference, fingerprint, "group", batch'
# The counts that a result has even when they are zero.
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
# Records, with the file that the last of them came from.
Batch = tuple[Source, list[Record | Problem]]


class ImportResult(JobResult):
    # How many of each were added.
    dialogues: int
    turns: int
    answers: int
    suggestions: int
    decisions: int
    # How many were in the study already, or came earlier in the files.
    known_dialogues: int
    repeated_dialogues: int
    repeated_answers: int
    # Records that brought only entries, for a dialogue that the study had.
    joined: NotRequired[int]
    # Records left out because the dialogue has been erased, and records or entries left out for a problem.
    erased: NotRequired[int]
    problems: NotRequired[int]
    # The study's dialogues that have the same turns as another.
    duplicates: NotRequired[int]
    # The ids of the members that the import created.
    members: list[int]
    undone: NotRequired[bool]
    # The job's id, which only `uploads.import_now` adds, and which is not stored.
    job: NotRequired[int]


class StoredDialogue(NamedTuple):
    pk: int
    turns: list[Turn]
    candidates: list[Candidate]


def run(
    *, job: Job, files: list[Source], mapping: Mapping, report: Callable[[str, float], None] = lambda *_: None
) -> ImportResult:
    with (
        masking.masked_refusals(mapping.masks),
        editing.changing(job.study),
        sources.expanded(files) as data_files,
    ):
        importer = Importer(job, data_files, mapping)
        for source, batch in importer.batches():
            importer.add(batch)
            share_read = (data_files.index(source) + source.progress()) / len(data_files)
            report(f"Read {importer.counts['dialogues']:,} dialogues", READING_SHARE * share_read)
            if len(importer.problems) >= MAX_PROBLEMS and not mapping.skip_problems:
                break
        report("Making the queue", READING_SHARE)
        return importer.finish()


class Importer:
    """Call `add` with each of `batches`, and then `finish`, inside a transaction from `editing.changing`."""

    def __init__(
        self, job: Job, files: list[Source], mapping: Mapping, context: Context | None = None
    ) -> None:
        self.job = job
        self.study = job.study
        self.files = files
        self.mapping = mapping
        if mapping.add_questions:
            spec = codebook_inference.with_inferred_questions(
                self.study.codebook, codebook_inference.infer_questions(files, mapping)
            )
            editing.revise(study=self.study, data=spec, version=self.study.codebook_version)
        self.context = context or Context(None, mapping)
        self.context.codebook = self.study.codebook
        self.main_round = self.study.rounds.get(number=1)
        # Every dialogue with a lower id was there before this import.
        self.first_new_id = sql.next_ids("annotation_dialogue", 1)[0]
        # The new dialogues whose reference status the file states.
        self.stated_ids = array("q")
        self.erased = ErasedDialogues(self.study)
        self.problems: list[Problem] = []
        self.counts = Counter(dict.fromkeys(COUNTS, 0))
        self.locator = EntryLocator(self.study)
        self.verdicts = VerdictWriter(job, self.counts)
        self.answers = AnswerWriter(job, self.counts, join_rows=mapping.join_rows)

    def batches(self) -> Iterator[Batch]:
        batch = []
        characters = 0
        for source, record in mapped_records.read_mapped(self.files, self.context):
            batch.append(record)
            if isinstance(record, Record):
                # Even an empty turn takes memory.
                characters += sum(len(turn["text"]) + 100 for turn in record.turns)
            if len(batch) == MAX_BATCH_RECORDS or characters > MAX_BATCH_CHARACTERS:
                yield source, batch
                batch = []
                characters = 0
        yield self.files[-1], batch

    def _note_problem(self, place: str, message: object) -> None:
        self.counts["problems"] += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(place, FULL_STOP.sub("", str(message))))

    def add(self, batch: Iterable[Record | Problem]) -> None:
        valid = self._valid_records(batch)
        stored_by_key = self._stored_dialogues([record.key for record, _ in valid])
        new_keys = {record.key for record, _ in valid} - stored_by_key.keys()
        new_ids = iter(sql.next_ids("annotation_dialogue", len(new_keys)))
        new_by_key: dict[str, StoredDialogue] = {}
        to_insert = []
        with_entries = []
        for record, encoded in valid:
            dialogue = stored_by_key.get(record.key) or new_by_key.get(record.key)
            if dialogue is None and self.erased.covers(record):
                self.counts["erased"] += 1
                continue
            if record.entries_only:
                if dialogue is None:
                    self._note_problem(
                        record.place,
                        f"the study has no dialogue {quoted(record.key)}; import the dialogues first",
                    )
                    continue
                record.turns = dialogue.turns
                record.candidates = dialogue.candidates
                self.counts["joined"] += 1
            elif dialogue is None:
                dialogue = StoredDialogue(next(new_ids), record.turns, record.candidates)
                new_by_key[record.key] = dialogue
                to_insert.append((dialogue.pk, record, encoded))
            elif _wording(dialogue, len(record.candidates)) != _wording(record, len(record.candidates)):
                self._note_problem(
                    record.place, f"the id {quoted(record.key)} already belongs to a dialogue with other text"
                )
                continue
            else:
                self.counts[
                    "known_dialogues" if dialogue.pk < self.first_new_id else "repeated_dialogues"
                ] += 1
            if record.entries:
                with_entries.append((dialogue.pk, record))

        # Rows are made as they are sent, so that the database works on one while Python hashes the next.
        sql.copy("annotation_dialogue", DIALOGUE_COLUMNS, (self._dialogue_row(*new) for new in to_insert))
        items.add(
            self.main_round, ((new.pk, key, new.turns, new.candidates) for key, new in new_by_key.items())
        )
        limit_candidates(self.main_round, {pk: record for pk, record, _ in to_insert})
        if with_entries:
            self._add_entries(with_entries)

    def _valid_records(self, batch: Iterable[Record | Problem]) -> list[tuple[Record, list[str]]]:
        """Notes the batch's problems, and returns each other record with its columns from `_encode`."""
        valid = []
        for record in batch:
            if isinstance(record, Problem):
                self._note_problem(record.place, record.message)
                continue
            try:
                valid.append(
                    (record, [storable(record.key)] if record.entries_only else self._encode(record))
                )
            except Refused as refusal:
                self._note_problem(record.place, refusal)
        return valid

    def _add_entries(self, dialogues: list[tuple[int, Record]]) -> None:
        self.answers.lock_annotators(record for _, record in dialogues)
        self.locator.prepare(dialogues)
        item_ids = list(self.locator.item_ids.values())
        self.answers.prepare(item_ids)
        sections = {entry.section for _, record in dialogues for entry in record.entries}
        self.verdicts.prepare([] if sections.isdisjoint(VERDICTS) else item_ids)
        for pk, record in dialogues:
            for entry in record.entries:
                if entry.section != "decisions" and (entry.value is None or entry.value == ""):
                    continue
                try:
                    located = self.locator.locate(pk, record, entry)
                    if entry.section == "suggestions":
                        self.verdicts.suggest(located)
                    elif entry.section == "decisions":
                        member_id = self.answers.member_id(entry.annotator) if entry.annotator else None
                        self.verdicts.decide(located, member_id)
                    else:
                        self.answers.add(located)
                except Refused as refusal:
                    self._note_problem(entry.place, refusal)
        self.answers.write()
        self.verdicts.write()

    def finish(self) -> ImportResult:
        counts = self.counts
        problems = records.problem_lines(self.problems)
        self._refuse_if_unusable(problems)
        if counts["dialogues"]:
            counts["duplicates"] = reference.align_groups(
                self.study, first_new_id=self.first_new_id, stated_ids=self.stated_ids
            )
        for round in self.study.rounds.all():
            slots.reconcile(round)
        self.answers.finish()
        ties.review_all(self.study)
        self.study.dialogue_count += counts["dialogues"]
        self.study.save(update_fields=["dialogue_count"])
        message = summarise(counts, self.context.notes)
        if problems:
            heading = f"{counts['problems']:,} {'was' if counts['problems'] == 1 else 'were'} left out:"
            message += f"\n{Refused.listing(heading, problems)}"
        message = masking.masked_message(message, self.mapping.masks)
        return cast(ImportResult, {**counts, "members": self.answers.created_member_ids, "message": message})

    def _refuse_if_unusable(self, problems: list[str]) -> None:
        counts = self.counts
        usable = counts["dialogues"] + counts["known_dialogues"] + counts["joined"] + counts["erased"]
        if problems and not (self.mapping.skip_problems and usable):
            heading = "Nothing was imported, because of these problems"
            if usable:
                heading += ". Correct them, or choose to leave them out (--skip-problems)"
            raise Refused.listing(f"{heading}:", problems)
        if not usable:
            raise Refused("The file holds no dialogues.")
        if counts["dialogues"] and not self.main_round.items.exists():
            raise Refused(
                "No question of the codebook applies to these dialogues. "
                "Check the roles that its questions name, and whether they need candidates."
            )

    def _encode(self, record: Record) -> list[str]:
        """Checks a record, gives it an id if it has none, and returns its turns, candidates and metadata as JSON."""
        records.check(record)
        if (
            self.study.codebook.unit == "dialogue"
            and len({reply["after"] for reply in record.candidates}) > 1
        ):
            raise Refused("candidates after different turns need a codebook with `unit: turn`")
        record.key = record.key or records.content_key(record.turns, record.candidates, record.meta)
        storable(record.key)
        return [sql.as_json(record.turns), sql.as_json(record.candidates), sql.as_json(record.meta)]

    def _stored_dialogues(self, keys: list[str]) -> dict[str, StoredDialogue]:
        rows = sql.rows(
            """SELECT d.* FROM json_array_elements_text(%s::json) wanted, LATERAL (
                   SELECT key, id, turns, candidates FROM annotation_dialogue
                   WHERE study_id = %s AND key = wanted OFFSET 0) d""",
            [sql.as_json(keys), self.study.pk],
        )
        return {
            key: StoredDialogue(pk, orjson.loads(turns), orjson.loads(candidates))
            for key, pk, turns, candidates in rows
        }

    def _dialogue_row(self, pk: int, record: Record, encoded: list[str]) -> tuple[object, ...]:
        """Counts a new dialogue, and returns its values for `DIALOGUE_COLUMNS`."""
        fingerprint, group = reference.hashes(record)
        if record.reference is None:
            is_reference = reference.is_drawn(self.study, group)
        else:
            is_reference = record.reference
            self.stated_ids.append(pk)
        self.counts["dialogues"] += 1
        self.counts["turns"] += len(record.turns)
        return pk, self.study.pk, record.key, *encoded, is_reference, fingerprint, group, self.job.pk


def _wording(dialogue: StoredDialogue | Record, candidate_count: int) -> list[tuple[object, str]]:
    """Returns what must match for two dialogues to be the same. Candidates past `candidate_count` are ignored,
    since a responder may have added them."""
    parts: tuple[Turn | Candidate, ...] = (*dialogue.turns, *dialogue.candidates[:candidate_count])
    return [(part.get("role", part.get("after")), part["text"]) for part in parts]

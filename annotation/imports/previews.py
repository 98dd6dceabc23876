"""Shows how an upload would be read, by importing its first rows and rolling the transaction back."""

from contextlib import suppress
from typing import Any, TypedDict, cast

from annotation.codebooks import editing
from annotation.core.errors import Refused
from annotation.imports import masking, records, sources, uploads
from annotation.imports.importer import Importer
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context, ProposedColumns
from annotation.imports.records import Record
from annotation.imports.summary import summarise
from annotation.models import Job
from annotation.schema.scenes import Candidate, side

MAX_ROWS = 1_000
MAX_DIALOGUES = 5
MAX_PROBLEMS = 20
# Of each dialogue.
MAX_TURNS = 6
MAX_ENTRIES = 12


class PreviewTurn(TypedDict):
    role: str
    side: str
    text: str


class PreviewEntry(TypedDict):
    # The annotator, or the rater of a suggestion.
    by: str
    # The entry's section, such as "answers" or "suggestions".
    part: str
    question: str
    value: str


class PreviewDialogue(TypedDict):
    id: str
    meta: dict[str, str]
    turns: list[PreviewTurn]
    # How many more turns it has.
    more: int
    candidates: list[Candidate]
    entries: list[PreviewEntry]


class Preview(TypedDict):
    dialogues: list[PreviewDialogue]
    problems: list[str]
    summary: str
    # Why the files cannot be read at all, or "".
    error: str
    format: str
    # For a table, its header and what each column was taken to hold.
    header: list[str]
    proposed: ProposedColumns


class _RollBack(Exception):
    pass


def preview(*, job: Job, mapping: Mapping) -> Preview:
    context = Context(None, mapping, limit=MAX_ROWS)
    dialogues: list[PreviewDialogue] = []
    problems: list[str] = []
    summary = ""
    error = ""
    try:
        with (
            suppress(_RollBack),
            masking.masked_refusals(mapping.masks),
            editing.changing(job.study),
            uploads.local_files(uploads.params_of(job)) as files,
            sources.expanded(files) as data_files,
        ):
            trial = Importer(job, data_files, mapping, context)
            for _, batch in trial.batches():
                trial.add(batch)
                dialogues += [
                    _abridged(record) for record in batch[:MAX_DIALOGUES] if isinstance(record, Record)
                ]
                if len(dialogues) >= MAX_DIALOGUES:
                    break
            lines = records.problem_lines(trial.problems)[:MAX_PROBLEMS]
            problems = [masking.masked_message(line, mapping.masks) for line in lines]
            summary = summarise(trial.counts, context.notes, is_preview=True)
            raise _RollBack
    except Refused as refusal:
        error = str(refusal)
    job.study.refresh_from_db()
    outcome = Preview(
        dialogues=dialogues,
        problems=problems,
        summary=summary,
        error=error,
        format=context.format,
        header=context.header,
        proposed=context.proposed,
    )
    return cast(Preview, _without_surrogates(outcome))


def _abridged(record: Record) -> PreviewDialogue:
    turns = [
        PreviewTurn(role=turn["role"], side=side(turn["role"]), text=turn["text"][:2_000])
        for turn in record.turns[:MAX_TURNS]
    ]
    return {
        "id": record.key,
        "meta": {name: str(value)[:100] for name, value in record.meta.items()},
        "turns": turns,
        "more": len(record.turns) - len(turns),
        "candidates": record.candidates,
        "entries": [
            PreviewEntry(
                by=entry.annotator, part=entry.section, question=entry.question, value=str(entry.value)[:200]
            )
            for entry in record.entries[:MAX_ENTRIES]
        ],
    }


def _without_surrogates(value: Any) -> Any:
    """A preview shows rows that have problems too, and half a surrogate pair cannot be sent."""
    if isinstance(value, dict):
        return {_without_surrogates(name): _without_surrogates(nested) for name, nested in value.items()}
    if isinstance(value, list):
        return list(map(_without_surrogates, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value

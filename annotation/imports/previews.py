"""Shows how an upload would be read, and what it would do. A small one is imported and rolled back. Of a large
one, only the first rows are read here, and `file_counts` goes through the rest."""

from contextlib import suppress
from itertools import islice
from typing import Any, TypedDict, cast

from annotation.codebooks import editing
from annotation.core.errors import Refused
from annotation.imports import codebook_inference, file_counts, masking, plans, sources, uploads
from annotation.imports.choices import Choice, NeedsChoice
from annotation.imports.importer import Importer
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context, TableSample
from annotation.imports.reading import Reading
from annotation.imports.records import Problem, Record
from annotation.imports.sources import Source
from annotation.imports.summary import DialogueCounts, dialogue_counts, summarise
from annotation.models import Job
from annotation.schema.scenes import Candidate, side

MAX_TRIAL_BYTES = 2 * 1024**2
MAX_ROWS = 1_000
MAX_DIALOGUES = 5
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
    # For the whole of the files. Until a large upload has been counted, `counting` is the id of the job to follow.
    counts: DialogueCounts | None
    counting: int | None
    # What must be settled before the files can be imported.
    choice: Choice | None
    # Why the files cannot be read at all, or "".
    error: str
    format: str
    table: TableSample | None
    plan: plans.Plan


class _RollBack(Exception):
    pass


def preview(*, job: Job, mapping: Mapping) -> Preview:
    outcome = Preview(
        dialogues=[],
        problems=[],
        summary="",
        counts=None,
        counting=None,
        choice=None,
        error="",
        format="",
        table=None,
        plan={},
    )
    context = Context(None, mapping)
    try:
        with (
            masking.masked_refusals(mapping.masks),
            uploads.local_files(uploads.params_of(job)) as files,
            sources.expanded(files) as data_files,
        ):
            is_small = sum(file.size for file in data_files) <= MAX_TRIAL_BYTES
            # A trial would wait for the study's lock until a running import had finished.
            is_small &= not uploads.imports_of(job.study).filter(state=Job.State.RUNNING).exists()
            if not (is_small and _try_whole(job, data_files, context, outcome)):
                context = Context(None, mapping, limit=MAX_ROWS)
                _show_start(job, data_files, context, outcome)
    except NeedsChoice as question:
        outcome["choice"] = question.choice
    except Refused as refusal:
        outcome["error"] = str(refusal)
    job.study.refresh_from_db()
    outcome["format"] = context.format
    outcome["table"] = context.table
    outcome["plan"] = plans.followed(context)
    return cast(Preview, _without_surrogates(outcome))


def _try_whole(job: Job, files: list[Source], context: Context, outcome: Preview) -> bool:
    """Imports the files and rolls that back. Returns False if they turn out to hold more than one batch."""
    with suppress(_RollBack), editing.changing(job.study):
        trial = Importer(job, files, context.mapping, context)
        batches = [batch for _, batch in islice(trial.batches(), 2)]
        if len(batches) == 1:
            trial.add(batches[0])
            outcome["dialogues"] = _first_dialogues(batches[0])
            outcome["problems"] = file_counts.problem_lines(trial)
            outcome["summary"] = summarise(trial.counts, context.notes, is_preview=True)
            outcome["counts"] = dialogue_counts(trial.counts)
            trial.ask_about_changes()
        raise _RollBack
    job.study.refresh_from_db()
    return outcome["counts"] is not None


def _show_start(job: Job, files: list[Source], context: Context, outcome: Preview) -> None:
    """The first rows may end in the middle of a dialogue, so all counts and problems come from a job."""
    context.codebook = codebook_inference.revised_codebook(job.study, files, context.mapping, context.limit)
    _, batch = next(Reading(job.study, files, context).batches())
    outcome["dialogues"] = _first_dialogues(batch)
    count = file_counts.job_for(job, context.mapping)
    if count.active:
        outcome["counting"] = count.pk
    elif count.state == Job.State.DONE:
        result = cast(file_counts.CountResult, count.result)
        outcome["summary"] = result["message"]
        outcome["counts"] = result["counts"]
        outcome["problems"] = result["problems"]
        outcome["choice"] = result["choice"]
    else:
        outcome["error"] = count.error


def _first_dialogues(batch: list[Record | Problem]) -> list[PreviewDialogue]:
    return list(islice((_abridged(record) for record in batch if isinstance(record, Record)), MAX_DIALOGUES))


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

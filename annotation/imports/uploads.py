"""An import is a job. From a page or the API, its files wait in storage while the mapping is confirmed."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from annotation.codebooks import editing
from annotation.core import storage
from annotation.core.errors import Refused
from annotation.db.sql import as_json
from annotation.imports import importer, masking, records, sources
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.records import MOST_BYTES, Record
from annotation.imports.sources import Source
from annotation.jobs import runner
from annotation.models import Job, Study
from annotation.schema.scenes import side

KEPT = timedelta(days=1)
PREVIEW_ROWS, PREVIEW_DIALOGUES = 1_000, 5


def import_now(*, study: Study, paths: Sequence[Path], mapping: Mapping) -> dict[str, Any]:
    """For files on this machine. It leaves a finished job behind, by which the import can be undone."""
    with editing.changing(study):
        job = study.jobs.create(kind="import", params={"names": [path.name for path in paths]})
        result = importer.run(job=job, given=[Source(path.name, path) for path in paths], mapping=mapping)
        Job.objects.filter(pk=job.pk).update(
            state=Job.State.DONE, result=result, progress=1, finished_at=Now()
        )
    return result | {"job": job.pk}


def stage(*, study: Study, files: Sequence[File[bytes]]) -> Job:
    if len(files) > sources.MOST_FILES or any(file.size > MOST_BYTES for file in files):
        raise Refused(f"An import takes {sources.MOST_FILES:,} files of {MOST_BYTES // 1024**3} GB at most.")
    names = [file.name or "file" for file in files]
    as_json(names)
    stored = [f"uploads/{secrets.token_hex(16)}" for _ in files]
    try:
        for name, file in zip(stored, files, strict=True):
            default_storage.save(name, file)
    except OSError:
        for name in stored:
            default_storage.delete(name)
        raise
    return study.jobs.create(
        kind="import", state=Job.State.DRAFT, params={"names": names, "stored": stored, "mapping": {}}
    )


def waiting(study: Study) -> QuerySet[Job]:
    """Imports whose files are still here, and which can be started or started again."""
    states = [Job.State.DRAFT, Job.State.FAILED, Job.State.CANCELLED]
    return study.jobs.filter(kind="import", state__in=states, params__has_key="stored")


@contextmanager
def fetched(job: Job) -> Iterator[list[Source]]:
    """The job's files on this machine's disk, wherever the storage is."""
    with TemporaryDirectory() as folder:
        found = []
        for name, stored in zip(job.params["names"], job.params["stored"], strict=True):
            try:
                path = Path(default_storage.path(stored))
            except NotImplementedError:
                storage.fetch(stored, path := Path(folder) / Path(stored).name)
            found.append(Source(name, path))
        yield found


class _Tried(Exception):
    """Rolls a preview back."""


def preview(*, job: Job, mapping: Mapping) -> dict[str, Any]:
    """Tries the first rows for real, and keeps nothing."""
    context = Context(None, mapping, limit=PREVIEW_ROWS)
    shown: dict[str, Any] = {"dialogues": [], "problems": [], "summary": "", "error": ""}
    try:
        with (
            suppress(_Tried),
            masking.masked_refusals(mapping.masks),
            editing.changing(job.study),
            fetched(job) as given,
            sources.expanded(given) as found,
        ):
            trial = importer.Importer(job, found, mapping, context)
            for _, batch in trial.batches():
                trial.add(batch)
                shown["dialogues"] += [
                    _shown(each) for each in batch[:PREVIEW_DIALOGUES] if isinstance(each, Record)
                ]
                if len(shown["dialogues"]) >= PREVIEW_DIALOGUES:
                    break
            problems = records.listed(trial.problems)[:20]
            shown["problems"] = [masking.masked_message(problem, mapping.masks) for problem in problems]
            shown["summary"] = trial.summary()
            raise _Tried
    except Refused as refusal:
        shown["error"] = str(refusal)
    job.study.refresh_from_db()
    return dict(
        _printable(shown | {"format": context.format, "header": context.header, "proposed": context.proposed})
    )


def _shown(record: Record) -> dict[str, Any]:
    entries = [
        {"by": e.annotator, "part": e.part, "question": e.question, "value": str(e.value)[:200]}
        for e in record.entries[:12]
    ]
    meta = {name: str(value)[:100] for name, value in record.meta.items()}
    turns = [
        {"role": turn["role"], "side": side(turn["role"]), "text": turn["text"][:2_000]}
        for turn in record.turns[:6]
    ]
    return {
        "id": record.key,
        "meta": meta,
        "turns": turns,
        "more": len(record.turns) - len(turns),
        "candidates": record.candidates,
        "entries": entries,
    }


def _printable(value: Any) -> Any:
    """A preview shows rows that have problems too, and half a surrogate pair cannot be sent."""
    if isinstance(value, dict):
        return {_printable(name): _printable(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_printable, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


@transaction.atomic
def start(*, job: Job, mapping: Mapping) -> Job:
    # Locked, so that an erasure cannot delete the files between the look and the start.
    if locked := waiting(job.study).select_for_update(no_key=True).filter(pk=job.pk).first():
        runner.start_again(job=locked, params=locked.params | {"mapping": asdict(mapping)}, progress=0)
    job.refresh_from_db()
    return job


@runner.job("import", queue="default", title="Import", restarts_on_removal=False)
def import_files(run: runner.Run[Any]) -> Any:
    job = run.job
    with editing.changing(job.study), fetched(job) as given:
        result = importer.run(
            job=job, given=given, mapping=Mapping(**job.params["mapping"]), report=run.report
        )
        run.confirm()
        # Done in the same transaction, so that a worker that dies now cannot leave an import that shows as failed.
        run.save(state=Job.State.DONE, result=result, finished_at=Now())
    discard(Job.objects.filter(pk=job.pk))
    return result


@transaction.atomic
def discard(jobs: QuerySet[Job]) -> list[str]:
    """Deletes these imports' files, and gives the names of those not yet imported, whose imports are cancelled."""
    names: list[str] = []
    for job in (
        jobs.filter(kind="import", params__has_key="stored").select_for_update(no_key=True).order_by("pk")
    ):
        for stored in job.params.pop("stored"):
            transaction.on_commit(partial(default_storage.delete, stored))
        job.save(update_fields=["params"])
        if job.state != Job.State.DONE:
            names += job.params["names"]
            Job.objects.filter(pk=job.pk, finished_at=None).update(
                state=Job.State.CANCELLED, finished_at=Now()
            )
    return names


@runner.EVERY_TICK.register
def sweep() -> None:
    """An upload is unmasked text, so one that was never imported does not stay."""
    discard(Job.objects.filter(created_at__lt=Now() - KEPT).exclude(state__in=runner.ACTIVE))

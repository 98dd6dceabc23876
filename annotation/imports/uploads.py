"""An import is a job. From a page or the API, its files wait in storage while the mapping is confirmed."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict, cast

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from annotation.codebooks import editing
from annotation.core import scratch, storage
from annotation.core.errors import Refused
from annotation.db.sql import as_json
from annotation.imports import importer
from annotation.imports.importer import ImportResult
from annotation.imports.mapping import Mapping, OptionValue, from_options
from annotation.imports.sources import MAX_FILE_BYTES, MAX_FILES, Source
from annotation.jobs import runner
from annotation.models import Job, Study

MAX_UPLOAD_AGE = timedelta(days=1)


class ImportParams(TypedDict):
    # The files' names, as the user knows them.
    names: list[str]
    # Their names in storage, until they are deleted. A command's files are never stored.
    stored: NotRequired[list[str]]
    # For an upload, the fields of `Mapping`. It is absent until the files are stored, and then empty until the
    # import is first started.
    mapping: NotRequired[dict[str, OptionValue]]


def params_of(job: Job) -> ImportParams:
    return cast(ImportParams, job.params)


def imports_of(study: Study) -> QuerySet[Job]:
    return study.jobs.filter(kind=import_files.name)


def import_now(*, study: Study, paths: Sequence[Path], mapping: Mapping) -> ImportResult:
    """Imports files that are on this machine. It leaves a finished job behind, by which the import can be undone."""
    with editing.changing(study):
        job = study.jobs.create(
            kind=import_files.name, params=ImportParams(names=[path.name for path in paths])
        )
        result = importer.run(job=job, files=[Source(path.name, path) for path in paths], mapping=mapping)
        Job.objects.filter(pk=job.pk).update(
            state=Job.State.DONE, result=result, progress=1, finished_at=Now()
        )
    result["job"] = job.pk
    return result


def stage(*, study: Study, files: Sequence[File[bytes]]) -> Job:
    """Stores uploaded files, and returns a draft job that can be previewed and then started."""
    if len(files) > MAX_FILES or any(file.size > MAX_FILE_BYTES for file in files):
        raise Refused(f"An import takes {MAX_FILES:,} files of {MAX_FILE_BYTES // 1024**3} GB at most.")
    names = [file.name or "file" for file in files]
    # Refuses a name that the job's row could not store.
    as_json(names)
    stored_names = [f"uploads/{secrets.token_hex(16)}" for _ in files]
    # The job comes first, so that `sweep` knows of the files even if this process is killed while it writes them.
    params = ImportParams(names=names, stored=stored_names)
    job = study.jobs.create(kind=import_files.name, state=Job.State.DRAFT, params=params)
    try:
        for stored_name, file in zip(stored_names, files, strict=True):
            default_storage.save(stored_name, file)
        params["mapping"] = {}
        if not Job.objects.filter(pk=job.pk, state=Job.State.DRAFT).update(params=params):
            raise Refused("The upload was cancelled before it had finished. Send it again.")
    except (OSError, Refused):
        for stored_name in stored_names:
            default_storage.delete(stored_name)
        job.delete()
        raise
    job.refresh_from_db()
    return job


def waiting(study: Study) -> QuerySet[Job]:
    """Returns the imports whose files are still here, and which can be started or started again."""
    states = [Job.State.DRAFT, Job.State.FAILED, Job.State.CANCELLED]
    return imports_of(study).filter(state__in=states, params__has_keys=["stored", "mapping"])


@contextmanager
def local_files(params: ImportParams) -> Iterator[list[Source]]:
    """Yields an upload's files on this machine's disk, fetching them if the storage is elsewhere."""
    with scratch.folder() as folder:
        files = []
        for name, stored_name in zip(params["names"], params["stored"], strict=True):
            try:
                path = Path(default_storage.path(stored_name))
            except NotImplementedError:
                path = folder / Path(stored_name).name
                storage.fetch(stored_name, path)
            files.append(Source(name, path))
        yield files


@transaction.atomic
def start(*, job: Job, mapping: Mapping) -> Job:
    # The row is locked so that an erasure cannot delete the files between this check and the start.
    if locked := waiting(job.study).select_for_update(no_key=True).filter(pk=job.pk).first():
        params = params_of(locked)
        params["mapping"] = asdict(mapping)
        runner.start_again(job=locked, params=params, progress=0)
    job.refresh_from_db()
    return job


@runner.job("import", queue="default", title="Import", restarts_on_removal=False)
def import_files(run: runner.Run[ImportParams]) -> ImportResult:
    job = run.job
    with editing.changing(job.study), local_files(run.params) as files:
        result = importer.run(
            job=job, files=files, mapping=from_options(run.params["mapping"]), report=run.report
        )
        run.confirm()
        # Done in the same transaction, so that a worker that dies now cannot leave an import that shows as failed.
        run.save(state=Job.State.DONE, result=result, finished_at=Now())
    discard(Job.objects.filter(pk=job.pk))
    return result


@transaction.atomic
def discard(jobs: QuerySet[Job]) -> list[str]:
    """Deletes these imports' files, and cancels those not yet done. Returns the names of the files never imported."""
    never_imported: list[str] = []
    with_files = jobs.filter(kind=import_files.name, params__has_key="stored")
    for job in with_files.select_for_update(no_key=True).order_by("pk"):
        params = params_of(job)
        for stored_name in params.pop("stored"):
            transaction.on_commit(partial(default_storage.delete, stored_name))
        job.save(update_fields=["params"])
        if job.state != Job.State.DONE:
            never_imported += params["names"]
            Job.objects.filter(pk=job.pk, finished_at=None).update(
                state=Job.State.CANCELLED, finished_at=Now()
            )
    return never_imported


@runner.EVERY_TICK.register
def sweep() -> None:
    """Deletes old uploads that were never imported, since they are unmasked text."""
    discard(Job.objects.filter(created_at__lt=Now() - MAX_UPLOAD_AGE).exclude(state__in=runner.ACTIVE))

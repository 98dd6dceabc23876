"""A tuning job's latest checkpoint, in the file storage, so that any worker can go on from it."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from django.utils import timezone

from annotation.core import storage
from annotation.erasure.removal import ON_REMOVAL, Removal
from annotation.jobs.runner import Run
from annotation.models import Job, Study

# Of a job that was cancelled or failed, and has not been resumed.
KEPT = timedelta(days=7)


def _folder(job: Job) -> str:
    return f"checkpoints/{job.pk}"


def latest(job: Job, digest: int) -> str:
    """Its folder. There is none for data that has changed since it was written."""
    return job.result["checkpoint"] if job.result.get("digest") == digest else ""


def keep(run: Run[Any], digest: int, local: Path) -> None:
    """The job names it only once it is whole."""
    earlier, name = run.job.result.get("checkpoint"), f"{_folder(run.job)}/{run.job.attempts}-{local.name}"
    storage.store(local, name)
    run.job.result = {"checkpoint": name, "digest": digest}
    if run.save(result=run.job.result) and earlier:
        storage.delete(earlier)


def drop(job: Job) -> None:
    Job.objects.filter(pk=job.pk, result__has_key="checkpoint").update(result={})
    storage.delete(_folder(job))


def sweep(study: Study) -> None:
    for job in study.jobs.filter(
        kind="tune", result__has_key="checkpoint", finished_at__lt=timezone.now() - KEPT
    ):
        drop(job)


@ON_REMOVAL.register
def forget(removal: Removal) -> None:
    if removal.dialogue_ids:
        for job in removal.study.jobs.filter(kind="tune", result__has_key="checkpoint"):
            drop(job)

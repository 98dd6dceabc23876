"""Queues jobs and runs them, each once, whatever Redis or a worker does meanwhile."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from annotation import outages
from annotation.errors import Refused
from annotation.jobs import broker
from annotation.models import Job, Study

BEAT_SECONDS = 0.5
SILENCE = timedelta(seconds=30)
RESEND = timedelta(seconds=10)
MOST_ATTEMPTS = 3
ACTIVE = [Job.State.QUEUED, Job.State.RUNNING]

logger = logging.getLogger(__name__)


class Stopped(Exception):
    """The job was cancelled, or given to another worker."""


class Run:
    """One attempt at a job. A thread writes its progress, so pages see it even mid-transaction."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.stopped = False
        self.finished = threading.Event()

    @property
    def row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, state=Job.State.RUNNING, attempts=self.job.attempts)

    def report(self, step: str, progress: float) -> None:
        if self.stopped:
            raise Stopped
        self.job.step, self.job.progress = step, progress

    def stage(self, step: str, start: float, end: float) -> Callable[[float], None]:
        """Begins a step that takes up this part of the job. Gives what to tell how far the step has come."""
        self.report(step, start)
        return lambda share: self.report(step, start + share * (end - start))

    def log(self, line: str) -> None:
        self.job.log += f"{line}\n"

    def confirm(self) -> None:
        """Called last in a transaction that must commit only if this attempt still owns the job."""
        if not self.row.select_for_update(no_key=True).exists():
            raise Stopped

    def beat(self) -> None:
        while not self.finished.wait(BEAT_SECONDS):
            try:
                self.stopped = not self.save(heartbeat=Now())
            except (DatabaseError, InterfaceError):
                connection.close()
        connection.close()

    def save(self, **fields: Any) -> bool:
        return bool(
            self.row.update(step=self.job.step, progress=self.job.progress, log=self.job.log, **fields)
        )


def start(*, study: Study, kind: str, params: dict[str, Any]) -> Job:
    """Asking again for a job that is still waiting gives that same job."""
    job = study.jobs.filter(kind=kind, params=params, state=Job.State.QUEUED).first()
    if job is None:
        job = study.jobs.create(kind=kind, params=params, heartbeat=Now())
        announce(job)
    return job


def announce(job: Job) -> None:
    transaction.on_commit(partial(broker.announce, job))


def cancel(*, job: Job) -> None:
    Job.objects.filter(pk=job.pk, state__in=ACTIVE).update(state=Job.State.CANCELLED, finished_at=Now())


def resume(*, job: Job) -> None:
    if not job.resumable:
        raise Refused("Only a run of a language model that failed or was cancelled can be resumed.")
    Job.objects.filter(pk=job.pk, state=job.state).update(
        state=Job.State.QUEUED, error="", finished_at=None, heartbeat=Now()
    )
    announce(job)


def execute(job_id: int) -> None:
    waiting = Job.objects.filter(pk=job_id, state=Job.State.QUEUED)
    with transaction.atomic():
        if not waiting.update(state=Job.State.RUNNING, attempts=F("attempts") + 1, heartbeat=Now()):
            return
        run = Run(Job.objects.select_related("study").get(pk=job_id))
    # Another connection cannot see a job that is run inside its caller's transaction.
    if not connection.in_atomic_block:
        threading.Thread(target=run.beat, daemon=True).start()
    try:
        work: Callable[[Run], dict[str, Any]] = import_string(settings.JOBS[run.job.kind][1])
        result = work(run)
        run.job.progress = 1
        run.save(state=Job.State.DONE, result=result, finished_at=Now())
    except Stopped:
        pass
    except Refused as refusal:
        run.save(state=Job.State.FAILED, error=str(refusal), finished_at=Now())
    except Exception as error:
        logger.exception("Job %s failed", job_id)
        # A job that lost the database stays as it is, and the sweep queues it again.
        if (words := outages.explain(error)) != outages.DOWN:
            with suppress(DatabaseError):
                run.save(
                    state=Job.State.FAILED,
                    error=words or f"{type(error).__name__}: {error}",
                    finished_at=Now(),
                )
    finally:
        run.finished.set()


def sweep() -> None:
    """Retries jobs whose worker has gone silent, and tells Redis again of jobs that it may have lost."""
    silent = Job.objects.filter(state=Job.State.RUNNING, heartbeat__lt=Now() - SILENCE)
    silent.filter(attempts__gte=MOST_ATTEMPTS).update(
        state=Job.State.FAILED,
        error=f"Its worker stopped {MOST_ATTEMPTS} times while running it. It may have run out of memory.",
        finished_at=Now(),
    )
    silent.update(state=Job.State.QUEUED, heartbeat=None)
    for job in Job.objects.filter(
        Q(heartbeat=None) | Q(heartbeat__lt=Now() - RESEND), state=Job.State.QUEUED
    ):
        Job.objects.filter(pk=job.pk, state=Job.State.QUEUED).update(heartbeat=Now())
        broker.announce(job)


def wait(job: Job) -> dict[str, Any]:
    """For commands: gives the job's result, doing the work here if no worker is there to do it."""
    try:
        while job.active:
            if job.queue not in broker.workers():
                sweep()
                execute(job.pk)
            time.sleep(0.1)
            job.refresh_from_db()
    finally:
        cancel(job=job)
    if job.state != Job.State.DONE:
        raise Refused(job.error or "The job was cancelled.")
    result: dict[str, Any] = job.result
    return result

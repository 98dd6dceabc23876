"""Says when a job that starts by itself may start again."""

from collections.abc import Callable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Job

RETRY_AFTER = timedelta(minutes=5)


def is_due(earlier_jobs: QuerySet[Job], is_outdated: Callable[[Job], bool]) -> bool:
    """Another is due if the last of these succeeded and `is_outdated`, or failed or was cancelled a while ago."""
    last_job = earlier_jobs.order_by("pk").last()
    if last_job is None:
        return True
    if last_job.state == Job.State.DONE:
        return is_outdated(last_job)
    return last_job.finished_at is not None and timezone.now() - last_job.finished_at > RETRY_AFTER

"""The admins' Workers page: each queue, the jobs under way, recent failures and the self-check."""

from collections import Counter
from datetime import timedelta

from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.access.permissions import admin_page
from annotation.jobs import broker, runner
from annotation.models import Job
from modelserve.workers import selfcheck

MAX_JOBS_LISTED = 50
MAX_FAILURE_AGE = timedelta(days=7)


@admin_page
def workers(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        selfcheck.start(every_recipe="every_recipe" in request.POST)
        return redirect("workers")
    selfcheck.start_where_unchecked()
    active = list(
        Job.objects.filter(state__in=runner.ACTIVE).select_related("study").order_by("-state", "pk")
    )
    failed = Job.objects.filter(
        state=Job.State.FAILED, finished_at__gt=Now() - MAX_FAILURE_AGE
    ).select_related("study")
    workers_by_queue = broker.workers()
    queues = [
        {
            "name": name,
            "workers": workers_by_queue.get(name, []),
            **Counter(job.state for job in active if job.queue == name),
        }
        for name in broker.QUEUES
    ]
    jobs = [*active[:MAX_JOBS_LISTED], *failed.order_by("-pk")[:MAX_JOBS_LISTED]]
    return render(
        request, "workers/workers.html", {"reports": selfcheck.reports(), "queues": queues, "jobs": jobs}
    )

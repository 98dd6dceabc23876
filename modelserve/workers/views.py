from collections import Counter
from datetime import timedelta

from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.access.permissions import admin_page
from annotation.jobs import broker, runner
from annotation.models import Job
from modelserve.workers import selfcheck

JOBS_SHOWN = 50
FAILED_SHOWN = timedelta(days=7)


@admin_page
def workers(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        selfcheck.start()
        return redirect("workers")
    active = list(
        Job.objects.filter(state__in=runner.ACTIVE).select_related("study").order_by("-state", "pk")
    )
    failed = Job.objects.filter(state=Job.State.FAILED, finished_at__gt=Now() - FAILED_SHOWN).select_related(
        "study"
    )
    served = broker.workers()
    queues = [
        {
            "name": name,
            "workers": served.get(name, []),
            **Counter(job.state for job in active if job.queue == name),
        }
        for name in broker.QUEUES
    ]
    jobs = [*active[:JOBS_SHOWN], *failed.order_by("-pk")[:JOBS_SHOWN]]
    return render(
        request, "workers/workers.html", {"reports": selfcheck.reports(), "queues": queues, "jobs": jobs}
    )

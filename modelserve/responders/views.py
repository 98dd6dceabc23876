from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation.access.permissions import Action, study_page
from annotation.models import Member
from annotation.web.pages import page
from modelserve.llm import client
from modelserve.training import download

JOBS = ["respond", "tune", "compare", "exam", "simulate"]
JOBS_SHOWN = 12


@study_page(Action.REVIEW)
def responders(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    own = list(study.responders.order_by("-pk"))
    usages = client.usages(study, [f"responder {responder.pk}" for responder in own])
    listed = list(zip(own, map(client.usage_in_words, usages.values()), strict=True))
    jobs = list(study.jobs.filter(kind__in=JOBS).order_by("-pk")[:JOBS_SHOWN])
    return page(
        request,
        member,
        "responders/responders.html",
        responders=listed,
        jobs=jobs,
        active=any(job.active for job in jobs),
    )


@study_page(Action.MANAGE)
def adapter(request: HttpRequest, member: Member, pk: int) -> HttpResponseBase:
    responder = get_object_or_404(member.study.responders.exclude(folder=""), pk=pk)
    member.study.events.create(
        actor=member.name, action="download", detail=f"the adapter of {responder.name}"
    )
    return download.of_responder(responder)

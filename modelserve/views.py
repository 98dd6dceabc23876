from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotation.jobs import broker
from annotation.kinds import kind_of
from annotation.models import Member
from annotation.pages import page
from annotation.studies.access import Action, study_page
from modelserve import upkeep

VERSIONS_SHOWN = 15


@study_page(Action.REVIEW)
def models(request: HttpRequest, member: Member) -> HttpResponse:
    study, questions = member.study, []
    for question in upkeep.trainable(study):
        versions = list(study.raters.filter(question=question.id).order_by("-version")[:VERSIONS_SHOWN])
        live = next((rater for rater in versions if rater.live), None)
        f1 = live.scores.get("f1", {}) if live else {}
        labels = kind_of(question).labels(question)
        by_label = [(name, f1[str(label)]) for label, name in labels.items() if str(label) in f1]
        questions.append({"question": question, "versions": versions, "live": live, "by_label": by_label})
    jobs = study.jobs.filter(kind="train").order_by("pk")
    return page(
        request,
        member,
        "models/models.html",
        questions=questions,
        job=jobs.filter(state="running").first() or jobs.last(),
        no_worker="models" not in broker.live_queues(),
        first_after=upkeep.FIRST_AFTER,
    )


@study_page(Action.MANAGE)
@require_POST
def retrain(request: HttpRequest, member: Member) -> HttpResponse:
    upkeep.retrain(study=member.study)
    return redirect("models", member.study.slug)

"""The page of a finished job that has figures to show."""

from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.module_loading import import_string
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, study_page
from annotation.labelling import exposure
from annotation.models import Item, Job, Member, Study
from annotation.web.pages import page, refusals
from modelserve.responders.evaluation import blind_round
from modelserve.responders.evaluation.forms import BlindForm
from reviews.figures.blocks import Block

# By the kind of job: the page's title, and what makes its blocks.
PAGES = {
    "compare": ("Before and after", "modelserve.responders.evaluation.page.blocks"),
    "exam": ("Did it get worse elsewhere?", "modelserve.responders.evaluation.exam_page.blocks"),
    "simulate": ("Simulated seekers", "modelserve.responders.simulation.job.blocks"),
}
REPLIES_SHOWN = 8


def finished(study: Study, pk: int, kinds: Iterable[str] = PAGES) -> Job:
    return get_object_or_404(study.jobs, pk=pk, kind__in=list(kinds), state=Job.State.DONE)


def blocks(job: Job) -> list[Block]:
    make: Callable[[Job], Iterable[Block]] = import_string(PAGES[job.kind][1])
    return list(make(job))


@study_page(Action.REVIEW)
def outcome(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    job = finished(member.study, pk)
    context: dict[str, Any] = {"job": job, "title": PAGES[job.kind][0], "blocks": blocks(job)}
    if job.kind == "compare":
        context |= {
            "form": BlindForm(),
            **(_replies(member, job, request.GET["replies"]) if "replies" in request.GET else {}),
        }
    return page(request, member, "responders/outcome.html", **context)


def _replies(member: Member, job: Job, number: str) -> dict[str, Any]:
    """Side by side, with their sources and labels. Whoever reads these can no longer label them blind."""
    ids = [pk for pk, _ in job.result["dialogues"]]
    shown = Paginator(ids, REPLIES_SHOWN).get_page(number)
    exposure.record(member, Item.objects.filter(dialogue__in=list(shown)))
    rows = []
    for post, replies in blind_round.written(job, list(shown)):
        exposure.record(member, [Item(dialogue_id=post.dialogue, turn=post.after)])
        places = [side * len(ids) + ids.index(post.dialogue) for side in (0, 1)]
        labels = [
            [
                f"{each['question']['name']}: {', '.join(each['labels'][place] or ['missing'])}"
                for each in job.result["raters"]
            ]
            for place in places
        ]
        rows.append(
            {"post": post, "text": post.turns[-1]["text"], "sides": list(zip(replies, labels, strict=True))}
        )
    return {"shown": shown, "rows": rows}


@study_page(Action.MANAGE)
@require_POST
def send(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    job, form = finished(member.study, pk, ["compare"]), BlindForm(request.POST)
    if form.is_valid():
        with refusals(request):
            round = blind_round.send(job=job, **form.cleaned_data)
            messages.success(
                request, f"The round {round.name} is open and is served first, with {round.sampling}."
            )
    else:
        messages.error(request, f"Prompts: {form.errors['size'][0]}")
    return redirect("outcome", member.study.slug, pk)

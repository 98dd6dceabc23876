from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, study_page
from annotation.labelling import exposure
from annotation.models import Item, Member, Rater
from annotation.schema.kinds import kind_of
from annotation.web.pages import page
from modelserve.judges import prompts, runs
from modelserve.judges.verdicts import Judge
from modelserve.llm import client, endpoints
from modelserve.models import Endpoint
from modelserve.text import passages
from reviews.trust.summary import missing

MOST_ROWS = 30


@study_page(Action.REVIEW)
def judges(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    raters = study.raters.judges().annotate(items=Count("suggestions"))
    return page(
        request,
        member,
        "judges/judges.html",
        judges=[(rater, study.codebook.by_id[rater.question]) for rater in raters.order_by("-pk")],
        jobs=study.jobs.filter(kind="judge").order_by("-pk")[:1],
        endpoints=Endpoint.objects.filter(studies=study).values("pk", "name", "url"),
    )


@study_page(Action.MANAGE)
@require_POST
def withdraw(request: HttpRequest, member: Member) -> HttpResponse:
    for endpoint in Endpoint.objects.filter(studies=member.study, name=request.POST.get("endpoint", "")):
        endpoints.agree(endpoint=endpoint, study=member.study, actor=member.name, agreed=False)
        messages.success(request, f"No more of this study's text goes to {endpoint.name}.")
    return redirect("judges", member.study.slug)


@study_page(Action.REVIEW)
def judge(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    study = member.study
    rater = get_object_or_404(study.raters.judges(), pk=pk)
    context = {
        "rater": rater,
        "question": study.codebook.by_id[rater.question],
        "others": [
            (r, study.codebook.by_id[r.question]) for r in study.raters.filter(name=rater.name).order_by("pk")
        ],
        "items": rater.suggestions.count(),
        "missing": missing(rater).most_common(),
    }
    if rater.type.is_prompted:
        context |= _trial(member, rater) | {
            "usage": client.usage_in_words(client.usage(study, f"rater {pk}"))
        }
    return page(request, member, "judges/judge.html", **context)


def _trial(member: Member, rater: Rater) -> dict[str, Any]:
    """Its verdicts on a few working items. Those on reference items are never shown, so no prompt is tuned to them."""
    judge, question = Judge.of(rater, member.study), member.study.codebook.by_id[rater.question]
    working = Item.objects.filter(suggestions__rater=rater, dialogue__reference=False)
    if "tried" in rater.scores:
        working = working.filter(dialogue__key__in=rater.scores["tried"])
    items = list(working.order_by("draw").prefetch_related("answers")[: runs.TRIED])
    exposure.record(member, items)
    kind, cases, by_id = (
        kind_of(question),
        list(passages.cases([i.pk for i in items])),
        {i.pk: i for i in items},
    )
    stored = {each.item_id: each for each in rater.suggestions.filter(item__in=items)}
    rows = []
    for case in cases:
        for matter in prompts.prompt_subjects(question, case, together=False, seed=0):
            matter.order.sort()
            key, suggestion = matter.cells[0].key, stored[case.item]
            said = suggestion.values.get(key)
            given = [answer.values[key] for answer in by_id[case.item].answers.all() if key in answer.values]
            rows.append(
                {
                    "dialogue": case.dialogue,
                    "text": prompts.material(question, matter),
                    "said": said and said | {"value": kind.describe(question, said["value"], case.scene)},
                    "missing": (suggestion.missing or {}).get(key),
                    "people": [kind.describe(question, value, case.scene) for value in given],
                }
            )
    requests = judge.requests(judge.matters(cases)[:1])
    return {"rows": rows[:MOST_ROWS], "prompt": requests and requests[0].messages}

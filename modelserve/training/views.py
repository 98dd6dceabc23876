from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, studies_of, study_page
from annotation.jobs import broker
from annotation.models import Job, Member, Rater, Role, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.web.pages import page, posted, refusals
from modelserve.classifiers import recipes
from modelserve.training import borrowing, download, overview_blocks, scheduling
from modelserve.training import version_blocks as shown
from modelserve.training.forms import MappingForm, StrategyForm, TrainForm, ViewForm
from modelserve.training.scoreboard import Scoreboard

VERSIONS_SHOWN = 8


@study_page(Action.REVIEW)
def models(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    scoreboard = Scoreboard(study)
    jobs = study.jobs.filter(kind__in=["train", "borrow", "replay", "rescore"]).order_by("pk")
    worth_telling = jobs.exclude(kind="rescore", state=Job.State.DONE)
    return page(
        request,
        member,
        "training/models.html",
        questions=[_standing(study, question, scoreboard) for question in scheduling.trainable(study)],
        fetched=scoreboard.fetched,
        jobs=list(jobs.filter(state__in=["running", "queued"])) or list(worth_telling.reverse()[:1]),
        no_worker="models" not in broker.workers(),
        first_after=scheduling.FIRST_AFTER,
        strategy=StrategyForm(initial=study.learning),
    )


def _standing(study: Study, question: Question, scoreboard: Scoreboard) -> dict[str, Any]:
    every = list(study.raters.filter(question=question.id).order_by("version"))
    history = [
        r for r in every if r.recipe == recipes.DEFAULT and "held_out" in r.scores and not r.scores["n_weak"]
    ]
    found = list(overview_blocks.curve(history, scoreboard)) if history else []
    if (
        replay := study.jobs.filter(kind="replay", state=Job.State.DONE, params__question=question.id)
        .order_by("pk")
        .last()
    ):
        found += overview_blocks.replayed(replay.result["strategies"])
    listed = [
        r
        for r in every
        if r.live
        or (
            r.type.is_trained
            and (r in every[-VERSIONS_SHOWN:] or not (r.settings.get("automatic") or r.pruned))
        )
    ]
    live = next((r for r in every if r.live), None)
    return {
        "question": question,
        "versions": [(rater, scoreboard.of(rater)) for rater in reversed(listed)],
        "live": live,
        "live_scores": live and scoreboard.of(live),
        "blocks": found,
    }


@study_page(Action.MANAGE)
def retrain(request: HttpRequest, member: Member) -> HttpResponse:
    form = TrainForm(posted(request), member.study, admin=request.user.is_superuser)
    if form.is_valid():
        with refusals(form):
            form.start()
            return redirect("models", member.study.slug)
    return page(request, member, "training/train.html", form=form)


@study_page(Action.MANAGE)
@require_POST
def strategy(request: HttpRequest, member: Member) -> HttpResponse:
    if (form := StrategyForm(request.POST)).is_valid():
        scheduling.choose_strategy(study=member.study, **form.cleaned_data)
    return redirect("models", member.study.slug)


@study_page(Action.MANAGE)
@require_POST
def replay(request: HttpRequest, member: Member) -> HttpResponse:
    with refusals(request):
        scheduling.replay(
            study=member.study, question=member.study.codebook.named(request.POST.get("question", ""))
        )
    return redirect("models", member.study.slug)


@study_page(Action.REVIEW)
def version(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    rater = get_object_or_404(member.study.raters, pk=pk)
    if not rater.type.is_trained:
        return redirect("judge", member.study.slug, pk)
    scoreboard = Scoreboard(member.study)
    form = ViewForm(request.GET, rater)
    found = list(shown.scores(rater, scoreboard.of(rater)))
    if form.is_valid():
        given = form.cleaned_data
        found += [shown.comparison(rater, given["against"])] if given["against"] else []
        found += shown.confidence(rater, given["by"], given["confidence"] or 0)
    job = (
        member.study.jobs.filter(Q(kind="score", params__rater=pk) | Q(kind="rescore"))
        .exclude(state=Job.State.DONE)
        .order_by("pk")
        .last()
    )
    question = member.study.codebook.by_id[rater.question]
    return page(
        request,
        member,
        "training/version.html",
        rater=rater,
        question=question,
        form=form,
        job=job,
        fetched=scoreboard.fetched,
        blocks=[*found, shown.record(rater)],
    )


@study_page(Action.MANAGE)
@require_POST
def act(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    rater = get_object_or_404(member.study.raters, pk=pk)
    if action := scheduling.ACTIONS.get(request.POST.get("action", "")):
        with refusals(request):
            action(rater=rater)
    return redirect("version", member.study.slug, pk)


def _with_weights(member: Member, pk: int) -> Rater:
    return get_object_or_404(member.study.raters.with_weights(), pk=pk)


@study_page(Action.MANAGE)
def weights(request: HttpRequest, member: Member, pk: int) -> HttpResponseBase:
    rater = _with_weights(member, pk)
    member.study.events.create(actor=member.name, action="download", detail=f"the weights of {rater.label}")
    return download.of_rater(rater)


@study_page(Action.MANAGE)
def lend(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    rater, form = _with_weights(member, pk), None
    assert member.user
    owned = studies_of(member.user, Role.OWNER).exclude(pk=member.study.pk).order_by("name")
    targets = {f"{study.slug}:{q.id}": (study, q) for study in owned for q in scheduling.trainable(study)}
    if target := targets.get(request.GET.get("to", "")):
        study, question = target
        form = MappingForm(posted(request), rater, kind_of(question).labels(question))
        if form.is_valid():
            with refusals(form):
                borrowing.start(
                    source=rater, study=study, question=question, labels=list(form.cleaned_data.values())
                )
                messages.success(
                    request, "The version is being checked against this study's reference sample."
                )
                return redirect("models", study.slug)
    return page(request, member, "training/lend.html", rater=rater, targets=targets, target=target, form=form)

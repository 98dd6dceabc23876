from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.labelling import checks
from annotation.models import Member
from annotation.pages import page, posted, refusals
from annotation.studies import rounds, setup
from annotation.studies.access import Action, study_page
from annotation.studies.forms import RoundChangeForm, RoundForm


@study_page(Action.MANAGE)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    form = RoundForm(posted(request), study)
    if form.is_valid():
        with refusals(form):
            strata = rounds.read_strata(form.cleaned_data.pop("strata"))
            round = rounds.create(study=study, strata=strata, **form.cleaned_data)
            messages.success(request, f"{round.name} is open, with {round.sampling}.")
            return redirect("rounds", study.slug)
    uses = dict(checks.of(study).values_list("use").annotate(Count("pk")))
    listed = study.rounds.annotate(size=Count("items")).order_by("number")
    return page(request, member, "studies/rounds.html", form=form, rounds=listed, uses=uses)


@study_page(Action.MANAGE)
@require_POST
def change(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    round, form = get_object_or_404(member.study.rounds, pk=pk), RoundChangeForm(request.POST)
    if form.is_valid():
        rounds.change(round=round, **form.cleaned_data)
        state = "open" if round.is_open else "paused"
        messages.success(request, f"{round.name} is {state}, with overlap {round.overlap}.")
    else:
        messages.error(request, f"The overlap must be from 1 to {setup.MOST_OVERLAP}.")
    return redirect("rounds", member.study.slug)

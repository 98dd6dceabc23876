from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, study_page
from annotation.models import Member
from annotation.queue import checks
from annotation.studies import changes, setup
from annotation.studies.forms import RoundChangeForm, RoundForm
from annotation.web.pages import page, posted, refusals


@study_page(Action.MANAGE)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    form = RoundForm(posted(request), study)
    if form.is_valid():
        with refusals(form):
            again = form.cleaned_data["again"]
            fields = form.cleaned_data | {"again": again and again.pk}
            return changes.make(request, study, changes.new_round, fields, back="rounds")
    check_count_by_use = dict(checks.all_checks(study).values_list("use").annotate(Count("pk")))
    rounds = study.rounds.annotate(size=Count("items")).order_by("number")
    return page(request, member, "studies/rounds.html", form=form, rounds=rounds, uses=check_count_by_use)


@study_page(Action.MANAGE)
@require_POST
def change(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    round = get_object_or_404(member.study.rounds, pk=pk)
    form = RoundChangeForm(request.POST)
    if form.is_valid():
        resized = form.cleaned_data["overlap"] != round.overlap
        return changes.make(
            request,
            member.study,
            changes.change_round,
            form.cleaned_data | {"pk": pk},
            back="rounds",
            slow=resized,
        )
    messages.error(request, f"The overlap must be from 1 to {setup.MAX_OVERLAP}.")
    return redirect("rounds", member.study.slug)

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, study_page
from annotation.core.formatting import counted
from annotation.labelling import screen
from annotation.models import Decision, Member, Study
from annotation.studies import changes
from annotation.web.pages import page, refusals
from reviews.adjudication import bulk, disputes
from reviews.figures import cache
from reviews.figures.forms import ScopeForm
from reviews.figures.pages import figures_context
from reviews.votes.scope import Scope


class AcceptForm(forms.Form):
    rule = forms.ChoiceField(
        choices=[(rule, rule) for rule in (Decision.Rule.UNANIMOUS, Decision.Rule.MAJORITY)]
    )


@study_page(Action.REVIEW)
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    context = figures_context(request, member, disputes.summary)
    if request.method == "POST":
        if (accept := AcceptForm(request.POST)).is_valid() and context["form"].is_valid():
            scope = Scope(study, **context["form"].settings())
            with refusals(request):
                bulk.start(member=member, scope=scope, **accept.cleaned_data)
        return redirect(request.get_full_path())
    batches = study.jobs.filter(kind="accept").order_by("-pk")[:10]
    return page(request, member, "adjudication/overview.html", batches=batches, **context)


@study_page(Action.REVIEW)
@require_POST
def undo(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    job = get_object_or_404(member.study.jobs, pk=pk, kind="accept")
    given = {"member": member.pk, "pk": job.pk}
    with refusals(request):
        return changes.make(request, member.study, undo_accepting, given, back="adjudicate")
    return redirect("adjudicate", member.study.slug)


@changes.register
def undo_accepting(study: Study, member: int, pk: int) -> str:
    count = bulk.undo(member=study.members.get(pk=member), job=study.jobs.get(pk=pk))
    return f"Undid {counted(count, 'decision')}."


@study_page(Action.REVIEW)
def decide(request: HttpRequest, member: Member) -> HttpResponse:
    form, items = ScopeForm(request.GET, member.study, disputes.summary.fields), []
    if (wanted := request.GET.get("item", "")).isascii() and wanted.isdigit():
        items = [int(wanted[:18])]
    elif form.is_valid():
        with refusals(request):
            found = cache.fetch(member.study, disputes.summary, form.settings()).data or {}
            items = found.get("doubted" if "doubted" in request.GET else "items", [])
    if not items:
        return redirect("adjudicate", member.study.slug)
    setup = screen.of_member(member) | {"items": items, "is_queue": not wanted}
    return page(request, member, "adjudication/decide.html", setup=setup)

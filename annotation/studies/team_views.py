from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.accounts import invitations
from annotation.models import Member
from annotation.pages import link, page, posted, refusals
from annotation.studies import members
from annotation.studies.access import Action, study_page
from annotation.studies.forms import InviteForm, MemberForm


def _team_page(request: HttpRequest, member: Member, form: InviteForm, **context: str) -> HttpResponse:
    return page(
        request,
        member,
        "studies/team.html",
        form=form,
        states=Member.State.choices,
        members=member.study.members.order_by("name"),
        invitations=invitations.usable().filter(study=member.study).select_related("member").order_by("pk"),
        **context,
    )


@study_page(Action.MANAGE)
def team(request: HttpRequest, member: Member) -> HttpResponse:
    form = InviteForm(posted(request))
    if form.is_valid():
        path = invitations.invite(study=member.study, **form.cleaned_data)
        return _team_page(request, member, form, link=link(request, path), link_for="to those you invite")
    return _team_page(request, member, form)


@study_page(Action.MANAGE)
@require_POST
def invite_named(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    named = get_object_or_404(member.study.members, pk=pk, user=None)
    path = invitations.invite(study=member.study, role=named.role, member=named)
    return _team_page(request, member, InviteForm(), link=link(request, path), link_for=f"to {named.name}")


@study_page(Action.MANAGE)
@require_POST
def withdraw(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    get_object_or_404(member.study.invitations, pk=pk).delete()
    return redirect("team", member.study.slug)


@study_page(Action.MANAGE)
@require_POST
def change(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    other, form = get_object_or_404(member.study.members, pk=pk), MemberForm(request.POST)
    if form.is_valid():
        with refusals(request):
            members.change(member=other, **form.cleaned_data)
            messages.success(request, f"{other.name} is now {other.state}, as {other.role}.")
    else:
        messages.error(request, "Pick a role and a state.")
    return redirect("home") if other == member and not other.manages else redirect("team", member.study.slug)

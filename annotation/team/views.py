from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.access import members
from annotation.access.permissions import Action, study_page
from annotation.accounts import invitations, passwords, prolific
from annotation.alerts import risks
from annotation.models import Member
from annotation.studies.forms import InviteForm, MemberForm, ProlificForm
from annotation.web.pages import absolute_url, page, posted, refusals

EVENTS_SHOWN = 100


@study_page(Action.MANAGE)
def team(request: HttpRequest, member: Member) -> HttpResponse:
    study, form = member.study, InviteForm(posted(request))
    path = invitations.invite(study=study, **form.cleaned_data) if form.is_valid() else None
    return page(
        request,
        member,
        "team/team.html",
        form=form,
        link=path and absolute_url(request, path),
        members=study.members.order_by("name"),
        without_address=risks.owners_without_address(study),
        events=study.events.order_by("-pk")[:EVENTS_SHOWN],
        invitations=invitations.usable().filter(study=study).select_related("member").order_by("pk"),
    )


@study_page(Action.MANAGE)
def recruit(request: HttpRequest, member: Member) -> HttpResponse:
    study, address = member.study, None
    form = ProlificForm(posted(request), initial=study.codes)
    if form.is_valid():
        address = absolute_url(request, prolific.recruit(study=study, **form.cleaned_data))
    return page(request, member, "team/prolific.html", form=form, link=address)


@study_page(Action.MANAGE)
@require_POST
def withdraw(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    invitations.withdraw(invitation=get_object_or_404(member.study.invitations, pk=pk))
    return redirect("team", member.study.slug)


@study_page(Action.MANAGE)
def change(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    other = get_object_or_404(member.study.members, pk=pk)
    form = MemberForm(posted(request), initial=vars(other))
    if form.is_valid():
        with refusals(form):
            members.change(member=other, actor=member.name, **form.cleaned_data)
            messages.success(request, f"{other.name} is now {other.state}, as {other.role}.")
            return (
                redirect("home")
                if other == member and not other.manages
                else redirect("team", member.study.slug)
            )
    return page(request, member, "team/member.html", form=form, other=other)


@study_page(Action.MANAGE)
@require_POST
def let_in(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    other = get_object_or_404(member.study.members, pk=pk)
    assert isinstance(request.user, User)
    with refusals(request):
        path = passwords.access_link(by=request.user, member=other)
        form = MemberForm(initial=vars(other))
        return page(
            request, member, "team/member.html", form=form, other=other, link=absolute_url(request, path)
        )
    return redirect("member", member.study.slug, pk)

from typing import Any

from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import members
from annotation.access.permissions import Action
from annotation.accounts import invitations, passwords, prolific
from annotation.models import Invitation, Member
from annotation.studies.forms import InviteForm, MemberForm, ProlificForm
from annotation.web.api import StudyView, described, initial_of, serializer_for
from annotation.web.pages import absolute_url

Invite, MemberChange, Prolific = (
    serializer_for(InviteForm),
    serializer_for(MemberForm, "MemberChange"),
    serializer_for(ProlificForm),
)


class MemberShape(serializers.ModelSerializer[Member]):
    pseudonym = serializers.CharField()

    class Meta:
        model = Member
        fields = ["id", "name", "pseudonym", "role", "state", "answered", "quota", "qualified"]


class InvitationShape(serializers.ModelSerializer[Invitation]):
    class Meta:
        model = Invitation
        fields = ["id", "role", "member", "prolific", "uses_left", "expires_at"]


class Link(serializers.Serializer[Any]):
    link = serializers.CharField(help_text="It is given only now.")


class TeamView(StudyView):
    needs = Action.MANAGE


class MembersView(TeamView):
    @described("The members", gives=MemberShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.members.order_by("pk"), MemberShape)


class MemberView(TeamView):
    @described("Change a role or quota, or pause or remove a member", body=MemberChange, gives=MemberShape)
    def patch(self, request: Request, slug: str, pk: int) -> Response:
        other = get_object_or_404(self.study.members, pk=pk)
        given = self.cleaned(MemberForm(vars(other) | self.read(MemberChange, partial=True)))
        members.change(member=other, actor=self.member.name, **given)
        return Response(MemberShape(other).data)


class MemberLinkView(TeamView):
    @described("A link that sets a member's password, or invites someone who is named in a file", gives=Link)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        assert isinstance(request.user, User)
        path = passwords.access_link(by=request.user, member=get_object_or_404(self.study.members, pk=pk))
        return Response({"link": absolute_url(request, path)})


class InvitationsView(TeamView):
    @described("Invitations that can still be used", gives=InvitationShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(invitations.usable().filter(study=self.study).order_by("pk"), InvitationShape)

    @described("Invite people", body=Invite, gives=Link)
    def post(self, request: Request, slug: str) -> Response:
        given = self.cleaned(InviteForm(initial_of(InviteForm) | self.read(Invite)))
        return Response({"link": absolute_url(request, invitations.invite(study=self.study, **given))})


class InvitationView(TeamView):
    @described("Withdraw an invitation", gives=None)
    def delete(self, request: Request, slug: str, pk: int) -> Response:
        invitations.withdraw(invitation=get_object_or_404(self.study.invitations, pk=pk))
        return Response(status=204)


class ProlificView(TeamView):
    @described("A link for Prolific", body=Prolific, gives=Link)
    def post(self, request: Request, slug: str) -> Response:
        path = prolific.recruit(study=self.study, **self.cleaned(ProlificForm(self.read(Prolific))))
        return Response({"link": absolute_url(request, path)})

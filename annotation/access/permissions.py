"""Who may do what. A study's objects are reached only through the member that this returns."""

from collections.abc import Callable
from enum import Enum
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation.access import members
from annotation.db import prepared
from annotation.models import Member, Role, Study

View = Callable[..., HttpResponseBase]
MEMBER = (
    "annotation_member t0 JOIN annotation_study t1 ON t1.id = t0.study_id WHERE user_id = %s AND slug = %s"
)


class Action(Enum):
    """Each action's value lists the roles that may take it."""

    LABEL = (Role.ANNOTATOR, Role.RESEARCHER, Role.OWNER)
    REVIEW = (Role.RESEARCHER, Role.OWNER)
    MANAGE = (Role.OWNER,)


def member_for(user: User | AnonymousUser, slug: str, action: Action) -> Member:
    """The user's membership of a study. It raises 404 for an outsider and 403 for the wrong role. An admin
    becomes an owner of every study that they open."""
    assert isinstance(user, User)
    member: Member | None
    [(member, study)] = prepared.objects((Member, Study), MEMBER, [user.pk, slug]) or [[None, None]]
    if member:
        member.study = study
        member.user = user
    if user.is_superuser and (not member or not member.manages or member.state == Member.State.REMOVED):
        member = members.admit(study=get_object_or_404(Study, slug=slug), user=user, role=Role.OWNER)
    if member is None or member.state == Member.State.REMOVED:
        raise Http404("There is no such study.")
    if member.role not in action.value:
        roles = " and ".join(f"{role}s" for role in action.value)
        raise PermissionDenied(f"This is for a study's {roles}.")
    return member


def study_page(action: Action) -> Callable[[View], View]:
    """Restricts a page to the members who may take this action. The view gets the member in place of the slug."""

    def decorate(view: View) -> View:
        @login_required
        @wraps(view)
        def checked(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
            return view(request, member_for(request.user, slug, action), **arguments)

        return checked

    return decorate


def require_admin(user: User | AnonymousUser) -> None:
    if not user.is_superuser:
        raise PermissionDenied("This is for admins.")


def admin_page(view: View) -> View:
    @login_required
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        require_admin(request.user)
        return view(request, **arguments)

    return checked


def studies_of(user: User, *roles: str) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    memberships = user.members.filter(role__in=roles or Role.values).exclude(state=Member.State.REMOVED)
    return Study.objects.filter(pk__in=memberships.values("study"))


def may_create_studies(user: User) -> bool:
    return user.is_superuser or studies_of(user, Role.OWNER).exists()


def require_creator(user: User | AnonymousUser) -> User:
    assert isinstance(user, User)
    if not may_create_studies(user):
        raise PermissionDenied("Only admins, and those who own a study, can create one.")
    return user

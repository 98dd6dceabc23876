"""Participants who arrive from Prolific, and the codes that they take back."""

import re
import secrets
from collections.abc import Mapping, Sequence
from typing import TypedDict
from urllib.parse import urlencode

from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction

from annotation.accounts import invitations
from annotation.core.errors import Refused
from annotation.models import Invitation, Lease, Member, Role, Study, locks
from annotation.queue import limits
from annotation.studies import setup

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
QUERY = "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)


class Completion(TypedDict):
    """The code that a participant takes back to Prolific, and the address that submits it."""

    code: str
    url: str


def recruit(*, study: Study, uses: int, quota: int, **codes: str) -> str:
    """Returns the link's path and query. The quota is for those who come by this link."""
    setup.configure(study=study, codes=codes)
    path = invitations.invite(study=study, role=Role.ANNOTATOR, uses=uses, prolific=True, quota=quota)
    return f"{path}?{QUERY}"


def identify(query: Mapping[str, str]) -> tuple[str, str]:
    """The participant's id, and a hash of their submission's."""
    for name in PARAMETERS:
        if not re.fullmatch(r"[A-Za-z0-9]{1,64}", query.get(name, "")):
            raise Refused(f"Prolific has not filled in the link's {name}. Open the study from Prolific.")
    return query["PROLIFIC_PID"], invitations.digest(query["SESSION_ID"])


def invitation_for(token: str) -> Invitation:
    """Finds even an invitation that has run out, since those who began may come back."""
    invitation = Invitation.objects.filter(prolific=True, digest=invitations.digest(token)).first()
    if invitation is None:
        raise Refused(invitations.UNUSABLE)
    return invitation


@transaction.atomic
def arrive(*, token: str, query: Mapping[str, str], user: User | AnonymousUser) -> User:
    """The participant's account, which is made on their first visit.

    Their id is known to every researcher whom they have worked for, so coming back also takes the same submission
    or sign-in.
    """
    name, submission = identify(query)
    invitation = Invitation.objects.select_for_update().get(pk=invitation_for(token).pk)
    assert invitation.study
    if member := invitation.study.members.filter(name__iexact=name).select_related("user").first():
        is_same_person = member.user == user or secrets.compare_digest(member.prolific, submission)
        if not (member.prolific and member.user and is_same_person) or member.state == Member.State.REMOVED:
            raise Refused(
                "You have already taken part in this study. Message the researcher through Prolific."
            )
        return member.user
    if not invitations.usable().filter(pk=invitation.pk).exists():
        raise Refused("This study is full, or no longer takes participants. Return it on Prolific.")
    locks.pass_gate(invitation.study.pk)
    account = User.objects.create_user(f"prolific-{secrets.token_hex(6)}")
    invitation.study.members.create(
        user=account, name=name, role=Role.ANNOTATOR, prolific=submission, quota=invitation.quota
    )
    invitation.uses_left -= 1
    invitation.save(update_fields=["uses_left"])
    return account


def completion(member: Member, state: str, unsent: Sequence[int] = ()) -> Completion | None:
    """The code that the member has earned, if any. There is none while a lease in `unsent` is still unanswered."""
    code = member.prolific and member.study.codes.get(_outcome(member, state))
    if not code or member.leases.filter(pk__in=unsent, state=Lease.State.OPEN).exists():
        return None
    return {"code": code, "url": f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"}


def _outcome(member: Member, state: str) -> str | None:
    """Names the completion code that a participant has earned, if any.

    Meeting the quota earns "completed". So does being stopped early by the study, for someone who answered at least as
    many items as they skipped or declined. A shorter day that they set for themselves does not.
    """
    if state in ("refused", "unqualified"):
        return state
    if state == "quota":
        return "completed"
    if state in ("done", "held") or (state == "limit" and limits.study_day_is_over(member)):
        passed_over = member.leases.filter(state__in=[Lease.State.SKIPPED, Lease.State.DECLINED]).count()
        if member.answered >= max(passed_over, 1):
            return "completed"
    return None

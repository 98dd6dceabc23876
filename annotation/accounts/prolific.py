"""Participants who arrive from Prolific, and the codes that they take back."""

import re
import secrets
from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction

from annotation.accounts import invitations
from annotation.errors import Refused
from annotation.models import Invitation, Lease, Member, Role, Study
from annotation.studies import setup

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
QUERY = "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)
# The code for each state in which a participant can do no more.
OUTCOMES = {
    **dict.fromkeys(["done", "held", "quota", "limit"], "completed"),
    "refused": "refused",
    "unqualified": "unqualified",
}


def recruit(*, study: Study, uses: int, quota: int, **codes: str) -> str:
    """Gives the link's path and query."""
    setup.configure(study=study, quota=quota, codes=codes)
    return f"{invitations.invite(study=study, role=Role.ANNOTATOR, uses=uses, prolific=True)}?{QUERY}"


def identify(query: Mapping[str, str]) -> tuple[str, str]:
    """The participant's id, and a hash of their submission's."""
    for name in PARAMETERS:
        if not re.fullmatch(r"[A-Za-z0-9]{1,64}", query.get(name, "")):
            raise Refused(f"Prolific has not filled in the link's {name}. Open the study from Prolific.")
    return query["PROLIFIC_PID"], invitations.digest(query["SESSION_ID"])


def invitation_for(token: str) -> Invitation:
    """Even one that has run out, since those who began may come back."""
    invitation = Invitation.objects.filter(prolific=True, digest=invitations.digest(token)).first()
    if invitation is None:
        raise Refused(invitations.UNUSABLE)
    return invitation


@transaction.atomic
def arrive(*, token: str, query: Mapping[str, str], user: User | AnonymousUser) -> User:
    """A participant's id is known to every researcher whom they have worked for, so it alone resumes nothing."""
    name, submission = identify(query)
    invitation = Invitation.objects.select_for_update().get(pk=invitation_for(token).pk)
    assert invitation.study
    if member := invitation.study.members.filter(name__iexact=name).select_related("user").first():
        same = member.user == user or secrets.compare_digest(member.prolific, submission)
        if not (member.prolific and member.user and same) or member.state == Member.State.REMOVED:
            raise Refused(
                "You have already taken part in this study. Message the researcher through Prolific."
            )
        return member.user
    if not invitations.usable().filter(pk=invitation.pk).exists():
        raise Refused("This study is full, or no longer takes participants. Return it on Prolific.")
    account = User.objects.create_user(f"prolific-{secrets.token_hex(6)}")
    invitation.study.members.create(user=account, name=name, role=Role.ANNOTATOR, prolific=submission)
    invitation.uses_left -= 1
    invitation.save(update_fields=["uses_left"])
    return account


def completion(member: Member, state: str, unsent: Sequence[int] = ()) -> dict[str, str] | None:
    """None while any of the leases in `unsent` is still to be answered."""
    code = member.prolific and member.study.codes.get(OUTCOMES.get(state))
    if not code or member.leases.filter(pk__in=unsent, state=Lease.State.OPEN).exists():
        return None
    return {"code": code, "url": f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"}

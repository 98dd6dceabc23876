"""Comments, flags, and word that a writer may be at risk."""

from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.urls import reverse

from annotation.errors import Refused
from annotation.jobs import runner
from annotation.labelling import queue
from annotation.models import Item, Member, Note, Role

LONGEST = 5_000


@transaction.atomic(savepoint=False)
def add(*, member: Member, item: Item, kind: str, text: str = "", token: str = "") -> None:
    if kind in (Note.Kind.COMMENT, Note.Kind.DISCUSSION) and not text.strip():
        raise Refused("A comment needs some text.")
    queue.lock(member)
    if token and item.notes.filter(member=member, token=token).exists():
        return
    item.notes.create(study=member.study, member=member, kind=kind, text=text, token=token)
    if kind == Note.Kind.RISK and settings.MAIL:
        runner.start(study=member.study, kind="alert", params={})


def closable(member: Member) -> QuerySet[Note]:
    """That a writer may be at risk is for an owner to deal with."""
    return member.study.notes.all() if member.manages else member.study.notes.exclude(kind=Note.Kind.RISK)


def close(*, note: Note) -> None:
    Note.objects.filter(pk=note.pk, closed_at=None).update(closed_at=Now())


def alert(run: runner.Run) -> dict[str, Any]:
    """Mail leaves the server, so it carries a link and none of anyone's words."""
    study = run.job.study
    owners = study.members.filter(role=Role.OWNER, user__email__gt="").exclude(state=Member.State.REMOVED)
    addresses = list(owners.values_list("user__email", flat=True))
    link = settings.PUBLIC_URL + reverse("study", args=[study.slug])
    text = f"An annotator thinks that a writer may be at risk.\n\n{link}"
    for address in addresses:
        send_mail(f"A writer may be at risk: {study.slug}", text, None, [address])
    return {"message": f"Told {len(addresses)} of the study's owners by mail."}

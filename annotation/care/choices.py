"""What a member has agreed to, and what a study asks them to agree to."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from annotation.models import Lease, Member, Study, locks
from annotation.queue import holds, leases, topics
from annotation.studies import setup


@transaction.atomic
def consent(*, member: Member, avoids: Sequence[str] = (), daily_minutes: int = 0) -> None:
    locks.lock_member(member)
    eased = bool({*member.avoids} - {*avoids})
    member.consented_at = member.consented_at or timezone.now()
    member.avoids, member.daily_minutes = list(avoids), daily_minutes
    member.save(update_fields=["consented_at", "avoids", "daily_minutes"])
    leases.drop_avoided(member)
    if eased:
        leases.forget(member, Lease.State.AVOIDED)


@transaction.atomic
def withdraw(*, member: Member) -> None:
    """Answers already given stay."""
    locks.lock_member(member)
    member.consented_at = None
    member.save(update_fields=["consented_at"])
    holds.release_all(member)


@transaction.atomic
def configure(*, study: Study, notice: str, topic_lines: str, break_minutes: int, daily_minutes: int) -> None:
    """Everyone is asked again when the notice changes, or when a topic that they avoid is dropped or renamed."""
    setup.begin_change(study)
    new = topics.read(topic_lines)
    gone = [topic["name"] for topic in study.topics if topic["name"] not in {each["name"] for each in new}]
    asked = (
        study.members.all()
        if notice.split() != study.notice.split()
        else study.members.filter(avoids__overlap=gone)
    )
    study.notice, study.topics = notice, new
    study.break_minutes, study.daily_minutes = break_minutes, daily_minutes
    study.save(update_fields=["notice", "topics", "break_minutes", "daily_minutes"])
    for member in asked.filter(consented_at__isnull=False).order_by("pk"):
        withdraw(member=member)

"""A member's own work."""

from typing import Any

from annotation.models import Lease, Member
from annotation.queue import limits, topics

SHOWN = 100
EXCERPT = 90


def of_member(member: Member) -> dict[str, Any]:
    """The latest answers first. What they have asked not to see stays out of it."""
    recent = member.answers.filter(imported=False).order_by("-created_at")[:SHOWN]
    place = {item: index for index, item in enumerate(recent.values_list("item", flat=True))}
    leases = member.leases.select_related("item__dialogue")
    answered = sorted(leases.filter(item__in=place), key=lambda lease: place[lease.item_id])
    skipped = leases.filter(state=Lease.State.SKIPPED).order_by("-pk")
    return {
        "total": member.answered,
        "quota": limits.quota(member),
        "minutes_today": round(limits.seconds_today(member) / 60),
        "daily_minutes": limits.daily_minutes(member),
        "answered": [_row(lease) for lease in answered if not topics.avoided(member, lease.item.dialogue)],
        "skipped": [
            _row(lease) for lease in skipped[:SHOWN] if not topics.avoided(member, lease.item.dialogue)
        ],
    }


def _row(lease: Lease) -> dict[str, Any]:
    text = lease.item.dialogue.turns[lease.item.turn or 0]["text"]
    return {"id": lease.pk, "excerpt": text[:EXCERPT] + "…" * (len(text) > EXCERPT), "reason": lease.reason}

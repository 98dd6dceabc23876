"""How much a member may still label: today, and in all."""

from datetime import datetime, timedelta

from django.utils import timezone

from annotation.models import Member

# A day begins with its first answer. That needs no time zone, and leaves a night before the next.
DAY = timedelta(hours=16)


def daily_minutes(member: Member) -> int:
    return min(filter(None, [member.study.daily_minutes, member.daily_minutes]), default=0)


def day_ends(member: Member) -> datetime | None:
    """When the member's present day ends, or None between days."""
    end = member.day_began and member.day_began + DAY
    return end if end and end > timezone.now() else None


def seconds_today(member: Member) -> float:
    return member.day_seconds if day_ends(member) else 0


def spend(member: Member, seconds: float) -> None:
    """Adds time to the member's day. The caller must have locked the member, and must save the day's fields."""
    if not day_ends(member):
        member.day_began = timezone.now()
        member.day_seconds = 0
    member.day_seconds += seconds


def day_is_over(member: Member) -> bool:
    return 0 < daily_minutes(member) * 60 <= seconds_today(member)


def study_day_is_over(member: Member) -> bool:
    """Whether the member has reached the study's limit, whatever shorter one the member has set."""
    return 0 < member.study.daily_minutes * 60 <= seconds_today(member)


def quota(member: Member) -> int:
    """The most items that the member gets, or 0 for no limit. The study's quota applies only to annotators."""
    if member.quota is not None:
        return member.quota
    return 0 if member.reviews else member.study.quota


def quota_left(member: Member) -> int | None:
    return max(quota(member) - member.answered, 0) if quota(member) else None

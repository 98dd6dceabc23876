"""Who has seen what others said. Whatever shows someone another person's answer records it here first."""

from collections.abc import Iterable

from annotation import prepared
from annotation.models import Exposure, Item, Member


def record(member: Member, items: Iterable[Item]) -> None:
    seen = [Exposure(member=member, dialogue_id=item.dialogue_id, turn=item.turn) for item in items]
    Exposure.objects.bulk_create(seen, ignore_conflicts=True)


def has_seen(member: Member, item: Item) -> bool:
    query = """SELECT 1 FROM annotation_exposure
               WHERE member_id = %s AND dialogue_id = %s AND turn IS NOT DISTINCT FROM %s"""
    return bool(prepared.rows(query, [member.pk, item.dialogue_id, item.turn]))

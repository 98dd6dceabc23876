"""Who has seen what others said. Whatever shows someone another person's answer records it here first."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef

from annotation.db import prepared, sql
from annotation.models import Item, Lease, Member
from annotation.schema.scenes import COPY

# A reviewer's look takes no lock, so the dialogue may be erased meanwhile.
RECORD = """
INSERT INTO annotation_exposure (member_id, dialogue_id, turn)
SELECT %s, d.id, seen.turn FROM unnest(%s::bigint[], %s::int[]) seen (dialogue_id, turn)
JOIN annotation_dialogue d ON d.id = seen.dialogue_id ORDER BY d.id FOR KEY SHARE OF d
ON CONFLICT DO NOTHING
"""


def record(member: Member, items: Iterable[Item]) -> None:
    if seen_items := list(items):
        sql.rows(
            RECORD, [member.pk, [item.dialogue_id for item in seen_items], [item.turn for item in seen_items]]
        )


def has_seen(member: Member, item: Item) -> bool:
    """Whether the member has seen another's answer to the item, or can tell where one of its replies came from."""
    query = """SELECT 1 FROM annotation_exposure
               WHERE member_id = %s AND dialogue_id = %s AND turn IS NOT DISTINCT FROM %s"""
    return bool(prepared.rows(query, [member.pk, item.dialogue_id, item.turn])) or _knows_source(member, item)


def _knows_source(member: Member, item: Item) -> bool:
    """A candidate may repeat the dialogue's own reply. Whoever met that as a turn of another item will know it."""
    metas = (candidate.get("meta", {}) for candidate in item.scene.candidates.values())
    copied_turns = [meta[COPY] for meta in metas if isinstance(meta.get(COPY), int)]
    if not copied_turns:
        return False
    displayed_leases = member.leases.exclude(state__in=[Lease.State.AVOIDED, Lease.State.PASSED])
    was_met = Exists(displayed_leases.filter(item=OuterRef("pk"))) | Exists(
        member.answers.filter(item=OuterRef("pk"))
    )
    for other_item in item.dialogue.items.filter(was_met).exclude(pk=item.pk).select_related("round"):
        other_item.round.study = member.study
        if other_item.sheet().last_turn >= min(copied_turns):
            return True
    return False

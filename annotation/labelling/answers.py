"""What a member can do with an item that they have been given."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import F
from django.shortcuts import get_object_or_404

from annotation import sql
from annotation.errors import Refused
from annotation.labelling import holds, leases, queue
from annotation.labelling.sheet import Sheet
from annotation.models import Answer, Lease, Member, Revision
from annotation.scenes import cell_of


def lease_of(member: Member, pk: int) -> Lease:
    given = member.leases.exclude(state=Lease.State.PASSED)
    return get_object_or_404(given.select_related("item__dialogue", "item__round"), pk=pk)


@transaction.atomic(savepoint=False)
def submit(
    *,
    member: Member,
    lease_id: int,
    values: Mapping[str, object],
    token: str = "",
    seconds: float | None = None,
    version: int | None = None,
) -> Answer:
    """Stores a first answer or a revision. `version` is that of the codebook which the member had open."""
    queue.lock(member)
    lease, study = lease_of(member, lease_id), member.study
    version = min(max(version or study.codebook_version, lease.codebook_version), study.codebook_version)
    sheet = Sheet.of(lease, version)
    cleaned = sheet.clean(values, study.codebook)
    answer = Answer.objects.filter(member=member, item=lease.item).first()
    clean = lease.is_clean and not _has_seen_others(lease)

    if answer is None:
        slot_id = holds.keep(member, lease.item_id)
        tiebreak = slot_id is not None and holds.finish(member, slot_id, lease.item_id, lease.item.draw)
        answer = Answer.objects.create(
            member=member,
            item=lease.item,
            slot_id=slot_id,
            values=cleaned,
            clean_values=cleaned if clean and not tiebreak else {},
            codebook_version=version,
            seconds=seconds,
            token=token,
        )
        member.answered += slot_id is not None
    elif not _revise(answer, sheet, cleaned, token=token, version=version, clean=clean):
        return answer
    if lease.state != Lease.State.ANSWERED:
        Lease.objects.filter(pk=lease.pk).update(state=Lease.State.ANSWERED, draft=None, reason="")
    Member.objects.filter(pk=member.pk).update(answered=member.answered, changes=F("changes") + 1)
    return answer


def _revise(
    answer: Answer, sheet: Sheet, cleaned: dict[str, Any], *, token: str, version: int, clean: bool
) -> bool:
    """False for a submit that has been seen before."""
    asked = {field.question.id for field in sheet.fields}
    values = {key: v for key, v in answer.values.items() if cell_of(key).question not in asked} | cleaned
    if token and (token == answer.token or answer.revisions.filter(token=token).exists()):
        return False
    if values == answer.values and not token:
        return False
    Revision.objects.create(
        answer=answer, values=answer.values, codebook_version=answer.codebook_version, token=answer.token
    )
    if clean and answer.clean_values == answer.values:
        answer.clean_values = values
    answer.values, answer.token, answer.codebook_version = values, token, version
    answer.save(update_fields=["values", "clean_values", "token", "codebook_version"])
    return True


def _has_seen_others(lease: Lease) -> bool:
    query = "SELECT 1 FROM annotation_exposure WHERE member_id = %s AND dialogue_id = %s"
    return bool(sql.rows(query, [lease.member_id, lease.item.dialogue_id]))


@transaction.atomic(savepoint=False)
def skip(*, member: Member, lease_id: int, reason: str = "") -> None:
    queue.lock(member)
    lease = lease_of(member, lease_id)
    if lease.state == Lease.State.OPEN:
        leases.close(lease, Lease.State.SKIPPED, reason)


@transaction.atomic
def resume(*, member: Member, lease_id: int) -> Lease:
    """Takes a skipped item back."""
    queue.lock(member)
    lease = lease_of(member, lease_id)
    if lease.state == Lease.State.SKIPPED:
        if member.state != Member.State.ACTIVE or not lease.item.round.is_open:
            raise Refused("Labelling is paused, so this item cannot be taken back now.")
        if holds.keep(member, lease.item_id) is None:
            raise Refused("Others have taken this item since you skipped it.")
        holds.offer_again(member, [lease.item_id])
        lease.state = Lease.State.OPEN
        lease.save(update_fields=["state"])
    return lease


def save_draft(*, member: Member, lease_id: int, values: Mapping[str, object]) -> None:
    """A draft that arrives after its answer is dropped."""
    lease = lease_of(member, lease_id)
    member.leases.filter(pk=lease.pk).exclude(state=Lease.State.ANSWERED).update(draft=values)

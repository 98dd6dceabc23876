"""Decides what a member labels next."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import F

from annotation import sql
from annotation.labelling import holds, leases
from annotation.labelling.sheet import Sheet
from annotation.models import Lease, Member
from annotation.text import hash64

MOST_HELD = 6
# How many unsuitable items one request passes over before it lets the page ask again.
MOST_PASSED = 100
REFERENCE_ONE_IN = 4


@dataclass
class Serving:
    leases: list[Lease] = field(default_factory=list)
    # Leases that the page has and should drop: answered elsewhere, or gone to someone else.
    lost: list[int] = field(default_factory=list)
    # Why the member has nothing: "done", "held" (by others, for now), "searching" or "paused".
    state: str = "labelling"
    held: int = 0


def lock(member: Member) -> None:
    """One member's requests take turns, so two tabs cannot race each other."""
    member.state, member.served, member.answered = sql.rows(
        "SELECT state, served, answered FROM annotation_member WHERE id = %s FOR NO KEY UPDATE", [member.pk]
    )[0]


@transaction.atomic(savepoint=False)
def serve(
    *, member: Member, want: int = 1, holding: Sequence[int] = (), unsent: Sequence[int] = ()
) -> Serving:
    """Tops a page up to `want` items. It has those in `holding`, the first on screen, and has dealt with
    those in `unsent`."""
    lock(member)
    if member.state != Member.State.ACTIVE:
        return Serving(lost=list(holding), state="paused")
    rounds = list(member.study.rounds.filter(is_open=True).values_list("pk", flat=True))
    mine = dict(member.leases.filter(state=Lease.State.OPEN).values_list("item", "pk"))
    if showing := next((item for item, pk in mine.items() if holding and pk == holding[0]), None):
        holds.keep(member, showing)
    holds.release_expired(rounds)
    held = {mine[item]: item for item in holds.held_by(member, rounds) if item in mine}

    serving = Serving(lost=[pk for pk in holding if pk not in held])
    kept = len(holding) - len(serving.lost)
    for item in [item for pk, item in held.items() if pk not in holding and pk not in unsent][
        : max(want - kept, 0)
    ]:
        if not kept and not serving.leases:
            holds.keep(member, item)
        serving.leases.append(leases.grant(member, item, 0))
    room = min(want - kept - len(serving.leases), MOST_HELD - len(held))
    _add(member, rounds, serving, room, idle=not kept and not serving.leases)
    if not kept and not serving.leases and serving.state == "labelling":
        serving.held = holds.may_come_free(member, rounds)
        serving.state = "held" if serving.held else "done"
    return serving


def _add(member: Member, rounds: list[int], serving: Serving, room: int, *, idle: bool) -> None:
    added = passed = 0
    while added < room and (lease := _next(member, rounds, idle=idle and not added)):
        if Sheet.of(lease).fields:
            serving.leases.append(lease)
            member.served += 1
            added += 1
            continue
        leases.close(lease, Lease.State.PASSED)
        if (passed := passed + 1) == MOST_PASSED:
            serving.state = "searching"
            break
    if added:
        Member.objects.filter(pk=member.pk).update(served=F("served") + added)


def _next(member: Member, rounds: list[int], *, idle: bool) -> Lease | None:
    # One place in each run of four is for the reference sample. Which one is drawn, so it cannot be told.
    run, place = divmod(member.served, REFERENCE_ONE_IN)
    sampled = place == hash64(member.study.seed, member.pk, run) % REFERENCE_ONE_IN
    for round_id in rounds:
        if taken := holds.take_next(member, round_id, sampled=sampled, on_screen=idle):
            return leases.grant(member, *taken)
    for round_id in rounds if idle else []:
        if taken := holds.take_preloaded(member, round_id):
            return leases.grant(member, *taken)
    return None

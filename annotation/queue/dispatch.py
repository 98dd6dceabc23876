"""Decides what a member labels next."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction

from annotation.core.errors import Refused
from annotation.core.text import hash64
from annotation.db import prepared
from annotation.models import Item, Lease, Member, locks
from annotation.queue import checks, holds, leases, limits, topics

MOST_HELD = 6
# How many unsuitable items one request passes over before it lets the page ask again.
MOST_PASSED = 100
REFERENCE_ONE_IN = 4
UNFINISHED = [Lease.State.OPEN, Lease.State.RETURNED]
BARRED = {
    "paused": "Your labelling is paused. The study's owner can resume it.",
    "consent": "You have not agreed to the study's present notice, so you cannot label.",
}
IN_HAND = """
SELECT ARRAY(SELECT id FROM annotation_round WHERE study_id = %s AND is_open ORDER BY number DESC),
       ARRAY(SELECT ARRAY[item_id, id, (state = 'returned')::int] FROM annotation_lease
             WHERE member_id = %s AND state IN ('open', 'returned'))
"""


@dataclass
class Serving:
    leases: list[Lease] = field(default_factory=list)
    # Leases that the page has and should drop: answered elsewhere, or gone to someone else.
    lost: list[int] = field(default_factory=list)
    # Why the member has nothing: "done", "held" (by others, for now), "closed" (every round is paused), "untested"
    # (they declined most of the qualifying test), "marking", "searching", or as `stopped` says.
    state: str = "labelling"
    held: int = 0


class Barred(Refused):
    """The member may neither read items nor answer them, for the reason in `state`."""

    status = 403

    def __init__(self, state: str) -> None:
        super().__init__(BARRED[state])
        self.state = state


def barred(member: Member) -> str | None:
    if member.state != Member.State.ACTIVE:
        return "paused"
    return "consent" if member.consented_at is None else None


def refuse_if_barred(member: Member) -> None:
    if state := barred(member):
        raise Barred(state)


def stopped(member: Member) -> str | None:
    """Why the member gets no more items. Unless they are barred, they may still finish and revise their own."""
    reasons = {
        "unqualified": member.qualified is False and not member.reviews,
        "quota": limits.quota_left(member) == 0,
        "limit": limits.day_is_over(member),
    }
    return barred(member) or next((reason for reason, applies in reasons.items() if applies), None)


@transaction.atomic(savepoint=False)
def serve(
    *, member: Member, want: int = 1, holding: Sequence[int] = (), unsent: Sequence[int] = ()
) -> Serving:
    """Tops a page up to `want` items. It has those in `holding`, the first on screen, and has dealt with
    those in `unsent`."""
    locks.lock_member(member)
    if reason := stopped(member):
        # Answers that are still on their way keep their slots.
        if not member.leases.filter(pk__in=unsent, state=Lease.State.OPEN).exists():
            holds.release_all(member)
        return Serving(lost=list(holding), state=reason)
    [(rounds, unfinished)] = prepared.rows(IN_HAND, [member.study_id, member.pk])
    mine = {item: pk for item, pk, _ in unfinished}
    uses = (
        dict(checks.all_checks(member.study).filter(pk__in=mine).values_list("pk", "use"))
        if member.study.checks
        else {}
    )
    if showing := next((item for item, pk in mine.items() if holding and pk == holding[0]), None):
        holds.keep(member, showing)
    # A check, or an item that was sent back, needs no slot. It is held for as long as it is unfinished.
    returned = [item for item, _, is_returned in unfinished if is_returned]
    on_hand = [*returned, *holds.held_by(member, rounds), *sorted(uses, key=mine.__getitem__)]
    held = {mine[item]: item for item in on_hand if item in mine}

    serving = Serving(lost=[pk for pk in holding if pk not in held])
    kept = len(holding) - len(serving.lost)
    waiting = [item for pk, item in held.items() if pk not in holding and pk not in unsent]
    while waiting and kept + len(serving.leases) < want:
        if not kept and not serving.leases:
            holds.keep(member, waiting[0])
        _offer(serving, leases.grant(member, waiting.pop(0), 0))
    most = min(MOST_HELD, limits.quota_left(member) or MOST_HELD)
    room = min(want - kept - len(serving.leases), most - len(held))
    testing = Item.Use.QUALIFYING in uses.values() and member.qualified is None
    _Search(member, rounds, serving, set(held), testing).add(room, idle=not kept and not serving.leases)
    if not kept and not serving.leases and serving.state == "labelling":
        serving.held = holds.may_come_free(member, rounds)
        serving.state = "held" if serving.held else "done" if rounds else "closed"
    return serving


def _offer(serving: Serving, lease: Lease) -> bool:
    # In this order, so that an item with nothing to ask ends alike for everyone and gives no opt-out away.
    if not lease.sheet().fields:
        leases.close(lease, Lease.State.PASSED)
    elif topics.avoided(lease.member, lease.item.dialogue):
        leases.close(lease, Lease.State.AVOIDED)
    else:
        serving.leases.append(lease)
    return lease.state == Lease.State.OPEN


@dataclass
class _Search:
    member: Member
    rounds: list[int]
    serving: Serving
    held: set[int]
    # Whether a qualifying item is unanswered. Nothing else is served until the result is in.
    testing: bool

    def add(self, room: int, *, idle: bool) -> None:
        member, before, added, passed = self.member, self.member.served, 0, 0
        while added < room and (lease := self._next(idle=idle and not added)):
            # The queue can reach a gold item that the member already has.
            if lease.pk not in self.held and _offer(self.serving, lease):
                self.held.add(lease.pk)
                self.testing |= lease.item.use == Item.Use.QUALIFYING
                member.served += lease.item.use not in checks.BEFORE_LABELLING
                added += 1
            elif (passed := passed + 1) == MOST_PASSED:
                self.serving.state = "searching"
                break
        if member.served > before:
            prepared.rows(
                "UPDATE annotation_member SET served = %s WHERE id = %s", [member.served, member.pk]
            )

    def _next(self, *, idle: bool) -> Lease | None:
        member = self.member
        if item := checks.due_first(member):
            return leases.grant(member, item, 0)
        if self.testing:
            self.serving.state = "marking"
            return None
        if reason := stopped(member) if checks.mark_test(member) else "untested":
            self.serving.state = reason
            return None
        if self.rounds and (item := checks.due_gold(member)):
            return leases.grant(member, item, 0)
        # One place in each run of four is for the reference sample. Which one is drawn, so it cannot be told.
        run, place = divmod(member.served, REFERENCE_ONE_IN)
        sampled = place == hash64(member.study.seed, member.pk, run) % REFERENCE_ONE_IN
        for round_id in self.rounds:
            if taken := holds.take_next(member, round_id, sampled=sampled, on_screen=idle):
                return leases.grant(member, *taken)
        for round_id in self.rounds if idle else []:
            if taken := holds.take_preloaded(member, round_id):
                return leases.grant(member, *taken)
        return None

"""What a reviewer may see of a study's dialogues. Seeing another's answer is recorded."""

from typing import Any

from django.db.models import Prefetch
from django.shortcuts import get_object_or_404

from annotation.browsing import answer_tables, search
from annotation.labelling import exposure
from annotation.models import Answer, Decision, Dialogue, Item, Lease, Member, Note, Slot


def item_of(member: Member, pk: int) -> Item:
    item = get_object_or_404(
        Item.objects.select_related("dialogue", "round"), round__study=member.study, pk=pk
    )
    item.round.study = member.study
    return item


def find(member: Member, filters: search.Filters) -> list[search.SearchHit]:
    found = search.find(member.study, filters)
    # To be found by an answer is to give that answer away.
    if filters.labels or filters.split:
        shown = Item.objects.filter(pk__in=[each.place for each in found[: search.PAGE]])
        exposure.record(
            member,
            shown if filters.rater else shown.filter(answers__in=Answer.objects.exclude(member=member)),
        )
    if filters.measure:
        measured(member, [each.dialogue for each in found[: search.PAGE]])
    return found


def measured(member: Member, dialogue_ids: list[int]) -> None:
    """A measure can be made of people's answers, so to see it may be to see those."""
    others = Answer.objects.exclude(member=member)
    exposure.record(member, Item.objects.filter(dialogue__in=dialogue_ids, answers__in=others))


def cards(member: Member, shown: Dialogue, *, reveal: bool) -> list[dict[str, Any]]:
    """One for each of the dialogue's items."""
    parts = {
        "answers": Answer.objects.select_related("member").order_by("pk"),
        "notes": Note.objects.select_related("member"),
        "slots": Slot.objects.all(),
        "decisions": Decision.objects.filter(current=True, value__isnull=False),
        "leases": Lease.objects.filter(state=Lease.State.SKIPPED).select_related("member"),
    }
    # As plain lists, since a long dialogue has hundreds of items and a queryset for each is slow.
    items = shown.items.select_related("round").order_by("round__number")
    items = items.prefetch_related(*(Prefetch(name, own, f"its_{name}") for name, own in parts.items()))
    seen = set(member.exposures.filter(dialogue=shown).values_list("turn", flat=True))
    found = [_card(member, item, reveal=reveal or item.turn in seen) for item in items]
    exposure.record(member, [card["item"] for card in found if card["exposes"] and not card["hidden"]])
    return found


def _card(member: Member, item: Any, *, reveal: bool) -> dict[str, Any]:
    """Others' answers and candidates' sources stay hidden from someone who labels and may yet be given the item."""
    answers, slots = item.its_answers, item.its_slots
    others_answered = any(answer.member_id != member.pk for answer in answers)
    exposes = item.expected is not None or others_answered or bool(item.candidates)
    own = any(answer.member_id == member.pk for answer in answers)
    to_come = not own and any(slot.member_id in (None, member.pk) for slot in slots)
    hidden = exposes and to_come and member.served > 0 and not reveal and not item.use
    columns = [(answer.member.name, answer_tables.standing(answer), answer.values) for answer in answers]
    decided = {each.key: each.value for each in item.its_decisions}
    columns += [("Decision", "", decided)] if decided else []
    columns += [("Expected", "", item.expected)] if item.expected else []
    return {
        "item": item,
        "exposes": exposes,
        "hidden": hidden,
        "wanted": sum(slot.member_id is None or slot.expires_at is not None for slot in slots),
        "columns": [column[:2] for column in columns],
        "rows": []
        if hidden
        else answer_tables.rows(member.study.codebook, item, [column[2] for column in columns]),
    }

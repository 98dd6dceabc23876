"""What a reviewer may see of a study's dialogues. Seeing another's answer is recorded."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Prefetch
from django.shortcuts import get_object_or_404

from annotation.browsing import answer_tables, search
from annotation.labelling import exposure
from annotation.models import Answer, Decision, Dialogue, Item, Lease, Member, Note, Slot


class ColumnHeading(NamedTuple):
    # A member's name, "Decision" or "Expected".
    name: str
    # Why the answer is not among the headline figures, or "".
    caveat: str = ""


@dataclass
class Card:
    """One item on a dialogue's page."""

    item: Item
    # Whether it would show this member another's answer, an expected answer or a candidate's source.
    exposes: bool
    # Whether those are held back, in which case it has no rows.
    hidden: bool
    answer_count: int
    answers_to_come: int
    columns: list[ColumnHeading]
    rows: list[answer_tables.AnswerRow]
    skips: list[Lease]
    notes: list[Note]


def item_of(member: Member, pk: int) -> Item:
    item = get_object_or_404(
        Item.objects.select_related("dialogue", "round"), round__study=member.study, pk=pk
    )
    item.round.study = member.study
    return item


def find(member: Member, filters: search.Filters) -> list[search.SearchHit]:
    """Searches, and records what the first page of hits gives away to this member."""
    hits = search.find(member.study, filters)
    page = hits[: search.PAGE_SIZE]
    # An item that is found by an answer gives that answer away.
    if filters.labels or filters.split:
        items = Item.objects.filter(pk__in=[hit.place for hit in page])
        if not filters.rater:
            items = items.filter(answers__in=Answer.objects.exclude(member=member))
        exposure.record(member, items)
    if filters.measure:
        record_measures_seen(member, [hit.dialogue for hit in page])
    return hits


def record_measures_seen(member: Member, dialogue_ids: list[int]) -> None:
    """Records that the member saw these dialogues' measures, which can be computed from others' answers."""
    others_answers = Answer.objects.exclude(member=member)
    exposure.record(member, Item.objects.filter(dialogue__in=dialogue_ids, answers__in=others_answers))


def cards(member: Member, dialogue: Dialogue, *, reveal: bool) -> list[Card]:
    """Returns a card for each of the dialogue's items, and records what they show this member."""
    related = {
        "answers": Answer.objects.select_related("member").order_by("pk"),
        "notes": Note.objects.select_related("member"),
        "slots": Slot.objects.all(),
        "decisions": Decision.objects.filter(current=True, value__isnull=False),
        "leases": Lease.objects.filter(state=Lease.State.SKIPPED).select_related("member"),
    }
    items = dialogue.items.select_related("round").order_by("round__number")
    # Fetched as plain lists, since a long dialogue has hundreds of items and a queryset for each is slow.
    items = items.prefetch_related(
        *(Prefetch(name, rows, f"fetched_{name}") for name, rows in related.items())
    )
    exposed_turns = set(member.exposures.filter(dialogue=dialogue).values_list("turn", flat=True))
    item_cards = [_card(member, item, reveal=reveal or item.turn in exposed_turns) for item in items]
    exposure.record(member, [card.item for card in item_cards if card.exposes and not card.hidden])
    return item_cards


def _card(member: Member, item: Item, *, reveal: bool) -> Card:
    """Others' answers and candidates' sources stay hidden from someone who labels and may yet be given the item."""
    fetched = vars(item)
    answers: list[Answer] = fetched["fetched_answers"]
    slots: list[Slot] = fetched["fetched_slots"]
    decisions: list[Decision] = fetched["fetched_decisions"]

    others_answered = any(answer.member_id != member.pk for answer in answers)
    exposes = item.expected is not None or others_answered or bool(item.candidates)
    has_answered = any(answer.member_id == member.pk for answer in answers)
    may_be_given = not has_answered and any(slot.member_id in (None, member.pk) for slot in slots)
    hidden = exposes and may_be_given and member.served > 0 and not reveal and not item.use

    headings = [ColumnHeading(answer.member.name, answer_tables.caveat(answer)) for answer in answers]
    values_by_column = [answer.values for answer in answers]
    if decisions:
        headings.append(ColumnHeading("Decision"))
        values_by_column.append({decision.key: decision.value for decision in decisions})
    if item.expected:
        headings.append(ColumnHeading("Expected"))
        values_by_column.append(item.expected)
    return Card(
        item=item,
        exposes=exposes,
        hidden=hidden,
        answer_count=len(answers),
        answers_to_come=sum(slot.member_id is None or slot.expires_at is not None for slot in slots),
        columns=headings,
        rows=[] if hidden else answer_tables.rows(member.study.codebook, item, values_by_column),
        skips=fetched["fetched_leases"],
        notes=fetched["fetched_notes"],
    )

from typing import Any

from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api import StudyView
from annotation.browsing import expected, search, tables
from annotation.browsing.forms import FilterForm
from annotation.labelling import exposure, notes, screen
from annotation.labelling.sheet import Sheet
from annotation.models import Answer, Item, Lease, Member
from annotation.pages import page
from annotation.scenes import side
from annotation.studies.access import Action, study_page


def item_of(member: Member, pk: int) -> Item:
    item = get_object_or_404(
        Item.objects.select_related("dialogue", "round"), round__study=member.study, pk=pk
    )
    item.round.study = member.study
    return item


def address(member: Member, item: Item) -> str:
    return f"{reverse('dialogue', args=[member.study.slug, item.dialogue_id])}#item-{item.pk}"


@study_page(Action.REVIEW)
def browse(request: HttpRequest, member: Member) -> HttpResponse:
    form, found = FilterForm(request.GET, member.study), []
    if form.is_valid():
        found = search.find(member.study, filters := form.filters())
        # To be found by an answer is to give that answer away.
        if filters.labels or filters.split:
            shown = [each.place for each in found[: search.PAGE]]
            exposure.record(
                member, Item.objects.filter(pk__in=shown, answers__in=Answer.objects.exclude(member=member))
            )
    return page(
        request,
        member,
        "browsing/browse.html",
        form=form,
        values=sorted({value for values in form.meta.values() for value in values}),
        found=found[: search.PAGE],
        after=found[search.PAGE - 1].place if len(found) > search.PAGE else None,
    )


@study_page(Action.REVIEW)
def dialogue(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    shown = get_object_or_404(member.study.dialogues, pk=pk)
    skips = Prefetch(
        "leases", Lease.objects.filter(state=Lease.State.SKIPPED).select_related("member"), "skips"
    )
    items = shown.items.select_related("round").order_by("round__number")
    items = items.prefetch_related(
        Prefetch("answers", Answer.objects.select_related("member").order_by("pk"))
    )
    items = items.prefetch_related("notes__member", "slots", "decisions", skips)
    seen = set(member.exposures.filter(dialogue=shown).values_list("turn", flat=True))
    cards = [_card(member, item, reveal=request.method == "POST" or item.turn in seen) for item in items]
    exposure.record(member, [card["item"] for card in cards if card["exposes"] and not card["hidden"]])
    if request.method == "POST":
        return redirect("dialogue", member.study.slug, pk)
    turns = [
        turn | {"side": side(turn["role"]), "cards": [c for c in cards if c["item"].turn == index]}
        for index, turn in enumerate(shown.turns)
    ]
    for index, candidate in enumerate(shown.candidates):
        turns[candidate["after"]].setdefault("candidates", []).append(
            candidate | {"letter": chr(ord("A") + index)}
        )
    whole = [card for card in cards if card["item"].turn is None]
    hidden = any(card["hidden"] for card in cards)
    return page(
        request, member, "browsing/dialogue.html", dialogue=shown, turns=turns, cards=whole, hidden=hidden
    )


def _card(member: Member, item: Item, *, reveal: bool) -> dict[str, Any]:
    """Others' answers stay hidden from someone who labels and may yet be given the item."""
    answers, slots = list(item.answers.all()), list(item.slots.all())
    exposes = item.expected is not None or any(answer.member_id != member.pk for answer in answers)
    own = any(answer.member_id == member.pk for answer in answers)
    to_come = not own and any(slot.member_id in (None, member.pk) for slot in slots)
    hidden = exposes and to_come and member.served > 0 and not reveal and not item.use
    columns = [(answer.member.name, tables.standing(answer), answer.values) for answer in answers]
    decided = {
        each.key: each.value for each in item.decisions.all() if each.current and each.value is not None
    }
    columns += [("Decision", "", decided)] if decided else []
    columns += [("Expected", "", item.expected)] if item.expected else []
    return {
        "item": item,
        "exposes": exposes,
        "hidden": hidden,
        "wanted": sum(slot.member_id is None or slot.expires_at is not None for slot in slots),
        "columns": [column[:2] for column in columns],
        "rows": [] if hidden else tables.rows(member.study.codebook, item, [column[2] for column in columns]),
    }


@study_page(Action.REVIEW)
@require_POST
def close_note(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    closable = member.study.notes.all() if member.manages else member.study.notes.exclude(kind="risk")
    notes.close(note=(note := get_object_or_404(closable, pk=pk)))
    return redirect(address(member, note.item))


@study_page(Action.MANAGE)
def check(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    item = item_of(member, pk)
    sheet, own = Sheet.plain(item), item.answers.filter(member=member).first()
    setup = screen.of_member(member) | {
        "item": screen.of_sheet(sheet, item.dialogue.meta) | {"id": item.pk},
        "values": sheet.shown(item.expected or (own.values if own else {})),
        "back": address(member, item),
    }
    return page(request, member, "browsing/check.html", setup=setup, item=item, uses=Item.Use.choices)


class Check(serializers.Serializer[Any]):
    use = serializers.ChoiceField(Item.Use.values, allow_blank=True)
    values = serializers.DictField(default=dict)
    feedback = serializers.CharField(max_length=notes.LONGEST, allow_blank=True, default="")


class CheckView(StudyView):
    action = Action.MANAGE

    def put(self, request: Request, slug: str, pk: int) -> Response:
        item, given = item_of(self.member, pk), self.read(Check)
        raw = given.pop("values")
        values = Sheet.plain(item).clean(raw, self.member.study.codebook, partial=True)
        expected.set_use(item=item, expected=values, **given)
        return Response(status=204)

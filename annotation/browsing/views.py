from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, study_page
from annotation.browsing import measure_lines, search, visibility
from annotation.browsing.forms import FilterForm
from annotation.erasure import removal
from annotation.labelling import notes, screen
from annotation.models import Item, Member
from annotation.schema.scenes import letter, side
from annotation.web.pages import page, refusals


def address(member: Member, item: Item) -> str:
    return f"{reverse('dialogue', args=[member.study.slug, item.dialogue_id])}#item-{item.pk}"


@study_page(Action.REVIEW)
def browse(request: HttpRequest, member: Member) -> HttpResponse:
    form, found = FilterForm(request.GET, member.study), []
    if form.is_valid():
        found = visibility.find(member, form.filters())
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
    cards = visibility.cards(member, shown, reveal=request.method == "POST")
    if request.method == "POST":
        return redirect("dialogue", member.study.slug, pk)
    turns = [
        turn | {"side": side(turn["role"]), "cards": [c for c in cards if c["item"].turn == index]}
        for index, turn in enumerate(shown.turns)
    ]
    for index, candidate in enumerate(shown.candidates):
        turns[candidate["after"]].setdefault("candidates", []).append(candidate | {"letter": letter(index)})
    whole = [card for card in cards if card["item"].turn is None]
    hidden = any(card["hidden"] for card in cards)
    # A measure can be made of people's answers.
    measured = [] if hidden else list(shown.measurements.select_related("measure").order_by("measure"))
    columns, worst = measure_lines.columns(measured, len(turns)), measure_lines.worst_steps(measured)
    for index, turn in enumerate(turns):
        turn |= {"lines": [column.rows[index] for column in columns], "worst": worst.get(index)}
    context = {"cards": whole, "hidden": hidden, "measured": measured, "columns": columns, "worst": worst}
    return page(request, member, "browsing/dialogue.html", dialogue=shown, turns=turns, **context)


@study_page(Action.REVIEW)
@require_POST
def close_note(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    notes.close(note=(note := get_object_or_404(notes.closable(member), pk=pk)))
    return redirect(address(member, note.item))


@study_page(Action.MANAGE)
@require_POST
def erase(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    key = get_object_or_404(member.study.dialogues, pk=pk).key
    if "sure" not in request.POST:
        return redirect("dialogue", member.study.slug, pk)
    with refusals(request):
        notice = removal.erase(study=member.study, key=key, actor=member.name)
        return page(
            request,
            member,
            "browsing/erased.html",
            paragraphs=removal.paragraphs(notice),
            next_duplicate=member.study.dialogues.filter(key__in=notice["duplicates"][:1]).first(),
        )
    return redirect("browse", member.study.slug)


@study_page(Action.MANAGE)
def check(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    item = visibility.item_of(member, pk)
    own_answer = item.answers.filter(member=member).first()
    earlier = item.expected or (own_answer.values if own_answer else {})
    sheet = item.sheet([earlier])
    setup = screen.of_member(member) | {
        "item": screen.of_sheet(sheet, item.dialogue.meta) | {"id": item.pk},
        "values": sheet.shown(earlier),
        "back": address(member, item),
    }
    return page(request, member, "browsing/check.html", setup=setup, item=item, uses=Item.Use.choices)

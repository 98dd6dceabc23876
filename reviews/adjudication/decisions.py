"""What a reviewer can do with one item."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction

from annotation.browsing import expected
from annotation.codebooks import editing
from annotation.errors import Refused
from annotation.kinds import kind_of
from annotation.labelling import answers, exposure, notes, queue, ties
from annotation.labelling.sheet import Sheet
from annotation.models import Decision, Item, Member, Note
from annotation.studies import setup
from annotation.text import hash64

LONGEST_EXAMPLE = 600


class Outdated(Refused):
    status = 409


def state(item: Item) -> str:
    """Changes whenever the item's decisions or answers do."""
    current = item.decisions.filter(current=True).order_by("pk").values_list("pk", flat=True)
    return str(
        hash64(*current, *item.answers.exclude(slot=None).order_by("pk").values_list("values", flat=True))
    )


@transaction.atomic
def decide(
    *, member: Member, item: Item, seen: str, values: Mapping[str, object], ambiguous: Collection[str] = ()
) -> None:
    """Settles the whole item. `seen` is its state when the reviewer opened it."""
    queue.lock(member)
    ties.lock(item.pk)
    if seen != state(item):
        raise Outdated(
            "Someone has decided this item, or changed an answer, since you opened it. Look again."
        )
    sheet = Sheet.plain(item)
    cleaned = sheet.clean(
        {k: v for k, v in values.items() if k not in ambiguous}, sheet.codebook, partial=True
    )
    votes = Counter(
        key for given in item.answers.exclude(slot=None).values_list("values", flat=True) for key in given
    )
    current = {each.key: each for each in item.decisions.filter(current=True)}
    shown, new = sheet.shown(cleaned), []
    for question, cell, when in sheet.fields:
        key = sheet.stored_key(cell)
        # What hangs on an ambiguous answer is as unsettled as it is.
        unsettled = cell.key in ambiguous or (when is not None and when[0] in ambiguous)
        applies = when is None or bool({*when[1]} & {*_labels(shown.get(when[0]))})
        if (
            kind_of(question).level
            and votes[key]
            and applies
            and not (key in cleaned or unsettled or question.optional)
        ):
            raise Refused(f"{question.name} needs a decision, or to be marked as ambiguous.")
        fields = {"value": cleaned.get(key), "ambiguous": unsettled, "votes": votes[key]}
        was = current.get(key)
        if (key in cleaned or was or (votes[key] and kind_of(question).level)) and not (
            was and fields.items() <= vars(was).items()
        ):
            new.append(
                Decision(
                    study=member.study,
                    item=item,
                    question=question.id,
                    key=key,
                    member=member,
                    rule=Decision.Rule.REVIEWER,
                    **fields,
                )
            )
    item.decisions.filter(current=True, key__in=[each.key for each in new]).update(current=False)
    Decision.objects.bulk_create(new)
    setup.note_change(member.pk)


def _labels(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@transaction.atomic
def send_back(*, member: Member, item: Item, message: str, to_new: bool) -> str:
    """To those who answered, or for one more opinion. Says what was done."""
    if to_new:
        if item.use or item.slots.filter(tiebreak=True).exists():
            raise Refused("This item is a check, or has already been given to one more person.")
        ties.ask_again([item.pk])
        done = "It goes to one more person."
    elif count := answers.send_back(item=item, message=message):
        done = f"It goes back to {count} of those who answered."
    else:
        raise Refused("No one who answered this item can sign in to look again. Ask one more person instead.")
    notes.add(member=member, item=item, kind=Note.Kind.DISCUSSION, text=f"{done} {message}".strip())
    setup.note_change(member.pk)
    return done


def _decided(item: Item) -> dict[str, Any]:
    return dict(item.decisions.filter(current=True, value__isnull=False).values_list("key", "value"))


def make_gold(*, item: Item) -> str:
    if item.use == Item.Use.EXAMPLE:
        raise Refused("This item is quoted in the codebook, so it cannot be a hidden check.")
    expected.set_use(item=item, use=Item.Use.GOLD, expected=_decided(item))
    return "Decided, and now a gold check."


@transaction.atomic
def make_example(*, item: Item, key: str) -> str:
    """Quotes the text in question under the options decided for one cell. The item is not handed out again."""
    study, sheet, decided = item.round.study, Sheet.plain(item), _decided(item)
    field = next((field for field in sheet.fields if field.cell.key == key), None)
    value = sheet.shown(decided).get(key)
    if field is None or field.question.kind not in ("choice", "multi") or not value:
        raise Refused("An example needs a decided option of a choice or multi question. Move to one first.")
    scene, cell = sheet.scene, field.cell
    turn = next(turn for turn in (cell.turn, scene.turn, -1) if turn is not None)
    text = " ".join(
        (scene.turns[turn] if cell.candidate is None else scene.candidates[cell.candidate])["text"].split()
    )
    quote = text if len(text) <= LONGEST_EXAMPLE else f"{text[:LONGEST_EXAMPLE]}…"
    expected.set_use(item=item, use=Item.Use.EXAMPLE, expected=decided)
    spec = study.codebook.model_dump(mode="json")
    options = next(question for question in spec["questions"] if question["id"] == cell.question)["options"]
    for option in options:
        if option["id"] in _labels(value) and quote not in option["examples"]:
            option["examples"].append(quote)
    for each in study.members.filter(leases__item=item):
        exposure.record(each, [item])
    editing.revise(study=study, data=spec, version=study.codebook_version)
    return f"Decided, and quoted as an example of {kind_of(field.question).describe(field.question, value, scene)}."

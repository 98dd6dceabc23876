"""All that a reviewer is shown of one item."""

from collections.abc import Iterator
from typing import Any

from annotation.browsing import answer_tables
from annotation.core.text import draw
from annotation.labelling import exposure, screen
from annotation.models import Decision, Item, Member, Note
from annotation.queue import leases
from annotation.schema.cells import cell_of
from annotation.schema.kinds import kind_of
from annotation.schema.sheet import Sheet
from reviews.adjudication import actions, claims


def case_data(member: Member, item: Item, *, names: bool) -> dict[str, Any]:
    """Without `names`, people are numbered afresh for each item, so that a number gives no one away."""
    study = member.study
    # Read first, so that any change while the rest is being read makes a decision on it outdated.
    state = actions.state(item)
    sheet = actions.sheet_of(item)
    exposure.record(member, [item])
    answers = sorted(
        item.answers.exclude(slot=None).select_related("member"), key=lambda a: draw(item.pk, a.member_id)
    )
    masks = (
        {} if names else {answer.member_id: f"Person {number}" for number, answer in enumerate(answers, 1)}
    )
    votes: list[dict[str, Any]] = [
        {"name": masks.get(a.member_id, a.member.name), "values": sheet.shown(a.values)} for a in answers
    ]
    history = list(item.decisions.select_related("member").order_by("pk"))
    current = {each.key: each for each in history if each.current}

    values = sheet.shown({key: each.value for key, each in current.items() if each.value is not None})
    for question, cell, _ in sheet.fields:
        kind, given = (
            kind_of(question),
            [vote["values"][cell.key] for vote in votes if cell.key in vote["values"]],
        )
        if (
            kind.level
            and given
            and sheet.stored_key(cell) not in current
            and all(each == given[0] for each in given)
        ):
            values[cell.key] = given[0]
    suggests = study.assists and not item.dialogue.reference
    return {
        "id": item.pk,
        "dialogue": item.dialogue_id,
        "reference": item.dialogue.reference,
        "seen": state,
        "version": study.codebook_version,
        "notice": " ".join(_notices(member, item, history)),
        **screen.of_sheet(sheet, item.dialogue.meta),
        "suggestion": screen.of_suggestion(sheet, leases.suggestion_for(item) if suggests else None),
        "votes": votes,
        "values": values,
        "ambiguous": [
            f.cell.key for f in sheet.fields if (d := current.get(sheet.stored_key(f.cell))) and d.ambiguous
        ],
        "log": [
            entry
            for _, entry in sorted(
                [*(_decision(sheet, item, each) for each in history), *_notes(item, masks, names)],
                key=lambda each: each[0],
            )
        ],
    }


def _notices(member: Member, item: Item, history: list[Decision]) -> Iterator[str]:
    """What a reviewer should know before deciding."""
    current = [decision for decision in history if decision.current]
    reviewed = {decision.key for decision in history if decision.rule == Decision.Rule.REVIEWER}
    if reviewed - {decision.key for decision in current}:
        yield "The answers have changed since this was decided, so it needs deciding again."
    elif current and not claims.is_undecided(item):
        yield f"Already decided, by {_decider(member, current[-1])}. Deciding differently replaces that."
    if others := claims.others_on(member, item):
        yield f"{others} has this item open too."


def _decider(member: Member, decision: Decision) -> str:
    if decision.rule in (Decision.Rule.UNANIMOUS, Decision.Rule.MAJORITY):
        return f"accepting {decision.rule} answers"
    if decision.member is None:
        return "an imported file"
    return "you" if decision.member == member else decision.member.name


def _decision(sheet: Sheet, item: Item, decision: Decision) -> tuple[Any, dict[str, str]]:
    question = sheet.codebook.by_id[decision.question]
    if decision.value is None:
        said = "truly ambiguous" if decision.ambiguous else "does not apply"
    else:
        said = kind_of(question).describe(question, decision.value, item.scene)
    how = "" if decision.rule == Decision.Rule.REVIEWER else f" ({decision.rule})"
    text = (
        f"{answer_tables.cell_name(sheet.codebook, cell_of(decision.key))}: "
        f"{said}{how}{'' if decision.current else ', since changed'}"
    )
    return decision.created_at, {"name": decision.member.name if decision.member else "A file", "text": text}


def _notes(item: Item, masks: dict[int, str], names: bool) -> list[tuple[Any, dict[str, str]]]:
    def name(note: Note) -> str:
        return (
            note.member.name
            if names or note.kind == Note.Kind.DISCUSSION
            else masks.get(note.member_id, "Someone")
        )

    return [
        (note.created_at, {"name": name(note), "text": note.text or note.get_kind_display()})
        for note in item.notes.select_related("member")
    ]

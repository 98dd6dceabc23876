"""Everything that an annotator's browser is told. What is not listed here does not reach it."""

from typing import Any

from django.urls import reverse

from annotation.core.formatting import markdown
from annotation.models import Answer, Item, Lease, Member
from annotation.queue import checks
from annotation.schema.codebook import Codebook, Option
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import side
from annotation.schema.sheet import Field, Sheet


def of_member(member: Member) -> dict[str, Any]:
    study = member.study
    return {
        "api": reverse("api-queue", args=[study.slug]).removesuffix("queue"),
        # Names this member's unsent work in the browser. Ids alone would repeat in a new data folder.
        "store": f"{study.created_at.timestamp()}:{member.pk}",
        "user": member.user_id,
        "codebook": of_codebook(study.codebook, study.codebook_version),
        "break_minutes": study.break_minutes,
    }


def of_codebook(codebook: Codebook, version: int) -> dict[str, Any]:
    return {
        "version": version,
        "guidelines": markdown(codebook.guidelines),
        "questions": {
            question.id: {
                **question.model_dump(
                    mode="json", include={"name", "kind", "help", "optional", "scale", "anchors"}
                ),
                "prompt": question.prompt or question.name.replace("_", " ").capitalize(),
                "options": [_option(option) for option in question.offered],
                # A draft may still hold an option that has since been merged into another.
                "merged": {o.id: o.merged_into for o in question.options if o.merged_into is not None},
            }
            for question in codebook.in_use
        },
    }


def _option(option: Option) -> dict[str, Any]:
    return option.model_dump(exclude={"retired", "merged_into", "counts_as"})


def of_sheet(sheet: Sheet, meta: dict[str, Any]) -> dict[str, Any]:
    scene = sheet.scene
    turns = scene.turns[: sheet.last_turn + 1]
    return {
        "turns": [{"role": t["role"], "side": side(t["role"]), "text": t["text"]} for t in turns],
        "focus": scene.turn,
        "candidates": [candidate["text"] for candidate in scene.candidates.values()],
        "meta": {name: meta[name] for name in sheet.codebook.show if name in meta},
        "fields": [_field(sheet, field) for field in sheet.fields],
    }


def _field(sheet: Sheet, field: Field) -> dict[str, Any]:
    shown = {"key": field.cell.key, **field.cell._asdict(), "when": field.when}
    if kind_of(field.question).marks_text:
        shown["turns"] = sheet.scene.turns_for(field.question)
    if retired := sheet.retired_options(field):
        shown["retired"] = [_option(option) for option in retired]
    return shown


def of_suggestion(sheet: Sheet, suggestion: dict[str, Any] | None) -> dict[str, Any]:
    """A model that was trained before an option was retired may still guess it. That guess is left out."""
    said = suggestion or {}
    shown = sheet.shown({key: each["value"] for key, each in said.items()})
    return {
        cell.key: {"value": value, "confidence": said[sheet.stored_key(cell)]["confidence"]}
        for question, cell, _ in sheet.fields
        if cell.key in shown
        and (value := kind_of(question).without_retired(question, shown[cell.key])) is not None
    }


def of_lease(lease: Lease, answer: Answer | None = None) -> dict[str, Any]:
    sheet = lease.sheet(answer)
    is_answered = answer is not None and lease.state != Lease.State.RETURNED
    draft = None if is_answered else lease.draft
    return {
        "id": lease.pk,
        "state": Lease.State.ANSWERED if is_answered else lease.state,
        "version": lease.member.study.codebook_version,
        "revision": answer.revision if answer else "",
        "message": lease.reason if lease.state == Lease.State.RETURNED else "",
        # A gold check looks like any other item.
        "use": lease.item.use if lease.item.use in checks.BEFORE_LABELLING else "",
        "feedback": _feedback(lease.item, sheet, answer) if lease.item.use == Item.Use.PRACTICE else None,
        **of_sheet(sheet, lease.item.dialogue.meta),
        "suggestion": of_suggestion(sheet, None if lease.withheld else lease.suggestion),
        "values": draft or (sheet.shown(answer.values) if answer else {}),
    }


def _feedback(item: Item, sheet: Sheet, answer: Answer | None) -> dict[str, Any] | None:
    """Only once the member has answered."""
    if answer is None or item.expected is None:
        return None
    expected = sheet.shown(checks.scorable(sheet, item.expected))
    right = checks.matches(sheet, item.expected, answer.values)
    cells = {
        cell.key: {"value": expected[cell.key], "right": right[key]}
        for _, cell, _ in sheet.fields
        if (key := sheet.stored_key(cell)) in right
    }
    return {"cells": cells, "text": item.feedback}

"""Everything that an annotator's browser is told. What is not listed here does not reach it."""

from typing import Any

from django.urls import reverse

from annotation.codebooks.spec import Codebook
from annotation.filters import markdown
from annotation.kinds import kind_of
from annotation.labelling import checks
from annotation.labelling.sheet import Sheet
from annotation.models import Item, Lease, Member
from annotation.scenes import side


def of_member(member: Member) -> dict[str, Any]:
    study = member.study
    return {
        "api": reverse("api-queue", args=[study.slug]).removesuffix("queue"),
        # Names this member's unsent work in the browser. Ids alone would repeat in a new data folder.
        "store": f"{study.created_at.timestamp()}:{member.pk}",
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
                "options": [
                    option.model_dump(exclude={"retired", "merged_into", "counts_as"})
                    for option in question.offered
                ],
            }
            for question in codebook.in_use
        },
    }


def of_sheet(sheet: Sheet, meta: dict[str, Any]) -> dict[str, Any]:
    scene = sheet.scene
    # Turns after the one in question, or after the candidates, could give an answer or a source away.
    last = len(scene.turns) - 1 if scene.turn is None else scene.turn
    if scene.candidates:
        last = scene.candidates[0]["after"]
        last = max([last, *(field.cell.turn or 0 for field in sheet.fields)])
    return {
        "turns": [
            {"role": t["role"], "side": side(t["role"]), "text": t["text"]} for t in scene.turns[: last + 1]
        ],
        "focus": scene.turn,
        "candidates": [candidate["text"] for candidate in scene.candidates.values()],
        "meta": {name: meta[name] for name in sheet.codebook.show if name in meta},
        "fields": [
            {"key": cell.key, **cell._asdict(), "when": when}
            | ({"turns": scene.turns_for(question)} if kind_of(question).level == "tokens" else {})
            for question, cell, when in sheet.fields
        ],
    }


def of_suggestion(sheet: Sheet, suggestion: dict[str, Any] | None) -> dict[str, Any]:
    said = suggestion or {}
    shown = sheet.shown({key: each["value"] for key, each in said.items()})
    return {
        cell.key: {"value": shown[cell.key], "confidence": said[sheet.stored_key(cell)]["confidence"]}
        for _, cell, _ in sheet.fields
        if cell.key in shown
    }


def of_lease(lease: Lease, values: dict[str, Any] | None = None) -> dict[str, Any]:
    sheet = Sheet.of(lease)
    return {
        "id": lease.pk,
        "state": lease.state,
        "message": lease.reason if lease.state == Lease.State.RETURNED else "",
        # A gold check looks like any other item.
        "use": lease.item.use if lease.item.use in checks.BEFORE_LABELLING else "",
        "feedback": _feedback(lease.item, sheet, values) if lease.item.use == Item.Use.PRACTICE else None,
        **of_sheet(sheet, lease.item.dialogue.meta),
        "suggestion": of_suggestion(sheet, None if lease.withheld else lease.suggestion),
        "values": sheet.shown(values) if values is not None else lease.draft or {},
    }


def _feedback(item: Item, sheet: Sheet, values: dict[str, Any] | None) -> dict[str, Any] | None:
    """Only once the member has answered."""
    if values is None or item.expected is None:
        return None
    expected, right = sheet.shown(item.expected), checks.matches(sheet.codebook, item.expected, values)
    cells = {
        cell.key: {"value": expected[cell.key], "right": right[key]}
        for _, cell, _ in sheet.fields
        if (key := sheet.stored_key(cell)) in right
    }
    return {"cells": cells, "text": item.feedback}

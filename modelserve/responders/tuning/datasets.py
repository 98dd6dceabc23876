"""The replies and pairs that recipes learn from. All are of working dialogues, unless they are asked for as a test."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from annotation.core.errors import Refused
from annotation.core.text import draw, folded
from annotation.models import Study
from annotation.schema.cells import Cell, cell_of
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Turn, side
from modelserve.text import passages, posts
from reviews.exports import pairs as exported
from reviews.exports.dialogues import Export
from reviews.votes import ballots

HELD_OUT_PAIRS = 300


class Example(NamedTuple):
    key: str
    turns: list[Turn]
    reply: str
    # In a pair, the worse reply.
    rejected: str = ""


def replies(study: Study, params: Mapping[str, Any]) -> list[Example]:
    """Those that match the filter, in a seeded random order."""
    ids = posts.choose(study, params["dialogues"] | {"size": None}, reference=False)[0]
    if params["labels"]:
        keys = dict(study.dialogues.filter(pk__in=ids).values_list("pk", "key"))
        wanted = _labelled(study, params)
        found = [
            (keys[case.dialogue], case.scene.turns[:before], own)
            for case in passages.cases(list(wanted))
            if case.dialogue in keys
            for key in wanted[case.item]
            for before, own in [passages.subject(case.scene, cell_of(key))]
            if before and side(own.get("role", "supporter")) == "supporter"
        ]
    else:
        found = [(p.key, p.turns, own) for p in posts.read(ids) for own in p.candidates or [{"text": p.own}]]
    source = folded(params["source"])
    distinct = {
        (key, len(turns), own["text"]): Example(key, turns, own["text"])
        for key, turns, own in found
        if own["text"].strip() and source in ("", folded(own.get("source", "")))
    }
    if not distinct:
        raise Refused("No reply of a working dialogue matches that filter.")
    return _sampled(list(distinct.values()), params)


def _labelled(study: Study, params: Mapping[str, Any]) -> dict[int, list[str]]:
    """By item, the cells that have one of the labels chosen for each question: by a rater, a decision or a majority."""
    if params["rater"]:
        raters = list(study.raters.filter(name=params["rater"]))
        loaded = [ballots.of_raters(study, raters, round) for round in study.rounds.all()]
    else:
        loaded = [
            {
                pk: ballots.with_decisions(study, each)[0]
                for pk, each in ballots.load(study, clean=False).items()
            }
        ]
    matches = []
    for question, labels in params["labels"].items():
        own = set()
        for given in (each[int(question)] for each in loaded if len(each[int(question)])):
            columns = np.array([label in labels for label in kind_of(given.question).labels(given.question)])
            first, unit = given.units
            kept = first[2 * np.bincount(unit, given.marks[given.label] @ columns) > np.bincount(unit)]
            own |= {
                (item, cell_of(given.keys[cell])[1:])
                for item, cell in zip(given.item[kept].tolist(), given.cell[kept], strict=True)
            }
        matches.append(own)
    found: dict[int, list[str]] = {}
    for item, place in sorted(set.intersection(*matches), key=str):
        found.setdefault(item, []).append(Cell(0, *place).key)
    return found


def pairs(study: Study, params: Mapping[str, Any], *, reference: bool = False) -> list[Example]:
    export = Export(study, **{name: params[name] for name in ("question", "rater", "weights")})
    found = [
        Example(dialogue["id"], dialogue["turns"][: chosen["after"] + 1], chosen["text"], rejected["text"])
        for dialogue, *places in exported.preference_pairs(export, reference=reference)
        for chosen, rejected in [map(dialogue["candidates"].__getitem__, places)]
    ]
    if not (found or reference):
        raise Refused("No working dialogue has a reply that is preferred to another.")
    return _sampled(found, {"size": HELD_OUT_PAIRS, "seed": 0} if reference else params)


def _sampled(found: list[Example], params: Mapping[str, Any]) -> list[Example]:
    return sorted(found, key=lambda each: draw(params["seed"], each.key, each.reply, each.rejected))[
        : params["size"]
    ]

"""Chosen and rejected replies, from people or from a judge."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import orjson

from annotation.core.errors import Refused, quoted
from annotation.imports.readers.native import SHOWN
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import side
from reviews.exports import dialogues, long_tables, training
from reviews.exports.dialogues import Export
from reviews.exports.long_tables import Dialogue, Row
from reviews.votes import candidate_scores


class Rule(NamedTuple):
    """One preference question, or else the weights of ratings."""

    question: Question | None
    weights: dict[str, float]


def rule_of(export: Export) -> Rule:
    study, codebook = export.study, export.study.codebook
    asked = [codebook.named(export.question)] if export.question else codebook.questions
    if export.rater:
        judged = set(study.raters.filter(name__iexact=export.rater).values_list("question", flat=True))
        if not judged:
            raise Refused(f"The study has no rater called {quoted(export.rater)}.")
        asked = [question for question in asked if question.id in judged]
    found = [question for question in asked if kind_of(question).compares_candidates]
    if len(found) == 1 and not export.weights:
        return Rule(found[0], {})
    if (export.weights or not (found or export.question)) and (
        weights := candidate_scores.weights(codebook, export.weights)
    ):
        return Rule(None, weights)
    names = ", ".join(
        question.name for question in codebook.questions if kind_of(question).compares_candidates
    )
    raise Refused(
        f"Pairs come from one preference question, or from weights on ratings. The codebook has: {names or 'none'}."
    )


def preference_pairs(export: Export, *, reference: bool = False) -> Iterator[tuple[Dialogue, int, int]]:
    """Each with the places of its chosen and its rejected candidate. Those of reference dialogues are only for
    tests of a model."""
    rule, main = rule_of(export), export.study.rounds.get(number=1).name
    for dialogue in (each for each in dialogues.native_dialogues(export) if each["reference"] == reference):
        rows = _values(dialogue, export.rater, averaged=rule.question is None)
        found = (
            _preferred(dialogue, rows, rule.question, main) if rule.question else _ranked(rows, rule.weights)
        )
        for chosen, rejected in dict.fromkeys(found):
            if dialogue["candidates"][chosen]["text"] != dialogue["candidates"][rejected]["text"]:
                yield dialogue, chosen, rejected


def _values(dialogue: Dialogue, rater: str, *, averaged: bool) -> list[Row]:
    """A rater's value, or the decision, or else people's majority or their mean."""
    if rater:
        return [each for each in dialogue.get("suggestions", []) if each["rater"].lower() == rater.lower()]
    votes, rows = long_tables.votes(dialogue), list(training.settled(dialogue))
    for row in rows:
        given = [
            each["value"] for each in votes.get(long_tables.place_of(row), []) if type(each["value"]) is int
        ]
        row["value"] = (
            row["decision"] if row["decided"] else fmean(given) if averaged and given else row["majority"]
        )
    return [row for row in rows if row["value"] is not None]


def _preferred(
    dialogue: Dialogue, rows: list[Row], question: Question, main: str
) -> Iterator[tuple[int, int]]:
    """The preferred reply against each other one that was on the screen."""
    candidates = dialogue["candidates"]
    for row in rows:
        if row["question"] == question.name and isinstance(best := row["value"], int):
            shown = dialogue.get(SHOWN, {}).get(row.get("round") or main, range(len(candidates)))
            yield from (
                (best, other) for other in shown if candidates[other]["after"] == candidates[best]["after"]
            )


def _ranked(rows: list[Row], weights: dict[str, float]) -> Iterator[tuple[int, int]]:
    """The best against the worst, unless they tie."""
    ratings = defaultdict[tuple[Any, ...], dict[int, dict[str, float]]](lambda: defaultdict(dict))
    for row in rows:
        if row.get("candidate") is not None:
            ratings[row.get("round"), row.get("turn")][row["candidate"]][row["question"]] = row["value"]
    for own in ratings.values():
        if len({*(totals := candidate_scores.totals(own, weights)).values()}) > 1:
            yield max(totals, key=totals.__getitem__), min(totals, key=totals.__getitem__)


def write(export: Export) -> Iterator[bytes]:
    """As TRL loads them."""
    for dialogue, *places in preference_pairs(export):
        chosen, rejected = (dialogue["candidates"][place] for place in places)
        pair = {
            "prompt": [
                {
                    "role": "assistant" if side(turn["role"]) == "supporter" else "user",
                    "content": turn["text"],
                }
                for turn in dialogue["turns"][: chosen["after"] + 1]
            ],
            "chosen": [{"role": "assistant", "content": chosen["text"]}],
            "rejected": [{"role": "assistant", "content": rejected["text"]}],
            "dialogue_id": dialogue["id"],
            "split": dialogue["split"],
            "labelled_by": export.rater or "people",
        }
        yield orjson.dumps(pair, option=orjson.OPT_APPEND_NEWLINE)

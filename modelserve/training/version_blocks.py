"""One version: its scores beside people's, against another version, and how sure it is of unlabelled items."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from annotation.core.formatting import figure
from annotation.db import sql
from annotation.models import Item, Rater
from annotation.schema.kinds import kind_of
from modelserve.classifiers import scoring
from modelserve.classifiers.scoring import VotesWithPredictions
from reviews.figures import blocks, charts
from reviews.figures.blocks import Block
from reviews.figures.charts import Point
from reviews.votes import strata
from reviews.votes.scope import Scope

RECORDED = ("recipe", "models", "encoder", "epochs", "rate", "context", "seed", "confidence", "snapshot")
MOST_STRATA = 20
SAMPLED = 5_000
UNLABELLED = """
SELECT i.dialogue_id, (said.value ->> 'confidence')::float FROM annotation_item i,
LATERAL (SELECT "values" FROM annotation_suggestion WHERE item_id = i.id AND rater_id = %s OFFSET 0) s,
jsonb_each(s."values") said
WHERE i.round_id = ANY(%s) AND i.draw < %s AND said.value ? 'confidence'
  AND NOT EXISTS (SELECT FROM annotation_answer WHERE item_id = i.id OFFSET 0)
"""


def scores(rater: Rater, found: dict[str, Any]) -> Iterator[Block]:
    question = rater.study.codebook.by_id[rater.question]
    people = found.get("people") or {"f1": {}}
    rows = [("Macro-F1", found.get("macro_f1"), people.get("macro_f1"))]
    rows += [
        (name, found.get("f1", {}).get(str(label)), people["f1"].get(str(label)))
        for label, name in kind_of(question).labels(question).items()
    ]
    yield blocks.table(
        "F1 on today's reference sample",
        ["", "This version", "One annotator against another"],
        [
            [name, *(blocks.estimate(each) if each else "not available" for each in both)]
            for name, *both in rows
            if both[0]
        ],
    )
    if found.get("strata"):
        yield blocks.table(
            "Macro-F1 by stratum",
            ["", "This version"],
            [[name, blocks.estimate(f1)] for name, f1 in found["strata"]],
        )


def record(rater: Rater) -> Block:
    given = [
        (name.capitalize(), rater.settings[name]) for name in RECORDED if rater.settings.get(name, "") != ""
    ]
    given += [
        (name, rater.scores[key])
        for name, key in [("People's labels", "n_train"), ("A machine's labels", "n_weak")]
        if key in rater.scores
    ]
    if "macro_f1" in rater.scores:
        given.append(("Macro-F1 on the reference sample as it was then", figure(rater.scores["macro_f1"])))
    rows = [[name, ", ".join(value) if isinstance(value, list) else str(value)] for name, value in given]
    return blocks.table("How it was made", ["", "Setting"], rows, folded=True)


def compared(rater: Rater, other: Rater) -> dict[str, Any]:
    """On the labelled reference items that both have scored."""
    truth = scoring.reference(Scope(rater.study), rater.question)[1]
    marked = VotesWithPredictions.of(truth, *(scoring.stored(each, truth.item) for each in (other, rater)))
    gain, exact = scoring.compare(marked)
    return {"macro_f1_gain": asdict(gain), "accuracy_gain": asdict(exact.effect), "mcnemar_p": exact.p}


def comparison(rater: Rater, other: Rater) -> Block:
    found = compared(rater, other)
    rows = [
        ["Macro-F1, by a paired bootstrap", blocks.estimate(found["macro_f1_gain"], ".3f"), ""],
        [
            "Answers exactly right, by McNemar's test",
            blocks.estimate(found["accuracy_gain"], ".1%"),
            blocks.p_value(found["mcnemar_p"]),
        ],
    ]
    note = (
        "On the reference items that both have scored. "
        "Picking the winner by these figures makes its score look better than it is."
    )
    return blocks.table(
        f"Version {rater.version} minus version {other.version}", ["", "Difference", "p"], rows, note
    )


def confidence(rater: Rater, by: str, least: float) -> Iterator[Block]:
    rounds = list(rater.study.rounds.values_list("pk", flat=True))
    share = min(SAMPLED / max(Item.objects.filter(round__in=rounds).count(), 1), 1)
    if not (rows := sql.rows(UNLABELLED, [rater.pk, rounds, share])):
        return
    dialogue, sure = np.array(rows).T
    split = strata.Splitter(rater.study, {}).of_ids(by, dialogue.astype(np.int64))
    parts = [(name, sure[split.code == code]) for code, name in enumerate(split.names[:MOST_STRATA])]
    title = "Confidence on items that no one has answered: median and quartiles"
    dots = [(name, Point(0, *np.quantile(own, [0.5, 0.25, 0.75]).tolist())) for name, own in parts]
    yield blocks.chart(title, charts.dots(title, dots, ".0%", (0, 1)))
    table = [
        [name, blocks.count(len(own)), blocks.count(int((own > least).sum())), f"{(own > least).mean():.0%}"]
        for name, own in parts
    ]
    yield blocks.table(
        "A machine's labels",
        ["", "Labelled", f"Above {least:.0%}", "Share"],
        table,
        f"Counted on a random {share:.1%} of the items." * (share < 1),
    )

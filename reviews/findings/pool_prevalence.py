"""Prevalence over the whole pool: people's reference labels, sharpened by a model's predictions."""

from collections.abc import Iterator

import numpy as np

from annotation.db import sql
from annotation.models import Rater
from annotation.schema.kinds import kind_of
from reviews.figures import blocks
from reviews.figures.blocks import Block
from reviews.findings.sample import Sample
from reviews.statistics import prevalence, rates
from reviews.trust import page as trust

PREDICTED = """
SELECT i.id, said.key, i.dialogue_id, d.reference::int,
       ARRAY(SELECT coalesce((said.value -> 'probabilities' ->> label)::float, (said.value -> 'value' @>
           label::jsonb)::int)
             FROM unnest(%(labels)s::text[]) label)
FROM annotation_item i JOIN annotation_dialogue d ON d.id = i.dialogue_id
JOIN annotation_suggestion s ON s.item_id = i.id AND s.rater_id = %(rater)s, jsonb_each(s."values") said
WHERE i.round_id = %(round)s
"""


def estimates(sample: Sample) -> Iterator[Block]:
    scope, given = sample.scope, sample.given
    question, round = given.question, scope.chosen_round
    outcomes = [outcome for outcome in sample.outcomes if outcome.label is not None]
    rater = scope.study.raters.filter(question=question.id, live=True).first()
    # A model predicts a dependent question everywhere, and people answer it only where it applies.
    if (
        not rater
        or not outcomes
        or not scope.clean
        or question.when
        or (question.optional and not kind_of(question).many)
    ):
        return
    if rater.settings.get("partly_seen"):
        yield blocks.text(
            f"Prevalence over the whole pool needs a cross-fitted model, which {rater.label} is not.", "quiet"
        )
        return
    if round.items.exclude(suggestions__rater=rater).exists():
        yield blocks.text(
            f"Prevalence over the whole pool appears once the model of {question.name} has scored every item.",
            "quiet",
        )
        return
    rows = sql.rows(
        PREDICTED, {"rater": rater.pk, "round": round.pk, "labels": [str(o.label) for o in outcomes]}
    )
    place = {(item, key): number for number, (item, key, *_) in enumerate(rows)}
    units = zip(given.item[sample.first].tolist(), given.cell[sample.first], strict=True)
    row = np.array([place.get((item, given.keys[cell]), -1) for item, cell in units], dtype=np.int64)
    labelled = (given.reference[sample.first] == 1) & (row >= 0)
    dialogue, reference = np.array([each[2:4] for each in rows], dtype=np.int64).reshape(-1, 2).T
    if not labelled.any() or reference.all():
        return
    predicted, row, working = np.array([each[4] for each in rows]), row[labelled], reference == 0
    table = []
    for outcome, column in zip(outcomes, predicted.T, strict=True):
        share = outcome.share[labelled]
        helped = prevalence.prediction_powered(
            share, column[row], dialogue[row], column[working], dialogue[working]
        )
        alone = (sample.rate(outcome), rates.rate(share, dialogue[row]))
        table.append(
            [outcome.name, *(blocks.estimate(each, ".1%", sample.link(outcome)) for each in (*alone, helped))]
        )
    header = ["", "People only: all clean answers", "People only: the reference sample", "PPI++"]
    yield blocks.table(
        f"Prevalence of {question.name} over the whole pool", header, table, _note(rater, int(working.sum()))
    )
    if not rater.type.is_trained:
        yield trust.caveat(scope, rater, "The PPI++ column leans")


def _note(rater: Rater, pool: int) -> str:
    if not rater.type.is_trained:
        return (
            f"PPI++ takes the verdicts of {rater.label} on {pool:,} working items, "
            "and corrects them by its errors on the reference sample."
        )
    return (
        f"PPI++ takes version {rater.version}'s probabilities for all {pool:,} working items, "
        "cross-fitted where it trained "
        "on them, and corrects them by its errors on the reference sample."
    )

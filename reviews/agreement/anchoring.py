"""How far a pre-label pulls answers towards itself, from the slots on which it was withheld at random."""

from collections.abc import Iterator

import numpy as np

from annotation.core.formatting import interval, point
from annotation.db import sql
from reviews.figures import blocks
from reviews.figures.blocks import Block, Row
from reviews.statistics import contrasts, rates
from reviews.votes.scope import Scope

# For each pre-labelled cell: its question, whether the pre-label was shown, its dialogue, and whether the answer
# is the same as the pre-label.
MATCHES = """
SELECT substring(prelabel.key, '^\\d+')::int, (NOT l.withheld)::int, i.dialogue_id,
       (a."values" -> prelabel.key = prelabel.value -> 'value')::int
FROM annotation_lease l
JOIN annotation_item i ON i.id = l.item_id
JOIN annotation_answer a ON a.member_id = l.member_id AND a.item_id = l.item_id,
jsonb_each(l.suggestion) prelabel
WHERE i.round_id = %s AND l.suggestion IS NOT NULL AND a.slot_id IS NOT NULL AND a."values" ? prelabel.key
"""


def effect(scope: Scope) -> Iterator[Block]:
    table = np.array(sql.rows(MATCHES, [scope.chosen_round.pk]), dtype=np.int64).reshape(-1, 4)
    yield blocks.heading("Anchoring")
    rows: list[Row] = []
    sentences = []
    for question_id in np.unique(table[:, 0]).tolist():
        name = scope.study.codebook.by_id[question_id].name
        _, was_shown, dialogue, matches = table[table[:, 0] == question_id].T
        contrast = contrasts.independent(matches.astype(np.float64), was_shown, dialogue)
        match_rates = [rates.rate(matches[was_shown == side], dialogue[was_shown == side]) for side in (1, 0)]
        rows.append(
            [
                name,
                *(blocks.estimate(estimate, ".0%") for estimate in (*match_rates, contrast.effect)),
                blocks.p_value(contrast.p),
            ]
        )
        if (contrast.effect.low or 0) > 0:
            sentences.append(
                f"Seeing the pre-label on {name} raises the share who give it by "
                f"{point(contrast.effect, '.0%')} ({interval(contrast.effect, '.0%')})."
            )
    if not rows:
        yield blocks.text(
            "No one has answered with a pre-label in this round, so there is no anchoring to measure."
        )
        return
    yield blocks.text(
        " ".join(sentences) or "So far, no pull of the pre-labels stands out from noise.", "lead"
    )
    header = ["", "Same as the model, when shown", "When withheld", "Difference", "p"]
    yield blocks.table(
        "Anchoring", header, rows, "On assisted slots, of which a random tenth withholds the pre-label."
    )

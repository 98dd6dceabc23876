"""Has a rater score the pool, and orders the queue by what the live raters said."""

import time
from itertools import islice

import numpy as np
import orjson

from annotation import raters, sql
from annotation.jobs.runner import Run
from annotation.kinds import kind_of
from annotation.models import Rater, Round, Study
from modelserve import strategies, versions
from modelserve.features import Features

CHUNK = 1_000
# Enough to last until the next retraining. Rewriting the whole queue would cost more and change nothing.
HEAD = 1_000

UNSCORED = """
SELECT i.id FROM annotation_item i JOIN annotation_round r ON r.id = i.round_id
WHERE r.study_id = %s
  AND NOT EXISTS (SELECT FROM annotation_suggestion s WHERE s.item_id = i.id AND s.rater_id = %s)
ORDER BY i.draw
"""
UNSTARTED = """
SELECT s.item_id, s."values"::text FROM annotation_suggestion s
WHERE s.rater_id = %s AND s.item_id IN (
    SELECT item_id FROM annotation_slot
    WHERE round_id = %s AND member_id IS NULL AND NOT sampled AND priority >= -1 AND priority < 1)
ORDER BY s.item_id
"""


def fill(run: Run, rater: Rater, *, seconds: float) -> bool:
    """Scores items in the queue's random order for about this long, and says whether that was all of them."""
    study, deadline = rater.study, time.monotonic() + seconds
    question = study.codebook.by_id[rater.question]
    waiting = [item for (item,) in sql.rows(UNSCORED, [study.pk, rater.pk])]
    model = versions.reopen(rater)
    for start in range(0, len(waiting), CHUNK):
        if start and time.monotonic() > deadline:
            return False
        run.report(
            f"Pre-labelling {question.name}: {start:,} of {len(waiting):,} items", start / len(waiting)
        )
        chunk = waiting[start : start + CHUNK]
        said = versions.suggest(model, question, rater.settings["labels"], chunk, Features(study))
        raters.suggest(rater=rater, suggestions=said)
    return True


def rank(study: Study) -> None:
    live = [r for r in study.raters.filter(live=True) if not study.codebook.by_id[r.question].retired]
    if live and study.assists:
        sql.rows("ANALYZE (SKIP_LOCKED) annotation_suggestion (rater_id, item_id)")
        heads = {
            round: list(islice(strategies.alternate(_order(rater, round) for rater in live), HEAD))
            for round in study.rounds.filter(is_open=True)
        }
        raters.assist(study=study, heads=heads)


def _order(rater: Rater, round: Round) -> list[int]:
    labels, items, rows = [str(label) for label in rater.settings["labels"]], [], []
    for item, values in sql.rows(UNSTARTED, [rater.pk, round.pk]):
        for said in orjson.loads(values).values():
            items.append(item)
            rows.append([said["probabilities"].get(label, 0) for label in labels])
    if not rows:
        return []
    many = kind_of(round.study.codebook.by_id[rater.question]).many
    order = strategies.default(np.array(rows), np.array(rater.settings["rates"]), many=many)
    return list(islice(dict.fromkeys(items[row] for row in order), HEAD))

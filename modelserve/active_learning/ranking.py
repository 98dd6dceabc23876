"""Orders the head of the queue by what the live raters said."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import orjson
from django.conf import settings

from annotation.db import sql
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.models import Rater, Round, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.learning import strategies
from modelserve.learning.calibration import boosted
from modelserve.learning.strategies import Array, Pool
from modelserve.text import passages
from modelserve.text.features import Features

# Enough to last until the next retraining. Rewriting the whole queue would cost more and change nothing.
HEAD = 1_000
MOST_RANKED = 50_000

UNSTARTED = """
SELECT s.item_id, s."values"::text FROM annotation_suggestion s
WHERE s.rater_id = %(rater)s AND s.item_id = ANY(%(items)s::bigint[]) AND EXISTS (
    SELECT FROM annotation_slot
    WHERE item_id = s.item_id AND round_id = %(round)s AND member_id IS NULL AND NOT sampled AND priority >= -1
        AND priority < 1 OFFSET 0)
ORDER BY s.item_id
"""
SCORED = (
    "SELECT item_id FROM annotation_suggestion WHERE rater_id = %s ORDER BY hashint8(item_id + %s) LIMIT %s"
)
WAITING = """
SELECT item_id FROM annotation_slot
WHERE round_id = %s AND NOT sampled AND member_id IS NULL AND priority >= %s AND priority < %s
ORDER BY priority LIMIT %s
"""


def waiting(round: Round, start: float, end: float, count: int) -> list[int]:
    """The first working items in this range of the queue. annotation.queue.slots says what the ranges mean."""
    return list(
        dict.fromkeys(item for (item,) in sql.rows(WAITING, [round.pk, start, end, count * round.overlap]))
    )


def rank(study: Study, item_ids: Sequence[int] | None = None) -> None:
    """Among these items, or the head and a random sample of those that have been scored. Questions take turns
    to pick."""
    live = [r for r in study.raters.filter(live=True) if not study.codebook.by_id[r.question].retired]
    if live and study.assists:
        heads = {
            round: list(islice(strategies.alternate(_order(rater, round, item_ids) for rater in live), HEAD))
            for round in study.rounds.filter(is_open=True)
        }
        raters.assist(study=study, heads=heads)


@runner.job("rank", queue="models", title="Ordering the queue")
def rerank(run: Run[Any]) -> Any:
    rank(run.job.study)
    return {"message": "The queue follows the live raters."}


def _order(rater: Rater, round: Round, item_ids: Sequence[int] | None) -> list[int]:
    study = round.study
    question = study.codebook.by_id[rater.question]
    labels, many = list(kind_of(question).labels(question)), kind_of(question).many
    if item_ids is None:
        scored = [item for (item,) in sql.rows(SCORED, [rater.pk, rater.pk, MOST_RANKED])]
        item_ids = waiting(round, -1, 0, HEAD) + scored
    params = {"rater": rater.pk, "round": round.pk, "items": sql.as_array(item_ids)}
    cells = [
        (item, key, said)
        for item, text in sql.rows(UNSTARTED, params)
        for key, said in orjson.loads(text).items()
    ]
    if not cells or not labels:
        return []
    own = rater.settings.get("labels", [])
    probabilities = np.array([raters.probabilities(question, said) for *_, said in cells])
    boosts, counts = (
        dict(zip(own, each, strict=False))
        for each in (rater.settings.get("calibration", {}).get("boost", []), rater.settings.get("counts", []))
    )
    leaning = boosted(probabilities, [boosts.get(label, 1) for label in labels], many=many)
    total = rater.scores.get("n_train", 0)
    pool = Pool(
        leaning,
        many,
        np.array([counts.get(label, 0) for label in labels]),
        lambda rows: vectors(study, question, [cells[row][:2] for row in rows]),
        wanted=min(max(total // 20, 25), 200),
        seed=rater.version,
    )
    order = strategies.STRATEGIES[study.learning.get("strategy", "default")](pool)
    return list(islice(dict.fromkeys(cells[row][0] for row in order), HEAD))


def vectors(study: Study, question: Question, cells: Sequence[tuple[int, str]]) -> Array:
    texts = {
        (u.item, u.key): u.passage.text for u in passages.units(question, sorted({item for item, _ in cells}))
    }
    return strategies.unit_vectors(Features(study).of(settings.ENCODER, [texts[cell] for cell in cells]))

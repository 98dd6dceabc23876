"""Orders the head of the queue by what the live raters said."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import orjson
from django.conf import settings

from annotation.db import sql
from annotation.jobs import runner
from annotation.jobs.runner import JobResult, NoParams, Run
from annotation.labels import raters
from annotation.models import Job, Rater, Round, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.classifiers.params import learning_of
from modelserve.classifiers.stored import scores_of, settings_of
from modelserve.learning import strategies
from modelserve.learning.calibration import apply_boost
from modelserve.learning.strategies import Array, Pool
from modelserve.text import passages
from modelserve.text.features import Features

# How many items are ranked. It is enough to last until the next retraining, and rewriting the whole queue
# would cost more and change nothing.
HEAD = 1_000
# The most scored items that one ranking chooses among.
MAX_CANDIDATES = 50_000

UNSTARTED_SUGGESTIONS = """
SELECT s.item_id, s."values"::text FROM annotation_suggestion s
WHERE s.rater_id = %(rater)s AND s.item_id = ANY(%(items)s::bigint[]) AND EXISTS (
    SELECT FROM annotation_slot
    WHERE item_id = s.item_id AND round_id = %(round)s AND member_id IS NULL AND NOT sampled AND priority >= -1
        AND priority < 1 OFFSET 0)
ORDER BY s.item_id
"""
SAMPLE_OF_SCORED = (
    "SELECT item_id FROM annotation_suggestion WHERE rater_id = %s ORDER BY hashint8(item_id + %s) LIMIT %s"
)
WAITING_ITEMS = """
SELECT item_id FROM annotation_slot
WHERE round_id = %s AND NOT sampled AND member_id IS NULL AND priority >= %s AND priority < %s
ORDER BY priority LIMIT %s
"""


def waiting(round: Round, start: float, end: float, count: int) -> list[int]:
    """Returns the first working items in this range of priorities. annotation.queue.slots explains the ranges."""
    return list(
        dict.fromkeys(
            item for (item,) in sql.rows(WAITING_ITEMS, [round.pk, start, end, count * round.overlap])
        )
    )


def rank(study: Study, item_ids: Sequence[int] | None = None) -> None:
    """Puts the most useful of these items at the head of each open round's queue. Questions take turns to pick.

    Without `item_ids`, it chooses among the present head and a random sample of the items that have been scored.
    """
    live = [
        rater for rater in study.raters.filter(live=True) if not study.codebook.by_id[rater.question].retired
    ]
    if live and study.assists:
        heads = {
            round: list(islice(strategies.alternate(_order(rater, round, item_ids) for rater in live), HEAD))
            for round in study.rounds.filter(is_open=True)
        }
        raters.assist(study=study, heads=heads)


@runner.job("rank", queue="models", title="Ordering the queue")
def rerank(run: Run[NoParams]) -> JobResult:
    rank(run.job.study)
    return {"message": "The queue follows the live raters."}


def start(study: Study) -> Job:
    return rerank.start(study=study, params={})


def _order(rater: Rater, round: Round, item_ids: Sequence[int] | None) -> list[int]:
    study = round.study
    question = study.codebook.by_id[rater.question]
    kind = kind_of(question)
    labels = list(kind.labels(question))
    if item_ids is None:
        scored = [item for (item,) in sql.rows(SAMPLE_OF_SCORED, [rater.pk, rater.pk, MAX_CANDIDATES])]
        item_ids = waiting(round, -1, 0, HEAD) + scored
    params = {"rater": rater.pk, "round": round.pk, "items": sql.as_array(item_ids)}
    cells = [
        (item, key, cell)
        for item, cells_json in sql.rows(UNSTARTED_SUGGESTIONS, params)
        for key, cell in orjson.loads(cells_json).items()
    ]
    if not cells or not labels:
        return []
    probabilities = np.array([raters.probabilities(question, cell) for *_, cell in cells])
    boost_by_label, count_by_label = _boosts_and_counts(rater)
    pool = Pool(
        probabilities=apply_boost(
            probabilities, [boost_by_label.get(label, 1) for label in labels], many=kind.many
        ),
        many=kind.many,
        counts=np.array([count_by_label.get(label, 0) for label in labels]),
        vectors=lambda rows: _vectors(study, question, [cells[row][:2] for row in rows]),
        # About as many as will be labelled before the next retraining.
        batch_size=min(max(scores_of(rater).get("n_train", 0) // 20, 25), 200),
        seed=rater.version,
    )
    order = strategies.STRATEGIES[learning_of(study).get("strategy", "default")](pool)
    return list(islice(dict.fromkeys(cells[row][0] for row in order), HEAD))


def _boosts_and_counts(rater: Rater) -> tuple[dict[int | None, float], dict[int | None, float]]:
    """Returns a classifier's boost and number of training examples, by label id. A judge has neither."""
    learnt = settings_of(rater)
    labels = learnt.get("labels", [])
    boosts = learnt["calibration"]["boost"] if "calibration" in learnt else []
    return dict(zip(labels, boosts, strict=False)), dict(zip(labels, learnt.get("counts", []), strict=False))


def _vectors(study: Study, question: Question, cells: Sequence[tuple[int, str]]) -> Array:
    units = passages.units(question, sorted({item for item, _ in cells}))
    text_by_cell = {(unit.item, unit.key): unit.passage.text for unit in units}
    return strategies.unit_vectors(
        Features(study).of(settings.ENCODER, [text_by_cell[cell] for cell in cells])
    )

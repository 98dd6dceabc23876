"""The answers that a model, which never saw them, finds hardest to believe (Northcutt, Jiang and Chuang 2021)."""

import numpy as np
import orjson

from annotation.db import sql
from annotation.models import Study
from annotation.schema import suggestions
from annotation.schema.kinds import kind_of
from reviews.statistics.arrays import Bools
from reviews.votes.ballots import Ballots

# How much likelier the model must find another answer.
MIN_DOUBT = 0.2
SUGGESTIONS = """
SELECT s.item_id, s."values"::text FROM unnest(%s::bigint[]) item,
LATERAL (SELECT * FROM annotation_suggestion WHERE item_id = item AND rater_id = %s OFFSET 0) s
"""


def doubts(study: Study, votes: Ballots, undecided: Bools) -> list[tuple[int, float]]:
    """The item and the doubt of each undecided unit that the live rater doubts.

    Reference items are left out: mending only those of their labels that a model dislikes would flatter it.
    """
    rater = study.raters.filter(question=votes.question.id, live=True).first()
    if rater is None or not len(votes):
        return []
    kind = kind_of(votes.question)
    labels = list(map(str, kind.labels(votes.question)))
    first_votes = votes.units[0]
    units = np.flatnonzero(undecided & (votes.reference[first_votes] == 0))
    items = votes.item[first_votes[units]].tolist()
    cells = votes.cell[first_votes[units]].tolist()
    suggestions_by_item = {
        item: suggestions.unleaked(orjson.loads(text))
        for item, text in sql.rows(SUGGESTIONS, [sql.as_array(sorted(set(items))), rater.pk])
    }
    doubted = []
    for item, cell, shares in zip(items, cells, votes.shares[units].tolist(), strict=True):
        suggestion = suggestions_by_item.get(item, {}).get(votes.keys[cell])
        if suggestion and "probabilities" in suggestion:
            probabilities = [suggestion["probabilities"].get(label, 0) for label in labels]
            doubt = _doubt(probabilities, shares, many=kind.many)
            if doubt >= MIN_DOUBT:
                doubted.append((item, doubt))
    return doubted


def _doubt(probabilities: list[float], shares: list[float], *, many: bool) -> float:
    """How much likelier the model finds another answer than the one with the most votes."""
    pairs = zip(probabilities, shares, strict=True)
    if many:
        return max((2 * probability - 1) * (1 - 2 * share) for probability, share in pairs)
    top_share = max(shares)
    return max(probabilities) - max(probability for probability, share in pairs if share == top_share)

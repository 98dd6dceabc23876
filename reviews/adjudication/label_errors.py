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
LEAST = 0.2
SAID = """SELECT s.item_id, s."values"::text FROM unnest(%s::bigint[]) item, LATERAL (
              SELECT * FROM annotation_suggestion WHERE item_id = item AND rater_id = %s OFFSET 0) s"""


def doubt_by_item(study: Study, given: Ballots, undecided: Bools) -> list[tuple[int, float]]:
    """(item, doubt) for working items. Mending only those reference labels that a model dislikes would flatter it."""
    rater, kind = study.raters.filter(question=given.question.id, live=True).first(), kind_of(given.question)
    if rater is None or not len(given):
        return []
    first, labels = given.units[0], list(map(str, kind.labels(given.question)))
    rows = np.flatnonzero(undecided & (given.reference[first] == 0))
    items = given.item[first[rows]].tolist()
    said = {
        item: suggestions.unleaked(orjson.loads(text))
        for item, text in sql.rows(SAID, [sql.as_array(sorted(set(items))), rater.pk])
    }
    found = []
    for item, cell, shares in zip(
        items, given.cell[first[rows]].tolist(), given.shares[rows].tolist(), strict=True
    ):
        own = said.get(item, {}).get(given.keys[cell])
        if own and "probabilities" in own:
            pairs = [
                (own["probabilities"].get(label, 0), share)
                for label, share in zip(labels, shares, strict=True)
            ]
            if kind.many:
                doubt = max((2 * p - 1) * (1 - 2 * share) for p, share in pairs)
            else:
                doubt = max(p for p, _ in pairs) - max(p for p, share in pairs if share == max(shares))
            found.append((item, doubt))
    return [each for each in found if each[1] >= LEAST]

"""Which items people disagree on, and how badly."""

from collections import Counter
from typing import Any

import numpy as np

from annotation import sql
from annotation.kinds import kind_of
from annotation.models import Study
from reviews import ballots
from reviews.adjudication import doubts
from reviews.ballots import Ballots
from reviews.scope import Scope
from reviews.statistics.arrays import Bools, Floats

QUEUED = 1_000
WAITING = """
SELECT item_id FROM annotation_slot WHERE round_id = %(round)s AND tiebreak
    AND (member_id IS NULL OR expires_at IS NOT NULL)
UNION SELECT item_id FROM annotation_lease WHERE member_id = ANY(%(members)s) AND state = 'returned'
"""


def spread(given: Ballots) -> Floats:
    """For each unit, the mean distance between two of its votes. Those within the kind's tolerance count as 0."""
    kind, design, size = kind_of(given.question), given.votes.design, max(len(given.values), 1)
    couples = design.couples
    pairs, inverse = np.unique(
        given.label[couples.first] * size + given.label[couples.second], return_inverse=True
    )
    apart = np.array(
        [
            kind.distance(given.question, given.values[p // size], given.values[p % size])
            for p in pairs.tolist()
        ]
    )
    total = np.bincount(
        design.unit[couples.first], np.where(apart > kind.tolerance, apart, 0)[inverse], len(design.size)
    )
    return total / np.maximum(design.size * (design.size - 1) / 2, 1)


def votes_when_decided(study: Study, given: Ballots) -> Floats:
    """For each unit, how many votes it had when it was decided. 0 if it is not decided."""
    query = (
        "SELECT item_id, key, greatest(votes, "
        "1) FROM annotation_decision WHERE study_id = %s AND question = %s AND current"
    )
    found = {(item, key): votes for item, key, votes in sql.rows(query, [study.pk, given.question.id])}
    first = given.units[0]
    if not found:
        return np.zeros(len(first))
    units = zip(given.item[first].tolist(), given.cell[first].tolist(), strict=True)
    return np.array([found.get((item, given.keys[cell]), 0) for item, cell in units])


def summary(scope: Scope) -> dict[str, Any]:
    """The queue, worst first, and each question's standing. Every counted answer is in view, clean or not."""
    loaded = ballots.load(scope.study, clean=False, round=scope.chosen_round)
    wanted = [scope.study.codebook.named(scope.question)] if scope.question else scope.study.codebook.in_use
    badness: Counter[int] = Counter()
    doubted: dict[int, float] = {}
    questions = []
    for given in (loaded[question.id] for question in wanted if kind_of(question).level):
        apart, decided = spread(given), votes_when_decided(scope.study, given)
        disputed: Bools = (apart > 0) & (decided < given.votes.design.size)
        for item, amount in zip(
            given.item[given.units[0]][disputed].tolist(), apart[disputed].tolist(), strict=True
        ):
            badness[item] += amount
        for item, amount in doubts.of(scope.study, given, decided == 0):
            doubted[item] = max(doubted.get(item, 0), amount)
        counts = {
            "answered": len(apart),
            "decided": int((decided > 0).sum()),
            "disputed": int(disputed.sum()),
        }
        questions.append({"name": given.question.name, **counts})
    waiting = {
        item for (item,) in sql.rows(WAITING, {"round": scope.chosen_round.pk, "members": list(scope.names)})
    }
    queue = [item for item, _ in badness.most_common() if item not in waiting]
    return {
        "items": queue[:QUEUED],
        "count": len(queue),
        "waiting": len(badness) - len(queue),
        "doubted": sorted(doubted, key=lambda item: -doubted[item])[:QUEUED],
        "questions": questions,
    }

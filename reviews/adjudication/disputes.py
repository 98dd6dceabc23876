"""Which items people disagree on, and how badly."""

from collections import Counter
from typing import Any

import numpy as np

from annotation.db import sql
from annotation.models import Round, Study
from annotation.queue import dispatch
from annotation.schema.kinds import kind_of
from reviews.adjudication import label_errors
from reviews.figures.cache import computation
from reviews.statistics.arrays import Bools, Floats
from reviews.votes import ballots
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

QUEUED = 1_000
SENT_OUT = """
SELECT item_id FROM annotation_slot WHERE round_id = %(round)s AND tiebreak
    AND (member_id IS NULL OR expires_at IS NOT NULL)
UNION SELECT item_id FROM annotation_lease WHERE member_id = ANY(%(members)s) AND state = 'returned'
"""
CELLS = "SELECT item_id, key FROM annotation_decision WHERE study_id = %s AND question = %s AND {}"
DECIDED = CELLS.format("current")
ENDED = CELLS.format("NOT current AND rule = 'reviewer'")
# How bad a reopened decision counts as, on the scale of `spread`, whatever its votes are now.
REOPENED = 1.0


def sent_out(round: Round) -> set[int]:
    """The items that await one more opinion, or a second look from someone who is able to give it."""
    able = [member.pk for member in round.study.members.all() if not dispatch.barred(member)]
    return {item for (item,) in sql.rows(SENT_OUT, {"round": round.pk, "members": able})}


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


def _units_among(query: str, study: Study, given: Ballots) -> Bools:
    cells, first = set(sql.rows(query, [study.pk, given.question.id])), given.units[0]
    if not cells:
        return np.zeros(len(first), dtype=bool)
    units = zip(given.item[first].tolist(), given.cell[first].tolist(), strict=True)
    return np.array([(item, given.keys[cell]) in cells for item, cell in units], dtype=bool)


@computation("disputes", fields=("question", "round"))
def summary(scope: Scope) -> dict[str, Any]:
    """The queue, worst first, and each question's standing. Every counted answer is in view, clean or not."""
    loaded = ballots.load(scope.study, clean=False, round=scope.chosen_round)
    wanted = [scope.study.codebook.named(scope.question)] if scope.question else scope.study.codebook.in_use
    badness: Counter[int] = Counter()
    doubted: dict[int, float] = {}
    questions = []
    for given in (loaded[question.id] for question in wanted if kind_of(question).level):
        decided = _units_among(DECIDED, scope.study, given)
        apart = np.where(_units_among(ENDED, scope.study, given), REOPENED, spread(given))
        disputed: Bools = (apart > 0) & ~decided
        for item, amount in zip(
            given.item[given.units[0]][disputed].tolist(), apart[disputed].tolist(), strict=True
        ):
            badness[item] += amount
        for item, amount in label_errors.doubt_by_item(scope.study, given, ~decided):
            doubted[item] = max(doubted.get(item, 0), amount)
        counts = {
            "answered": len(apart),
            "decided": int(decided.sum()),
            "disputed": int(disputed.sum()),
        }
        questions.append({"name": given.question.name, **counts})
    waiting = sent_out(scope.chosen_round)
    worst_first = [item for item, _ in badness.most_common() if item not in waiting]
    return {
        "items": worst_first[:QUEUED],
        "count": len(worst_first),
        "waiting": len(badness) - len(worst_first),
        "doubted": sorted(doubted, key=lambda item: -doubted[item])[:QUEUED],
        "questions": questions,
    }

"""The alternative annotator test (Calderon, Reichart and Dror 2025): may a judge stand in for a person?"""

from dataclasses import dataclass

import numpy as np

from reviews.statistics import contrasts, means
from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.one_against_rest import both_ways
from reviews.statistics.votes import Votes

FEWEST_ANNOTATORS, FEWEST_ITEMS = 3, 30
FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class JudgeComparison:
    """The judge against one annotator, who is left out of those whom the two are compared with."""

    annotator: int
    n: int
    # The share of units on which the judge is at least as close to the others.
    advantage: float
    p: float
    won: bool


def compare_with_annotators(
    votes: Votes, judge: Ints, distance: Floats, margin: float
) -> list[JudgeComparison]:
    """`judge` has, for each vote, the judge's label on that unit. Empty if too few annotators have enough items."""
    if not len(votes.unit):
        return []
    own, other = both_ways(votes)
    theirs, its = (
        np.bincount(own, distance[label[own], votes.label[other]], len(judge)).round(9)
        for label in (votes.label, judge)
    )
    shared = np.bincount(own, minlength=len(judge)) > 0
    annotators, counts = np.unique(votes.annotator[shared], return_counts=True)
    tested = {int(each): shared & (votes.annotator == each) for each in annotators[counts >= FEWEST_ITEMS]}
    if len(tested) < FEWEST_ANNOTATORS:
        return []
    lead = (theirs <= its).astype(np.float64) - (its <= theirs)
    ps = [means.p_below(lead[mask], votes.dialogue[mask], margin) for mask in tested.values()]
    return [
        JudgeComparison(
            annotator,
            int(mask.sum()),
            float((its <= theirs)[mask].mean()),
            p,
            adjusted is not None and adjusted <= FALSE_DISCOVERIES,
        )
        for (annotator, mask), p, adjusted in zip(
            tested.items(), ps, contrasts.false_discoveries(ps, dependent=True), strict=True
        )
    ]


def passes(found: list[JudgeComparison]) -> bool:
    return bool(found) and 2 * sum(duel.won for duel in found) >= len(found)

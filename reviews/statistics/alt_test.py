"""The alternative annotator test (Calderon, Reichart and Dror 2025): may a judge stand in for a person?"""

from dataclasses import dataclass

import numpy as np

from reviews.statistics import contrasts, means
from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.one_against_rest import ordered_pairs
from reviews.statistics.votes import Votes

MIN_ANNOTATORS = 3
MIN_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class JudgeComparison:
    """The judge against one annotator. Both are scored by their distance from the remaining annotators."""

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
    vote, other_vote = ordered_pairs(votes)
    annotator_distance, judge_distance = (
        np.bincount(vote, distance[label[vote], votes.label[other_vote]], len(judge)).round(9)
        for label in (votes.label, judge)
    )
    shared = np.bincount(vote, minlength=len(judge)) > 0
    annotators, counts = np.unique(votes.annotator[shared], return_counts=True)
    votes_by_annotator = {
        int(annotator): shared & (votes.annotator == annotator)
        for annotator in annotators[counts >= MIN_ITEMS]
    }
    if len(votes_by_annotator) < MIN_ANNOTATORS:
        return []
    judge_wins = judge_distance <= annotator_distance
    annotator_lead = (annotator_distance <= judge_distance).astype(np.float64) - judge_wins
    p_values = [
        means.p_below(annotator_lead[mask], votes.dialogue[mask], margin)
        for mask in votes_by_annotator.values()
    ]
    return [
        JudgeComparison(
            annotator,
            int(mask.sum()),
            float(judge_wins[mask].mean()),
            p,
            adjusted is not None and adjusted <= FALSE_DISCOVERY_RATE,
        )
        for (annotator, mask), p, adjusted in zip(
            votes_by_annotator.items(),
            p_values,
            contrasts.false_discoveries(p_values, dependent=True),
            strict=True,
        )
    ]


def passes(comparisons: list[JudgeComparison]) -> bool:
    """Whether the judge wins against at least half of the annotators."""
    return bool(comparisons) and 2 * sum(comparison.won for comparison in comparisons) >= len(comparisons)

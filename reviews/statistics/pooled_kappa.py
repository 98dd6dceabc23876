"""Differences between two kappas on the same units, with intervals from a jackknife of the difference.

Each kappa is Cohen's, on one table that pools every pair of labels to be compared. Each unit weighs the same.
"""

import numpy as np
from scipy import sparse

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.estimate import Estimate
from reviews.statistics.jackknife import Jackknife
from reviews.statistics.votes import Votes

MIN_UNITS = 3


def judge_minus_people(people: Votes, judge_label: Ints, distance: Floats) -> Estimate:
    """A judge's kappa with people, minus theirs with each other, on the units that two or more people voted on.

    `judge_label` has the judge's label on the unit of each of people's votes.
    """
    is_shared = people.design.paired[people.design.unit]
    people = people.where(is_shared)
    unit = people.design.unit
    pairs = people.design.vote_pairs
    with_people = _kappa(judge_label[is_shared], people.label, unit, distance)
    among_people = _kappa(people.label[pairs.first], people.label[pairs.second], unit[pairs.first], distance)
    return _estimate(with_people - among_people if with_people and among_people else None, people)


def compare_judges(
    people: Votes, first_label: Ints, second_label: Ints, distance: Floats
) -> tuple[Estimate, Estimate, Estimate]:
    """Each of two judges' kappa with people, and the second's minus the first's."""
    first = _kappa(first_label, people.label, people.design.unit, distance)
    second = _kappa(second_label, people.label, people.design.unit, distance)
    difference = second - first if first and second else None
    return _estimate(first, people), _estimate(second, people), _estimate(difference, people)


def _estimate(figure: Jackknife | None, people: Votes) -> Estimate:
    dialogue = people.design.dialogue
    if figure:
        return figure.estimate(dialogue)
    reason = "too few labels can be compared" if len(dialogue) < MIN_UNITS else "the labels hardly vary"
    return Estimate.undefined(n=len(dialogue), reason=reason)


def _kappa(first: Ints, second: Ints, unit: Ints, distance: Floats) -> Jackknife | None:
    """Takes a row for each pair of labels, with units numbered from 0. None if kappa is undefined, on all the units
    or with any one left out."""
    pair_counts = np.bincount(unit)
    n = len(pair_counts)
    if n < MIN_UNITS:
        return None
    weight = 1 / pair_counts[unit]
    observed = np.bincount(unit, weight * distance[first, second])
    # Sets of options make thousands of labels, and a unit has few of them.
    first_shares = sparse.csr_array((weight, (unit, first)), shape=(n, len(distance)))
    second_shares = sparse.csr_array((weight, (unit, second)), shape=(n, len(distance)))
    first_totals = first_shares.sum(axis=0)
    second_totals = second_shares.sum(axis=0)
    expected = first_totals @ distance @ second_totals
    within_unit = 1 - (first_shares @ sparse.csr_array(1 - distance)).multiply(second_shares).sum(axis=1)
    expected_without = (
        expected
        - first_shares @ (distance @ second_totals)
        - second_shares @ (first_totals @ distance)
        + within_unit
    )
    if expected_without.min() < 1e-9 * n:
        return None
    return Jackknife(
        1 - n * observed.sum() / expected, 1 - (n - 1) * (observed.sum() - observed) / expected_without
    )

"""Agreement between two annotators, over the units that both voted on."""

from dataclasses import dataclass
from itertools import pairwise as consecutive

import numpy as np

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.chance import Chance, Disagreement, gwet_chance, gwet_estimates, kappa_bounds
from reviews.statistics.clusters import Clusters
from reviews.statistics.estimate import Estimate
from reviews.statistics.rates import rates
from reviews.statistics.votes import Votes

# Sets of options make thousands of labels, so pairs are tabulated this many at a time, by the labels used.
BLOCK = 128


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    kappa: Estimate
    agreement: Estimate
    ac: Estimate


def pairwise(votes: Votes, distance: Floats) -> list[Pair]:
    """Cohen's (1968) kappa, exact agreement and Gwet's AC for every two annotators who share a unit."""
    couples = votes.design.couples
    if not len(couples.pair):
        return []
    clusters = votes.design.pair_clusters
    first, second = votes.label[couples.first], votes.label[couples.second]
    across, pooled_first, pooled_second, square, share = _by_chance(first, second, clusters, distance)
    within, weight = distance[first, second], clusters.mean_weight

    cohen = Disagreement(clusters, within, across, weight, weight)
    chance = Chance(
        mean=clusters.total(weight * (pooled_first + pooled_second) / 2),
        mean_square=clusters.total(weight * square),
        conditional_square=clusters.total(weight * (pooled_first**2 + pooled_second**2) / 2),
    )
    estimates = cohen.estimates(*kappa_bounds(cohen, chance, np.full(len(first), 2.0)))
    kappas = [
        kappa if expected > 0 else Estimate.undefined(n=kappa.n, reason="both used one and the same label")
        for kappa, expected in zip(estimates, cohen.expected, strict=True)
    ]
    gwet = Disagreement(clusters, within, gwet_chance(share, distance), weight, weight)
    rows = zip(
        votes.annotator[couples.first[clusters.starts]].tolist(),
        votes.annotator[couples.second[clusters.starts]].tolist(),
        kappas,
        rates((first == second).astype(np.float64), clusters),
        gwet_estimates(gwet, distance),
        strict=True,
    )
    return [Pair(*row) for row in rows]


def confusion(votes: Votes, k: int) -> Ints:
    """Every two votes on a unit, counted in both orders: an agreement adds 2 to the diagonal."""
    couples = votes.design.couples
    cells = votes.label[couples.first] * k + votes.label[couples.second]
    counts = np.bincount(cells, minlength=k * k).reshape(k, k)
    return counts + counts.T


def _by_chance(first: Ints, second: Ints, clusters: Clusters, distance: Floats) -> Floats:
    """How each couple of votes stands to the labels that its pair gave over all their units.

    The rows: the mean distance to the other annotator's labels; each vote's mean distance to the labels
    of both; the mean squared distance to those; the mean share of those that are the same as the vote.
    """
    result = np.empty((5, len(first)))
    for start, stop in consecutive([*clusters.starts[::BLOCK], len(first)]):
        rows = slice(start, stop)
        used = np.bincount(np.concatenate([first[rows], second[rows]]), minlength=len(distance)) > 0
        column, k, apart = np.cumsum(used) - 1, used.sum(), distance[np.ix_(used, used)]
        offset = (clusters.series[rows] - clusters.series[start]) * k
        one, other = offset + column[first[rows]], offset + column[second[rows]]
        shares = [
            np.bincount(cell, clusters.mean_weight[rows], offset[-1] + k).reshape(-1, k)
            for cell in (one, other)
        ]
        to_first, to_second = shares[0] @ apart, shares[1] @ apart
        pooled, to_both = (shares[0] + shares[1]) / 2, (to_first + to_second) / 2
        square = pooled @ apart**2
        result[0, rows] = (to_second.take(one) + to_first.take(other)) / 2
        result[1, rows], result[2, rows] = to_both.take(one), to_both.take(other)
        result[3, rows] = (square.take(one) + square.take(other)) / 2
        result[4, rows] = (pooled.take(one) + pooled.take(other)) / 2
    return result

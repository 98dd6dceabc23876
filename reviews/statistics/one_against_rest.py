"""Cohen's kappa between one annotator and everyone else who voted on the same units."""

import numpy as np

from reviews.statistics.arrays import Bools, Floats, Ints
from reviews.statistics.chance import Chance, Disagreement, kappa_bounds
from reviews.statistics.clusters import Clusters
from reviews.statistics.estimate import Estimate
from reviews.statistics.votes import Votes


def both_ways(votes: Votes) -> tuple[Ints, Ints]:
    """Every vote beside every other on its unit, as rows of `votes`."""
    couples = votes.design.couples
    return np.concatenate([couples.first, couples.second]), np.concatenate([couples.second, couples.first])


def against_others(
    votes: Votes, distance: Floats, series: Ints, own: Ints, other: Ints
) -> dict[int, Estimate]:
    """A kappa for each `series` of votes, setting each vote in `own` against its `other` ones.

    A vote is one observation, however many others it meets.
    """
    met = np.bincount(own, minlength=len(series))
    rows = np.flatnonzero(met)
    if not len(rows):
        return {}
    rows = rows[np.argsort(series[rows], kind="stable")]
    starts: Bools = np.diff(series[rows], prepend=-1) > 0
    clusters = Clusters(votes.dialogue[rows], np.cumsum(starts) - 1)
    place = np.zeros(len(series), np.int64)
    place[rows] = np.arange(len(rows))
    row, met, weight, k = place[own], met[rows], clusters.mean_weight, len(distance)
    mine = clusters.series * k + votes.label[rows]
    theirs = clusters.series[row] * k + votes.label[other]

    def over_others(values: Floats) -> Floats:
        return np.bincount(row, values) / met

    my_shares = np.bincount(mine, weight, len(clusters.n) * k).reshape(-1, k)
    their_shares = np.bincount(theirs, (weight / met)[row], my_shares.size).reshape(-1, k)
    within = over_others(distance[votes.label[own], votes.label[other]])
    across = ((their_shares @ distance).take(mine) + over_others((my_shares @ distance).take(theirs))) / 2
    sample = Disagreement(clusters, within, across, weight, weight)
    pooled = (my_shares + their_shares) / 2
    to_pooled = pooled @ distance
    chance = Chance(
        mean=np.sum(pooled * to_pooled, axis=1),
        mean_square=np.sum(pooled * (pooled @ distance**2), axis=1),
        conditional_square=np.sum(pooled * to_pooled**2, axis=1),
    )
    # The number of votes that would make as many couples as this vote is in.
    size = (1 + np.sqrt(1 + 8.0 * met)) / 2
    estimates = sample.estimates(*kappa_bounds(sample, chance, size))
    return {
        key: kappa
        if expected > 0
        else Estimate.undefined(n=kappa.n, reason="all used one and the same label")
        for key, kappa, expected in zip(
            series[rows[starts]].tolist(), estimates, sample.expected, strict=True
        )
    }

"""Coefficients of the form 1 - observed / expected disagreement, and their intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reviews.statistics.arrays import Bools, Floats, divide
from reviews.statistics.clusters import Clusters
from reviews.statistics.estimate import Estimate
from reviews.statistics.rates import allowance, wilson


class Disagreement:
    """A coefficient for each series of units, linearised as in Gwet (2008).

    `within` is the mean distance between a unit's votes, and `by_chance` their mean distance from a vote
    drawn by chance. Units count by `weight` in the first and by `margin` in the second; both sum to 1.
    """

    def __init__(
        self, clusters: Clusters, within: Floats, by_chance: Floats, weight: Floats, margin: Floats
    ) -> None:
        self.clusters, self.weight, self.margin = clusters, weight, margin
        self.observed = clusters.total(weight * within)
        self.expected = clusters.total(margin * by_chance)
        self.value = 1 - divide(self.observed, self.expected)
        scale = divide(np.ones_like(self.expected), self.expected)[clusters.series]
        # Were the coefficient 1 - ratio, a unit's residual would be ratio * slope - level.
        self.level = weight * within * scale
        self.slope = weight + 2 * margin * (by_chance * scale - 1)
        self.residual = (1 - self.value)[clusters.series] * self.slope - self.level

    def estimates(self, low: Floats, high: Floats, shrink: float = 0.0) -> list[Estimate]:
        """`shrink` is a small-sample correction: the share by which to reduce the observed disagreement."""
        clusters, value = self.clusters, self.value[self.clusters.series]
        # Gwet's standard errors have two more terms where units differ in their number of votes. They are
        # kept so that `error` matches his, and play no part in the interval.
        residual = self.residual + value * (self.weight - self.margin)
        residual -= shrink * (1 - value) * (self.weight - clusters.mean_weight)
        value, low, high = (figure + shrink * (1 - figure) for figure in (self.value, low, high))
        return clusters.estimates(value, low, high, clusters.error(residual, self.margin))


@dataclass(frozen=True)
class Chance:
    """Moments of the distance D between two votes drawn independently from a series' pooled labels."""

    mean: Floats
    mean_square: Floats
    conditional_square: Floats
    """The mean square of E[D | one of the votes]."""


def kappa_bounds(sample: Disagreement, chance: Chance, size: Floats) -> tuple[Floats, Floats]:
    """A score interval: the values that lie within reach of the estimate by their own variance.

    The variance at a higher value is that of the sample mixed with unanimous units, and at a lower one
    that of the sample mixed with units voted on by chance. Neither changes the shares of the labels. For
    two annotators and two labels this is the model of Donner and Eliasziw (1992). `size` is votes per unit.
    """
    total, weight, margin = sample.clusters.total, sample.weight, sample.margin
    # Hoeffding's decomposition of D: what one vote explains, and what only the two together do.
    single = divide(chance.conditional_square, chance.mean**2) - 1
    joint = divide(chance.mean_square, chance.mean**2) - 1 - 2 * single
    inverse_n = total(weight**2)
    couples = np.maximum(size * (size - 1) / 2, 1)

    # Each variance is a quadratic in ratio = 1 - coefficient; rows hold the coefficients of 1, r and r^2.
    seen = _square(total, sample.level, sample.slope)
    random = 4 * single * _square(total, weight / np.sqrt(size), margin / np.sqrt(size))
    random += np.outer([1, -2, 1], inverse_n)
    random[0] += joint * total(weight**2 / couples)
    unanimous = np.outer([0, 0, 1], inverse_n + 4 * single * total(margin**2))

    start = 1 - sample.value
    reach = sample.clusters.reach(sample.residual, weight)
    towards = np.stack([random, unanimous], axis=1)
    span = np.maximum(np.stack([sample.value, start]), 1e-12)
    slack = np.outer([0, 1], allowance(sample.level, sample.clusters))

    def plausible(ratio: Floats) -> Bools:
        gap = np.abs(ratio - start)
        constant, slope, curve = seen[:, None] + np.minimum(gap / span, 1) * (towards - seen[:, None])
        # Under chance there is nothing left to mix in, so the variance stays as it is there.
        ratio = np.minimum(ratio, np.maximum(start, 1))
        inside: Bools = np.maximum(gap - slack, 0) ** 2 <= reach * (
            constant + ratio * (slope + ratio * curve)
        )
        return inside

    worst = np.where(start > 2, 2 * start, 2)
    low, high = 1 - _edge(plausible, np.stack([start, start]), np.stack([worst, np.zeros_like(start)]))
    return np.minimum(low, sample.value), np.maximum(high, sample.value)


def gwet_chance(share: Floats, distance: Floats) -> Floats:
    """Gwet's (2008) disagreement by chance, for a vote whose label has this share of the votes."""
    k = len(distance)
    expected: Floats = 1 - (k * k - distance.sum()) / max(k * (k - 1), 1) * (1 - share)
    return expected


def gwet_estimates(sample: Disagreement, distance: Floats) -> list[Estimate]:
    """Gwet's expected disagreement stays far from zero, so his coefficient behaves like a rate."""
    if not distance.any():
        reason = "there are no two labels to tell apart"
        return [Estimate.undefined(n=int(n), reason=reason) for n in sample.clusters.n]
    residual = sample.residual * sample.expected[sample.clusters.series]
    fewest, most = wilson(sample.observed, residual, sample.weight, sample.clusters)
    low, high = 1 - divide(most, sample.expected), 1 - divide(fewest, sample.expected)
    return sample.estimates(np.minimum(low, sample.value), high)


def _square(total: Callable[[Floats], Floats], level: Floats, slope: Floats) -> Floats:
    """The sum of (level - r * slope)^2, as a polynomial in r."""
    return np.stack([total(level**2), -2 * total(level * slope), total(slope**2)])


def _edge(plausible: Callable[[Floats], Bools], inside: Floats, outside: Floats) -> Floats:
    for _ in range(24):
        middle = (inside + outside) / 2
        kept = plausible(middle)
        inside, outside = np.where(kept, middle, inside), np.where(kept, outside, middle)
    return outside

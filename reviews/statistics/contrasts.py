"""Tests of whether the rates of a label differ. A share is the part of a unit's votes that gave the label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, chdtrc

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.estimate import Estimate
from reviews.statistics.fisher import fisher
from reviews.statistics.group_rates import GroupRates

FEWEST_EXPECTED = 5
DIFFERENCE = "difference in rates"
CRAMERS_V = "Cramér's V"
ONE_DIALOGUE = "a test needs at least two dialogues"


@dataclass(frozen=True)
class Contrast:
    """`reason` says why `p` is None, and `test` is then empty."""

    test: str
    p: float | None
    effect_name: str
    effect: Estimate
    n: int
    reason: str = ""


def independent(share: Floats, group: Ints, dialogue: Ints) -> Contrast:
    """Do the groups differ? With two, the effect is the rate of the higher code minus that of the lower."""
    n, groups = len(share), len(np.unique(group))
    name = CRAMERS_V if groups > 2 else DIFFERENCE
    if groups < 2:
        return _undefined(name, n, "there are no two groups to compare")
    dialogues = len(np.unique(dialogue, return_counts=True)[0])
    if dialogues < 2:
        return _undefined(name, n, ONE_DIALOGUE)
    rates = GroupRates(share, group, dialogue)
    if not share.any() or (share == 1).all():
        reason = "every answer gave this label" if share.any() else "no answer gave this label"
        if groups > 2:
            return _undefined(name, n, reason)
        return Contrast("", None, name, rates.difference(n), n, reason)

    effect = rates.cramers_v() if groups > 2 else rates.difference(n)
    plain = dialogues == n and _whole(share)
    pooled = rates.rate @ rates.effective / rates.effective.sum()
    chi_squared = float(chdtrc(*reversed(rates.chi_squared())))
    if rates.effective.min() * min(pooled, 1 - pooled) > FEWEST_EXPECTED - 1e-9:
        return Contrast("chi-squared" if plain else "Rao-Scott chi-squared", chi_squared, name, effect, n)
    sizes = np.maximum(np.rint(rates.effective), 1)
    p = fisher(np.rint(rates.rate * sizes).astype(np.int64), sizes.astype(np.int64))
    if plain:
        return Contrast("Fisher's exact", p, name, effect, n)
    # Rounding the counts, and ignoring how the groups are correlated, must not make a finding.
    return Contrast("Fisher's exact on effective counts", max(p, chi_squared), name, effect, n)


def paired(first: Floats, second: Floats, dialogue: Ints) -> Contrast:
    """McNemar's exact test, with dialogues in the place of pairs. The effect is second minus first.

    Dialogues whose differences are unequal count as fewer equal ones, so that a large sample gives the
    statistic of Durkalski and others (2003).
    """
    n = len(first)
    if not n:
        return _undefined(DIFFERENCE, n, "no post has answers on both replies")
    ids, cluster = np.unique(dialogue, return_inverse=True)
    if len(ids) < 2:
        return _undefined(DIFFERENCE, n, ONE_DIALOGUE)
    change = np.asarray(second, np.float64) - first
    # Losses against gains: pairs that are alike then add no variance, and having none still leaves doubt.
    moves = np.maximum(np.concatenate([-change, change]), 0)
    effect = GroupRates(moves, np.repeat([0, 1], n), np.tile(cluster, 2)).difference(n)

    sums = np.round(np.bincount(cluster, change), 12)
    p = 1.0
    if sums.any():
        step = (sums @ sums) / np.abs(sums).sum()
        fewer, more = sorted([sums[sums > 0].sum() / step, -sums[sums < 0].sum() / step])
        # Unequal differences tie less often than equal ones, and so need less of a continuity correction.
        finer = (1 - np.abs(sums[sums != 0]).min() / step) / 2
        tail = max(betainc(more + finer, fewer + 1 - finer, 0.5), 0.5 ** np.count_nonzero(sums))
        p = min(2 * float(tail), 1.0)
    plain = len(ids) == n and _whole(first) and _whole(second)
    return Contrast("exact McNemar" if plain else "McNemar on effective counts", p, DIFFERENCE, effect, n)


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm (1979). A test that could not be made does not count towards the family."""
    ranked = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(max(highest, p * (len(ranked) - rank)), 1.0)
    return adjusted


def false_discoveries(ps: Sequence[float | None], *, dependent: bool = False) -> list[float | None]:
    """Benjamini and Hochberg (1995), or Benjamini and Yekutieli (2001), over the tests that could be made.

    SciPy has this, in a module whose import would add a second to a page.
    """
    ranked = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    factor = len(ranked) * (sum(1 / rank for rank in range(1, len(ranked) + 1)) if dependent else 1)
    adjusted: list[float | None] = [None] * len(ps)
    lowest = 1.0
    for rank, (p, index) in reversed(list(enumerate(ranked, 1))):
        adjusted[index] = lowest = min(lowest, p * factor / rank)
    return adjusted


def _whole(share: Floats) -> bool:
    return bool(((share == 0) | (share == 1)).all())


def _undefined(effect_name: str, n: int, reason: str) -> Contrast:
    return Contrast("", None, effect_name, Estimate.undefined(n=n, reason=reason), n, reason)

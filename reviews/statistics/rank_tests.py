"""How well a quantity tells groups apart, by ranks."""

import numpy as np
from scipy.special import chdtrc, expit, logit, stdtrit

from reviews.statistics.arrays import Bools, Floats, Ints
from reviews.statistics.clusters import QUANTILE, Clusters
from reviews.statistics.estimate import Estimate


def _below(values: Floats, others: Floats) -> Floats:
    """The share of the others that each value is above. A tie counts half."""
    ordered = np.sort(others)
    return np.asarray(
        (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right"))
        / (2 * len(others))
    )


def auc(values: Floats, is_first: Bools, cluster: Ints) -> Estimate:
    """How often one of the first group is above one of the rest. DeLong's error, clustered, on the logit scale."""
    first, rest, n = values[is_first], values[~is_first], len(values)
    fewest = min(len(np.unique(cluster[own])) for own in (is_first, ~is_first))
    if fewest < 2:
        return Estimate.undefined(n=n, reason="it takes two dialogues in each group")
    value, residual = float(_below(first, rest).mean()), np.zeros(n)
    residual[is_first] = (_below(first, rest) - value) / len(first)
    residual[~is_first] = (1 - _below(rest, first) - value) / len(rest)
    if (error := Clusters(cluster).error(residual).item()) < 1e-12:
        return Estimate(
            value, None, None, n, "the groups do not overlap" if value != 0.5 else "nothing varies"
        )
    low, high = expit(
        logit(value) + np.array([-1, 1]) * stdtrit(fewest - 1, QUANTILE) * error / (value * (1 - value))
    )
    return Estimate(value, float(low), float(high), n, error=error)


def kruskal_wallis_p(values: Floats, group: Ints, cluster: Ints) -> float | None:
    """Kruskal and Wallis's test, on each cluster's mean within each group, so that no participant counts many times."""
    cells, cell = np.unique(np.column_stack([group, cluster]), axis=0, return_inverse=True)
    own, group = np.bincount(cell, values) / np.bincount(cell), np.unique(cells[:, 0], return_inverse=True)[1]
    if not len(own) or not group.any() or not np.ptp(own):
        return None
    ranks, sizes = _below(own, own) - 0.5, np.bincount(group)
    return float(chdtrc(len(sizes) - 1, (np.bincount(group, ranks) ** 2 / sizes).sum() / ranks.var(ddof=1)))

"""How well a quantity tells groups apart, by ranks."""

import numpy as np
from scipy.special import expit, logit, stdtrit

from reviews.statistics.arrays import Bools, Floats, Ints
from reviews.statistics.clusters import QUANTILE, Clusters
from reviews.statistics.estimate import Estimate


def _placements(values: Floats, others: Floats) -> Floats:
    """For each value, the share of the others that lie below it. A tie counts half."""
    ordered = np.sort(others)
    return np.asarray(
        (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right"))
        / (2 * len(others))
    )


def auc(values: Floats, is_first: Bools, cluster: Ints) -> Estimate:
    """How often one of the first group is above one of the rest. DeLong's error, clustered, on the logit scale."""
    first = values[is_first]
    rest = values[~is_first]
    n = len(values)
    smaller_group = min(len(np.unique(cluster[in_group])) for in_group in (is_first, ~is_first))
    if smaller_group < 2:
        return Estimate.undefined(n=n, reason="it takes two dialogues in each group")
    value = float(_placements(first, rest).mean())
    residual = np.zeros(n)
    residual[is_first] = (_placements(first, rest) - value) / len(first)
    residual[~is_first] = (1 - _placements(rest, first) - value) / len(rest)
    if (error := Clusters(cluster).error(residual).item()) < 1e-12:
        return Estimate(
            value, None, None, n, "the groups do not overlap" if value != 0.5 else "nothing varies"
        )
    low, high = expit(
        logit(value)
        + np.array([-1, 1]) * stdtrit(smaller_group - 1, QUANTILE) * error / (value * (1 - value))
    )
    return Estimate(value, float(low), float(high), n, error=error)


def kruskal_wallis_p(values: Floats, group: Ints, cluster: Ints) -> float | None:
    """Kruskal and Wallis's test, on each cluster's mean within each group, so that no participant counts many times."""
    from scipy.stats import kruskal

    cells, cell = np.unique(np.column_stack([group, cluster]), axis=0, return_inverse=True)
    cell_means = np.bincount(cell, values) / np.bincount(cell)
    samples = [cell_means[cells[:, 0] == code] for code in np.unique(group)]
    if len(samples) < 2 or not np.ptp(cell_means):
        return None
    return float(kruskal(*samples).pvalue)

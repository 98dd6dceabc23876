"""Means and correlations of quantities, with intervals that allow for shared dialogues."""

import numpy as np
from scipy.special import stdtr, stdtrit

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.clusters import QUANTILE, Clusters
from reviews.statistics.estimate import Estimate


def mean(values: Floats, dialogue: Ints) -> Estimate:
    """With Student's interval."""
    n, dialogues = len(values), len(np.unique(dialogue))
    if not n:
        return Estimate.undefined(n=0, reason="there is nothing to average")
    value = float(np.mean(values))
    if dialogues < 2:
        return Estimate(value, None, None, n, "an interval needs at least two dialogues")
    error = Clusters(dialogue).error((values - value) / n).item()
    if error < 1e-12:
        return Estimate(value, None, None, n, "nothing varies", 0.0)
    half = float(stdtrit(dialogues - 1, QUANTILE)) * error
    return Estimate(value, value - half, value + half, n, error=error)


def p_below(values: Floats, dialogue: Ints, bound: float) -> float:
    """Of a one-sided t-test that the mean is under the bound."""
    found = mean(values, dialogue)
    if found.value is None or found.error is None:
        return 1.0
    if not found.error:
        return float(found.value >= bound)
    return float(stdtr(len(np.unique(dialogue)) - 1, (found.value - bound) / found.error))


def tested_correlation(
    x: Floats, y: Floats, dialogue: Ints, controls: Floats
) -> tuple[Estimate, float | None]:
    """With the p that goes with its interval."""
    found = correlation(x, y, dialogue, controls)
    if found.value is None or not found.error:
        return found, None if found.value is None else 0.0
    t = abs(np.arctanh(found.value)) * (1 - found.value**2) / found.error
    return found, float(2 * stdtr(len(np.unique(dialogue)) - controls.shape[1] - 2, -t))


def correlation(x: Floats, y: Floats, dialogue: Ints, controls: Floats | None = None) -> Estimate:
    """Pearson's r, or the partial r given the columns of `controls`. The interval is on Fisher's scale."""
    n = len(x)
    design = np.column_stack([np.ones(n), *([] if controls is None else controls.T)])
    freedom = len(np.unique(dialogue)) - design.shape[1] - 2
    if freedom < 1:
        return Estimate.undefined(n=n, reason="there are too few dialogues")
    both = np.column_stack([x, y]).astype(np.float64)
    rest = both - design @ np.linalg.lstsq(design, both, rcond=None)[0]
    if (rest.std(axis=0) <= 1e-9 * np.abs(both).max(axis=0)).any():
        return Estimate.undefined(n=n, reason="one of the two does not vary")
    u, v = (rest / rest.std(axis=0)).T
    r = float(np.clip(np.mean(u * v), -1, 1))
    if 1 - r**2 < 1e-12:
        return Estimate(r, None, None, n, "they lie on one line")
    robust = Clusters(dialogue).error((u * v - r * (u**2 + v**2) / 2) / n).item() / (1 - r**2)
    # The robust error runs low in small samples, so the textbook one is its floor.
    error = max(robust, (n - design.shape[1] - 2) ** -0.5)
    low, high = np.tanh(np.arctanh(r) + np.array([-1, 1]) * stdtrit(freedom + 1, QUANTILE) * error)
    return Estimate(r, float(low), float(high), n, error=error * (1 - r**2))

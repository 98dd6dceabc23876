"""Means and correlations of quantities, with intervals that allow for shared dialogues."""

import numpy as np
from scipy.special import stdtr, stdtrit

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.clusters import QUANTILE, Clusters
from reviews.statistics.estimate import Estimate


def mean(values: Floats, dialogue: Ints) -> Estimate:
    """The mean, with Student's interval on a cluster-robust error."""
    n = len(values)
    dialogues = len(np.unique(dialogue))
    if not n:
        return Estimate.undefined(n=0, reason="there is nothing to average")
    value = float(np.mean(values))
    if dialogues < 2:
        return Estimate(value, None, None, n, "an interval needs at least two dialogues")
    error = Clusters(dialogue).error((values - value) / n).item()
    if error < 1e-12:
        return Estimate(value, None, None, n, "nothing varies", 0.0)
    half_width = float(stdtrit(dialogues - 1, QUANTILE)) * error
    return Estimate(value, value - half_width, value + half_width, n, error=error)


def p_below(values: Floats, dialogue: Ints, bound: float) -> float:
    """The p value of a one-sided t-test that the mean is under the bound."""
    estimate = mean(values, dialogue)
    if estimate.value is None or estimate.error is None:
        return 1.0
    if not estimate.error:
        return float(estimate.value >= bound)
    return float(stdtr(len(np.unique(dialogue)) - 1, (estimate.value - bound) / estimate.error))


def tested_correlation(
    x: Floats, y: Floats, dialogue: Ints, controls: Floats
) -> tuple[Estimate, float | None]:
    """A partial correlation, and the p value that matches its interval."""
    estimate = correlation(x, y, dialogue, controls)
    if estimate.value is None or not estimate.error:
        return estimate, None if estimate.value is None else 0.0
    t = abs(np.arctanh(estimate.value)) * (1 - estimate.value**2) / estimate.error
    return estimate, float(2 * stdtr(len(np.unique(dialogue)) - controls.shape[1] - 2, -t))


def correlation(x: Floats, y: Floats, dialogue: Ints, controls: Floats | None = None) -> Estimate:
    """Pearson's r, or the partial r given the columns of `controls`. The interval is on Fisher's scale."""
    n = len(x)
    design = np.column_stack([np.ones(n), *([] if controls is None else controls.T)])
    degrees_of_freedom = len(np.unique(dialogue)) - design.shape[1] - 2
    if degrees_of_freedom < 1:
        return Estimate.undefined(n=n, reason="there are too few dialogues")
    variables = np.column_stack([x, y]).astype(np.float64)
    residuals = variables - design @ np.linalg.lstsq(design, variables, rcond=None)[0]
    if (residuals.std(axis=0) <= 1e-9 * np.abs(variables).max(axis=0)).any():
        return Estimate.undefined(n=n, reason="one of the two does not vary")
    u, v = (residuals / residuals.std(axis=0)).T
    r = float(np.clip(np.mean(u * v), -1, 1))
    if 1 - r**2 < 1e-12:
        return Estimate(r, None, None, n, "they lie on one line")
    robust = Clusters(dialogue).error((u * v - r * (u**2 + v**2) / 2) / n).item() / (1 - r**2)
    # The robust error runs low in small samples, so the textbook one is its floor.
    error = max(robust, (n - design.shape[1] - 2) ** -0.5)
    low, high = np.tanh(np.arctanh(r) + np.array([-1, 1]) * stdtrit(degrees_of_freedom + 1, QUANTILE) * error)
    return Estimate(r, float(low), float(high), n, error=error * (1 - r**2))

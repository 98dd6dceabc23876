"""McDonald's omega: how far several items measure one thing."""

import numpy as np

from reviews.statistics.arrays import Floats
from reviews.statistics.estimate import Estimate

DRAWS, MOST_STEPS = 200, 500
# A residual variance is kept above this, since a Heywood case would otherwise give an omega over 1.
FLOOR = 1e-4


def of_loadings(loadings: Floats, residuals: Floats) -> float:
    return float(loadings.sum() ** 2 / (loadings.sum() ** 2 + residuals.sum()))


def _fitted(items: Floats) -> float:
    """One factor of the standardised items, by iterated principal axes."""
    correlation, shared = np.atleast_2d(np.corrcoef(items.T)), np.full(items.shape[1], 0.5)
    for _ in range(MOST_STEPS):
        np.fill_diagonal(correlation, shared)
        values, vectors = np.linalg.eigh(correlation)
        loadings, before = vectors[:, -1] * np.sqrt(max(values[-1], 0)), shared
        if np.abs((shared := np.minimum(loadings**2, 1 - FLOOR)) - before).max() < 1e-6:
            break
    return of_loadings(loadings, 1 - shared)


def omega(items: Floats) -> Estimate:
    """A row for each dialogue. The interval is by a seeded bootstrap."""
    n = len(items)
    if items.shape[1] < 3 or n < 10:
        return Estimate.undefined(n=n, reason="it takes three statements and ten dialogues")
    if not np.ptp(items, axis=0).all():
        return Estimate.undefined(n=n, reason="a statement has the same rating throughout")
    samples = (items[np.random.default_rng(seed).integers(n, size=n)] for seed in range(DRAWS))
    low, high = np.quantile([_fitted(each) for each in samples if np.ptp(each, axis=0).all()], [0.025, 0.975])
    return Estimate(_fitted(items), float(low), float(high), n)

"""McDonald's omega: how far several items measure one thing."""

import numpy as np

from reviews.statistics.arrays import Floats
from reviews.statistics.estimate import Estimate

DRAWS = 200
MAX_STEPS = 500
# A residual variance is kept above this, since a Heywood case would otherwise give an omega over 1.
MIN_RESIDUAL = 1e-4


def _omega_from_loadings(loadings: Floats, residuals: Floats) -> float:
    return float(loadings.sum() ** 2 / (loadings.sum() ** 2 + residuals.sum()))


def _fit_omega(items: Floats) -> float:
    """Fits one factor to the standardised items, by iterated principal axes."""
    correlation = np.atleast_2d(np.corrcoef(items.T))
    communalities = np.full(items.shape[1], 0.5)
    for _ in range(MAX_STEPS):
        np.fill_diagonal(correlation, communalities)
        eigenvalues, eigenvectors = np.linalg.eigh(correlation)
        loadings = eigenvectors[:, -1] * np.sqrt(max(eigenvalues[-1], 0))
        previous = communalities
        communalities = np.minimum(loadings**2, 1 - MIN_RESIDUAL)
        if np.abs(communalities - previous).max() < 1e-6:
            break
    return _omega_from_loadings(loadings, 1 - communalities)


def omega(items: Floats) -> Estimate:
    """`items` has a row for each dialogue and a column for each statement. The interval is by a seeded bootstrap."""
    n = len(items)
    if items.shape[1] < 3 or n < 10:
        return Estimate.undefined(n=n, reason="it takes three statements and ten dialogues")
    if not np.ptp(items, axis=0).all():
        return Estimate.undefined(n=n, reason="a statement has the same rating throughout")
    samples = (items[np.random.default_rng(seed).integers(n, size=n)] for seed in range(DRAWS))
    low, high = np.quantile(
        [_fit_omega(sample) for sample in samples if np.ptp(sample, axis=0).all()], [0.025, 0.975]
    )
    return Estimate(_fit_omega(items), float(low), float(high), n)

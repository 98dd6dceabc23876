"""Fisher's exact test that several groups have one rate."""

import numpy as np
from scipy.special import gammaln

from reviews.statistics.arrays import Floats, Ints

MAX_TABLES = 200_000
DRAWS = 19_999
# Tables that are equally likely must count as such, whatever the rounding.
TIE_TOLERANCE = 1e-7


def fisher(hits: Ints, sizes: Ints) -> float:
    """The chance of a table no likelier than this one, given its margins (Freeman and Halton 1951)."""
    order = np.argsort(sizes)
    hits = hits[order]
    sizes = sizes[order]
    if 2 * hits.sum() > sizes.sum():
        hits = sizes - hits
    total = int(hits.sum())
    observed_log_ways = _log_binomial(sizes, hits).sum() + TIE_TOLERANCE
    hits_left = np.array([total])
    log_ways = np.zeros(1)
    for size in sizes[:-1]:
        taken = np.arange(min(size, total) + 1)
        if len(hits_left) > 1 and len(hits_left) * len(taken) > MAX_TABLES:
            random_tables = np.random.default_rng(0).multivariate_hypergeometric(sizes, total, DRAWS)
            return float(
                (np.sum(_log_binomial(sizes, random_tables).sum(axis=1) <= observed_log_ways) + 1)
                / (DRAWS + 1)
            )
        hits_left = np.subtract.outer(hits_left, taken)
        log_ways = np.add.outer(log_ways, _log_binomial(size, taken))
        possible = hits_left >= 0
        hits_left = hits_left[possible]
        log_ways = log_ways[possible]
    possible = hits_left <= sizes[-1]
    log_ways = log_ways[possible] + _log_binomial(sizes[-1], hits_left[possible])
    chance = np.exp(log_ways - log_ways.max())
    return float(min(chance[log_ways <= observed_log_ways].sum() / chance.sum(), 1))


def _log_binomial(size: Ints, taken: Ints) -> Floats:
    log_ways: Floats = gammaln(size + 1) - gammaln(taken + 1) - gammaln(size - taken + 1)
    return log_ways

"""Fisher's exact test that several groups have one rate."""

import numpy as np
from scipy.special import gammaln

from reviews.statistics.arrays import Floats, Ints

MOST_TABLES = 200_000
DRAWS = 19_999
# Tables that are equally likely must count as such, whatever the rounding.
TIE = 1e-7


def fisher(hits: Ints, sizes: Ints) -> float:
    """The chance of a table no likelier than this one, given its margins (Freeman and Halton 1951)."""
    order = np.argsort(sizes)
    hits, sizes = hits[order], sizes[order]
    if 2 * hits.sum() > sizes.sum():
        hits = sizes - hits
    total, seen = int(hits.sum()), _log_ways(sizes, hits).sum() + TIE
    left, ways = np.array([total]), np.zeros(1)
    for size in sizes[:-1]:
        taken = np.arange(min(size, total) + 1)
        if len(left) > 1 and len(left) * len(taken) > MOST_TABLES:
            drawn = np.random.default_rng(0).multivariate_hypergeometric(sizes, total, DRAWS)
            return float((np.sum(_log_ways(sizes, drawn).sum(axis=1) <= seen) + 1) / (DRAWS + 1))
        left, ways = np.subtract.outer(left, taken), np.add.outer(ways, _log_ways(size, taken))
        left, ways = left[left >= 0], ways[left >= 0]
    possible = left <= sizes[-1]
    ways = ways[possible] + _log_ways(sizes[-1], left[possible])
    chance = np.exp(ways - ways.max())
    return float(min(chance[ways <= seen].sum() / chance.sum(), 1))


def _log_ways(size: Ints, taken: Ints) -> Floats:
    ways: Floats = gammaln(size + 1) - gammaln(taken + 1) - gammaln(size - taken + 1)
    return ways

"""The Word Mover's Distance (Kusner et al. 2015) between the turns of one dialogue."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

# POT's solver itself. Its checked wrapper costs several times as much as solving a problem this small.
from ot.lp.emd_wrap import emd_c

Bag = tuple[int, ...]
MOST_STEPS = 10_000_000


def distances(
    vectors: NDArray[np.float64], bags: Sequence[Bag], pairs: Iterable[tuple[int, int]]
) -> dict[tuple[int, int], float]:
    """A bag lists its words' rows in `vectors`, which have length 1. Bags that are alike are solved once."""
    kinds: dict[Bag, int] = {}
    kind = [kinds.setdefault(tuple(sorted(bag)), len(kinds)) for bag in bags]
    counted = [np.unique(bag, return_counts=True) for bag in kinds]
    words, weights = [own for own, _ in counted], [counts / counts.sum() for _, counts in counted]
    keys = {(a, b): (min(kind[a], kind[b]), max(kind[a], kind[b])) for a, b in pairs}
    solved: dict[tuple[int, int], float] = {}
    costs, costed = np.empty(0), -1
    for one, other in sorted(set(keys.values())):
        if one != costed:
            costs, costed = np.sqrt(np.maximum(2 - 2 * vectors[words[one]] @ vectors.T, 0)), one
            costs[range(len(costs)), words[one]] = 0
        own = costs.take(words[other], axis=1)
        if 1 in own.shape:
            solved[one, other] = float(weights[one] @ own @ weights[other])
        else:
            solved[one, other] = emd_c(weights[one], weights[other], own, MOST_STEPS, 1)[1]
    return {pair: solved[key] for pair, key in keys.items()}

"""The Word Mover's Distance (Kusner et al. 2015) between the turns of one dialogue."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

# This is POT's bare solver. Its checked wrapper costs several times as much as solving a problem this small.
from ot.lp.emd_wrap import emd_c

# A turn's words, as their rows in a table of word vectors.
Bag = tuple[int, ...]
MAX_SOLVER_STEPS = 10_000_000


def distances(
    vectors: NDArray[np.float64], bags: Sequence[Bag], pairs: Iterable[tuple[int, int]]
) -> dict[tuple[int, int], float]:
    """Returns the distance for each pair of indices into `bags`. The rows of `vectors` must have length 1.

    Bags with the same words share an id, so that each distinct problem is solved once.
    """
    id_by_bag: dict[Bag, int] = {}
    bag_ids = [id_by_bag.setdefault(tuple(sorted(bag)), len(id_by_bag)) for bag in bags]
    histograms = [np.unique(bag, return_counts=True) for bag in id_by_bag]
    words = [distinct_words for distinct_words, _ in histograms]
    weights = [counts / counts.sum() for _, counts in histograms]
    ids_by_pair = {(a, b): (min(bag_ids[a], bag_ids[b]), max(bag_ids[a], bag_ids[b])) for a, b in pairs}
    distance_by_ids: dict[tuple[int, int], float] = {}
    # From each word of one bag to every word. Sorting the problems lets those with the same source share it.
    source_costs = np.empty(0)
    previous_source = -1
    for source, target in sorted(set(ids_by_pair.values())):
        if source != previous_source:
            source_costs = np.sqrt(np.maximum(2 - 2 * vectors[words[source]] @ vectors.T, 0))
            source_costs[range(len(source_costs)), words[source]] = 0
            previous_source = source
        costs = source_costs.take(words[target], axis=1)
        if 1 in costs.shape:
            # With one word on either side, there is only one way to move the weight.
            distance = float(weights[source] @ costs @ weights[target])
        else:
            distance = emd_c(weights[source], weights[target], costs, MAX_SOLVER_STEPS, 1)[1]
        distance_by_ids[source, target] = distance
    return {pair: distance_by_ids[ids] for pair, ids in ids_by_pair.items()}

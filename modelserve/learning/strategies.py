"""Which unlabelled units would teach a model most. Each strategy gives every row, the best first."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# A label is scarce below this share of the average label's examples.
SCARCE = 0.6


@dataclass
class Pool:
    # For each unit and label, as `Calibration.leaning` gives them, so that uncertainty is about the label suggested.
    probabilities: Array
    many: bool
    # How many labelled units have each label.
    counts: Array
    # Gives unit vectors for some rows. Only strategies that need them call it.
    vectors: Callable[[Array], Array]
    # How many rows will be used before the next ranking.
    wanted: int = 100
    seed: int = 0


def unit_vectors(vectors: Array) -> Array:
    """An encoder's vectors all point much the same way until they are centred and scaled."""
    standard = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-3)
    return np.asarray(standard / np.maximum(np.linalg.norm(standard, axis=1, keepdims=True), 1e-9))


def _ascending(scores: Array) -> list[int]:
    return list(np.argsort(scores, kind="stable").tolist())


def random(pool: Pool) -> list[int]:
    return list(np.random.default_rng(pool.seed).permutation(len(pool.probabilities)).tolist())


def margin(pool: Pool) -> list[int]:
    """Where the two likeliest answers are closest (Scheffer, Decomain and Wrobel 2001)."""
    if pool.many:
        return _ascending(np.minimum(np.abs(2 * pool.probabilities - 1), 0.5).sum(axis=1))
    top = np.sort(pool.probabilities, axis=1)
    return _ascending(top[:, -1] - top[:, -2])


def entropy(pool: Pool) -> list[int]:
    """Where the answer is least predictable (Settles 2009)."""
    shares = np.hstack([pool.probabilities, 1 - pool.probabilities]) if pool.many else pool.probabilities
    return _ascending((shares * np.log(np.maximum(shares, 1e-12))).sum(axis=1))


def rare(pool: Pool) -> list[int]:
    """The likeliest examples of the label that has the fewest."""
    return _ascending(-pool.probabilities[:, _rarest(pool)])


def _rarest(pool: Pool) -> int:
    """A label that no one has given may not occur at all, and the model knows nothing of it."""
    return int(np.where(pool.counts > 0, pool.counts, np.inf).argmin())


def diversity(pool: Pool) -> list[int]:
    """Units that between them stand for the pool."""
    return _spread(pool, random(pool), 2_000)


def _spread(pool: Pool, order: list[int], among: int) -> list[int]:
    """Greedy facility location (Wei, Iyer and Bilmes 2015) among the first rows of an order. The rest follow."""
    rows = np.array(order[:among], dtype=np.int64)
    if not len(rows):
        return order
    vectors = pool.vectors(rows)
    gain, picked = np.maximum(vectors @ vectors.T, 0), []
    for _ in range(min(pool.wanted, len(rows))):
        picked.append(int(gain.sum(axis=1).argmax()))
        gain = np.maximum(gain - gain[picked[-1]], 0)
    return list(dict.fromkeys([*rows[picked].tolist(), *order]))


def default(pool: Pool) -> list[int]:
    """Varied units among the most uncertain, alternating with the hunt for a label while it is scarce."""
    orders = [_spread(pool, entropy(pool), 4 * pool.wanted)]
    if pool.counts[_rarest(pool)] < SCARCE * pool.counts.mean():
        orders.append(rare(pool))
    return list(alternate(orders))


def cold_start_order(pool: Pool) -> list[int]:
    """Before any labels, where the probabilities come from the codebook: its likeliest units of each label,
    and varied ones."""
    likeliest = alternate(_ascending(-column) for column in pool.probabilities.T)
    return list(alternate([diversity(pool), likeliest]))


def alternate(orders: Iterable[Iterable[int]]) -> Iterator[int]:
    """The first of each order, then the second of each, and so on, with no repeats."""
    return iter(dict.fromkeys(each for each in chain(*zip_longest(*orders)) if each is not None))


STRATEGIES: dict[str, Callable[[Pool], list[int]]] = {
    each.__name__: each for each in (default, random, margin, entropy, rare, diversity)
}

"""Which unlabelled units would teach a model most. Each strategy gives every row, the best first."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]


def margin(probabilities: Floats, *, many: bool) -> list[int]:
    """Where the two likeliest answers are closest (Scheffer, Decomain and Wrobel 2001)."""
    if many:
        gap = np.abs(2 * probabilities - 1).min(axis=1)
    else:
        top = np.sort(probabilities, axis=1)
        gap = top[:, -1] - top[:, -2]
    return list(np.argsort(gap, kind="stable").tolist())


def rare(probabilities: Floats, label: int) -> list[int]:
    """The likeliest examples of one label."""
    return list(np.argsort(-probabilities[:, label], kind="stable").tolist())


def default(probabilities: Floats, rates: Floats, *, many: bool) -> list[int]:
    """Margin, alternating with the hunt for the rarest label while that has under half an even share."""
    orders = [margin(probabilities, many=many)]
    rarest = int(np.where(rates > 0, rates, np.inf).argmin())
    if rates[rarest] < 0.5 / len(rates):
        orders.append(rare(probabilities, rarest))
    return list(alternate(orders))


def alternate(orders: Iterable[Iterable[int]]) -> Iterator[int]:
    """The first of each order, then the second of each, and so on, with no repeats."""
    return iter(dict.fromkeys(each for each in chain(*zip_longest(*orders)) if each is not None))

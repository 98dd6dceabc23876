import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def divide(top: Floats, bottom: Floats) -> Floats:
    """Zero where the denominator is, so that undefined series can ride along with the rest."""
    return top / np.where(bottom > 0, bottom, np.inf)

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def divide(numerator: Floats, denominator: Floats) -> Floats:
    """Returns 0 where the denominator is 0, so that undefined series can be computed along with the rest."""
    return numerator / np.where(denominator > 0, denominator, np.inf)

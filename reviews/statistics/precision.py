import math

from reviews.statistics.estimate import Estimate

NARROWEST = 1e-6


def more_needed(estimate: Estimate, width: float) -> int | None:
    """How many more units, like those so far, would narrow the interval to this full width."""
    if estimate.low is None or estimate.high is None or not width >= NARROWEST:
        return None
    ratio = (estimate.high - estimate.low) / width
    return max(math.ceil(round(estimate.n * (ratio**2 - 1), 6)), 0)

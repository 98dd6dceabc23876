"""A label's rate over the whole pool, from people's votes on a sample and a model's guesses on all of it."""

from dataclasses import replace

import numpy as np

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.clusters import Clusters
from reviews.statistics.estimate import Estimate
from reviews.statistics.rates import effective_n, rate, wilson_at

# A model that caught each of a few rare cases has not shown that it catches them all, so the variances
# with and without its help each start from this many outright misses.
PRIOR_MISSES = 1.0


def prediction_powered(
    share: Floats, predicted: Floats, dialogue: Ints, pool_predicted: Floats, pool_dialogue: Ints
) -> Estimate:
    """PPI++ (Angelopoulos, Duchi and Zrnic 2023). With no help from the model it is the people-only rate.

    The first three are the reference units, which n counts. The pool is every working unit, with
    probabilities from a model that did not train on it.
    """
    n, pool = len(share), len(pool_predicted)
    if not (np.isfinite(predicted).all() and np.isfinite(pool_predicted).all()):
        return Estimate.undefined(n=n, reason="the model gave no probability for some items")
    people = rate(share, dialogue)
    if people.error is None or not pool or pool_dialogue.min() == pool_dialogue.max():
        return people
    miss, guess = share - share.mean(), predicted - predicted.mean()
    if guess @ guess < 1e-18 or miss @ guess <= 0:
        return people
    trust = min(miss @ guess / ((1 + n / pool) * (guess @ guess)), 1)
    value = np.clip([share.mean() + trust * (pool_predicted.mean() - predicted.mean())], 0, 1)

    sample = Clusters(dialogue)
    from_pool = Clusters(pool_dialogue).error(trust * (pool_predicted - pool_predicted.mean()) / pool)
    error = np.hypot(sample.error((miss - trust * guess) / n), from_pool)
    prior = PRIOR_MISSES / n**2
    gain = (people.error**2 + prior) / (error**2 + prior)
    alone = effective_n(np.array([share.mean()]), miss / n, sample.mean_weight, sample)
    low, high = wilson_at(value, alone * gain)
    return replace(people, value=value.item(), low=low.item(), high=high.item(), error=error.item())

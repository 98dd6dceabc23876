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

    The first three arguments describe the reference units, which n counts. The pool is every working unit, with
    probabilities from a model that did not train on it.
    """
    n = len(share)
    pool_size = len(pool_predicted)
    if not (np.isfinite(predicted).all() and np.isfinite(pool_predicted).all()):
        return Estimate.undefined(n=n, reason="the model gave no probability for some items")
    people_only = rate(share, dialogue)
    if people_only.error is None or not pool_size or pool_dialogue.min() == pool_dialogue.max():
        return people_only
    centred_share = share - share.mean()
    centred_prediction = predicted - predicted.mean()
    if centred_prediction @ centred_prediction < 1e-18 or centred_share @ centred_prediction <= 0:
        return people_only
    model_weight = min(
        centred_share
        @ centred_prediction
        / ((1 + n / pool_size) * (centred_prediction @ centred_prediction)),
        1,
    )
    value = np.clip([share.mean() + model_weight * (pool_predicted.mean() - predicted.mean())], 0, 1)

    sample = Clusters(dialogue)
    pool_error = Clusters(pool_dialogue).error(
        model_weight * (pool_predicted - pool_predicted.mean()) / pool_size
    )
    error = np.hypot(sample.error((centred_share - model_weight * centred_prediction) / n), pool_error)
    prior = PRIOR_MISSES / n**2
    gain = (people_only.error**2 + prior) / (error**2 + prior)
    people_only_n = effective_n(np.array([share.mean()]), centred_share / n, sample.mean_weight, sample)
    low, high = wilson_at(value, people_only_n * gain)
    return replace(people_only, value=value.item(), low=low.item(), high=high.item(), error=error.item())

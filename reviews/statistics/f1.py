"""F1 of a rater against votes. Each row is one vote, with a column for each label."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reviews.statistics.arrays import Bools, Floats, Ints, divide
from reviews.statistics.clusters import Clusters
from reviews.statistics.estimate import Estimate
from reviews.statistics.rates import continuity_correction, wilson

DRAWS = 1_000
NO_ANSWERS = Estimate.undefined(n=0, reason="there are no answers to score against")


@dataclass(frozen=True)
class _Score:
    value: Floats
    low: Floats
    high: Floats
    residual: Floats


def f1_by_label(truth: Bools, predicted: Bools, weight: Floats, dialogue: Ints, unit: Ints) -> list[Estimate]:
    if not len(unit):
        return [NO_ANSWERS] * truth.shape[1]
    clusters, scores = _scores(truth, predicted, weight, dialogue, unit)
    unused = Estimate.undefined(
        n=int(clusters.n[0]), reason="neither the people nor the rater used this label"
    )
    return [_estimate(score, clusters) if score else unused for score in scores]


def macro_f1(truth: Bools, predicted: Bools, weight: Floats, dialogue: Ints, unit: Ints) -> Estimate:
    """The mean over labels that occur. Their intervals combine by MOVER (Zou and Donner 2008)."""
    if not len(unit):
        return NO_ANSWERS
    clusters, score_by_label = _scores(truth, predicted, weight, dialogue, unit)
    scores = [score for score in score_by_label if score]
    if not scores:
        return Estimate.undefined(
            n=int(clusters.n[0]), reason="neither the people nor the rater used a label"
        )
    correlation = _correlation(np.stack([clusters.by_dialogue(score.residual) for score in scores]))

    def combined(margins: list[Floats]) -> float:
        margin = np.concatenate(margins)
        # Few dialogues can make errors seem to cancel, so labels count as independent at best.
        return float(np.sqrt(max(margin @ correlation @ margin, margin @ margin))) / len(scores)

    value = np.mean([score.value for score in scores], axis=0)
    mean = _Score(
        value,
        low=np.maximum(value - combined([score.value - score.low for score in scores]), 0),
        high=np.minimum(value + combined([score.high - score.value for score in scores]), 1),
        residual=np.mean([score.residual for score in scores], axis=0),
    )
    return _estimate(mean, clusters)


def _scores(
    truth: Bools, predicted: Bools, weight: Floats, dialogue: Ints, unit: Ints
) -> tuple[Clusters, list[_Score | None]]:
    _, first_row, index = np.unique(unit, return_index=True, return_inverse=True)
    clusters = Clusters(dialogue[first_row])

    def by_unit(rows: Bools) -> Floats:
        return np.bincount(index, weight * rows).astype(np.float64, copy=False)

    return clusters, [
        _f1(by_unit(actual & guessed), by_unit(actual | guessed), clusters)
        for actual, guessed in zip(truth.T, predicted.T, strict=True)
    ]


def _f1(both: Floats, either: Floats, clusters: Clusters) -> _Score | None:
    """F1 is 2J / (1 + J), where Jaccard's J = both / either is a share and so has Wilson's interval."""
    cases = clusters.total(either)
    if not cases[0]:
        return None
    jaccard = clusters.total(both) / cases
    residual = (both - jaccard * either) / cases
    jaccard_low, jaccard_high = wilson(jaccard, residual, either / cases, clusters)
    lenient = jaccard + continuity_correction((either - both) / cases, clusters)
    jaccard_high = np.maximum(jaccard_high, wilson(lenient, residual, either / cases, clusters)[1])
    value, low, high = (2 * share / (1 + share) for share in (jaccard, jaccard_low, jaccard_high))
    return _Score(value, low, high, residual * 2 / (1 + jaccard) ** 2)


def _correlation(residuals: Floats) -> Floats:
    """The correlation between the labels' errors.

    It cannot be seen for a label that is always right or always wrong, where each error is assumed to hit two labels.
    """
    covariance = residuals @ residuals.T
    scale = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    correlation = np.where(scale > 1e-15, divide(covariance, scale), 1 / max(len(residuals) - 1, 1))
    np.fill_diagonal(correlation, 1)
    return correlation


def _estimate(score: _Score, clusters: Clusters) -> Estimate:
    return clusters.estimates(score.value, score.low, score.high, clusters.error(score.residual))[0]


def macro_f1_gain(
    truth: Bools, first: Bools, second: Bools, weight: Floats, dialogue: Ints, n: int
) -> Estimate:
    """The second rater's macro-F1 minus the first's, by a seeded paired bootstrap over dialogues."""
    ids, cluster = np.unique(dialogue, return_inverse=True)
    if len(ids) < 2:
        return Estimate.undefined(n=n, reason="it takes answers on at least two dialogues")
    # The first row counts every dialogue once. Exponential weights never drop a rare label from a draw (Rubin 1981).
    draws = np.vstack([np.ones(len(ids)), np.random.default_rng(0).exponential(size=(DRAWS, len(ids)))])
    used = (truth | first | second).any(axis=0)

    def total(marks: NDArray[np.floating]) -> Floats:
        sums: Floats = draws @ np.column_stack([np.bincount(cluster, weight * column) for column in marks.T])
        return sums

    def macro_f1_by_draw(predicted: Bools) -> Floats:
        if not used.any():
            return np.zeros(len(draws))
        f1 = divide(2 * total(1.0 * (truth & predicted)), total(1.0 * truth + predicted))
        means: Floats = f1[:, used].mean(axis=1)
        return means

    gain = macro_f1_by_draw(second) - macro_f1_by_draw(first)
    low, high = np.quantile(gain[1:], [0.025, 0.975])
    return Estimate(float(gain[0]), float(low), float(high), n)


def expected_macro_f1(shares: Floats, predicted: Bools) -> float:
    """The value that `macro_f1` gives, from each unit's vote shares and without the cost of an interval."""
    sizes = (shares + predicted).sum(axis=0)
    return float(np.mean(2 * (shares * predicted).sum(axis=0)[sizes > 0] / sizes[sizes > 0]))

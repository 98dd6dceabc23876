"""Intraclass correlations of a single rating (Shrout and Fleiss 1979). Labels are equally spaced points."""

from dataclasses import replace

import numpy as np
from scipy.special import fdtri

from reviews.statistics.arrays import Bools, Floats
from reviews.statistics.clusters import QUANTILE
from reviews.statistics.distances import quadratic
from reviews.statistics.estimate import Estimate
from reviews.statistics.multi_rater import NO_OVERLAP, krippendorff_alpha
from reviews.statistics.votes import Votes

NAMES = ("ICC(1,1)", "ICC(2,1)", "ICC(3,1)")

# Alpha takes labels, so scores are rounded to this many steps, for the interval alone.
STEPS = 240


def icc(votes: Votes) -> dict[str, Estimate]:
    votes = _only_units(votes, votes.design.paired)
    units = len(votes.design.size)
    if units < 2:
        too_few = Estimate.undefined(n=1, reason="only one item has answers from two people")
        return dict.fromkeys(NAMES, too_few if units else NO_OVERLAP)
    return dict(zip(NAMES, (_one_way(votes), *_two_way(votes)), strict=True))


def _one_way(votes: Votes) -> Estimate:
    unit = votes.design.unit
    size = votes.design.size
    score = votes.label.astype(np.float64)
    mean = np.bincount(unit, score) / size
    between = size @ (mean - score.mean()) ** 2 / (len(size) - 1)
    within = np.sum((score - mean[unit]) ** 2) / (len(score) - len(size))
    typical_size = (len(score) - size @ size / len(score)) / (len(size) - 1)
    return _estimate(between - within, between + (typical_size - 1) * within, votes, score)


def _two_way(votes: Votes) -> tuple[Estimate, Estimate]:
    """Over the units that every annotator rated, which must be at least half of them."""
    k = int(votes.design.annotator.max()) + 1
    complete = votes.design.size == k
    n = int(complete.sum())
    if n < max(2, len(complete) / 2):
        uncrossed = Estimate.undefined(n=n, reason="too few items were rated by every annotator")
        return uncrossed, uncrossed
    votes = _only_units(votes, complete)
    unit = votes.design.unit
    annotator = votes.design.annotator
    score = votes.label - votes.label.mean()
    unit_mean = np.bincount(unit, score) / k
    leniency = np.bincount(annotator, score) / n
    centred = score - leniency[annotator]
    unit_mean_square = k * np.sum(unit_mean**2) / (n - 1)
    annotator_mean_square = n * np.sum(leniency**2) / (k - 1)
    error_mean_square = np.sum((centred - unit_mean[unit]) ** 2) / ((n - 1) * (k - 1))
    total = unit_mean_square + (k - 1) * error_mean_square
    absolute = _estimate(
        unit_mean_square - error_mean_square,
        total + k * (annotator_mean_square - error_mean_square) / n,
        votes,
        score,
    )
    consistency = _estimate(unit_mean_square - error_mean_square, total, votes, centred)
    widened = _widen_for_sampled_annotators(
        absolute, unit_mean_square, annotator_mean_square, error_mean_square, k
    )
    return widened, consistency


def _estimate(shared_variance: float, total_variance: float, votes: Votes, score: Floats) -> Estimate:
    """Interval alpha estimates the same ratio, and its interval needs no normal or independent ratings."""
    if total_variance < 1e-12:
        return Estimate.undefined(n=len(votes.design.size), reason="the ratings do not vary between items")
    value = float(shared_variance / total_variance)
    step = np.rint((score - score.min()) / np.ptp(score) * STEPS).astype(np.int64)
    alpha = krippendorff_alpha(votes.with_labels(step), quadratic(STEPS + 1))
    if alpha.value is None or alpha.low is None or alpha.high is None or alpha.error is None:
        return replace(alpha, value=value)
    factor = (1 - value) / (1 - alpha.value) if max(value, alpha.value) < 1 - 1e-9 else 1.0
    low, high = (1 - factor * (1 - bound) for bound in (alpha.low, alpha.high))
    return Estimate(value, min(max(low, -1.0), value), high, alpha.n, error=factor * alpha.error)


def _widen_for_sampled_annotators(
    estimate: Estimate,
    unit_mean_square: float,
    annotator_mean_square: float,
    error_mean_square: float,
    k: int,
) -> Estimate:
    """ICC(2,1) takes the annotators as a sample too, so widen to Shrout and Fleiss's interval, which does."""
    value = estimate.value
    n = estimate.n
    if value is None or estimate.low is None or estimate.high is None or not 0 < value < 1:
        return estimate
    annotator_term = k * value * annotator_mean_square
    error_term = (n * (1 + (k - 1) * value) - k * value) * error_mean_square
    degrees_of_freedom = (
        (k - 1) * (n - 1) * (annotator_term + error_term) ** 2 / ((n - 1) * annotator_term**2 + error_term**2)
    )
    low, high = (
        float(
            n
            * (unit_mean_square - f * error_mean_square)
            / (f * (k * annotator_mean_square + (k * n - k - n) * error_mean_square) + n * unit_mean_square)
        )
        for f in fdtri(n - 1, degrees_of_freedom, [QUANTILE, 1 - QUANTILE])
    )
    return replace(estimate, low=min(estimate.low, max(low, -1.0)), high=max(estimate.high, high))


def _only_units(votes: Votes, units: Bools) -> Votes:
    return votes if units.all() else votes.where(units[votes.design.unit])

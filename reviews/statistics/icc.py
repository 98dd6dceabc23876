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
    votes = _keep(votes, votes.design.paired)
    units = len(votes.design.size)
    if units < 2:
        too_few = Estimate.undefined(n=1, reason="only one item has answers from two people")
        return dict.fromkeys(NAMES, too_few if units else NO_OVERLAP)
    return dict(zip(NAMES, (_one_way(votes), *_two_way(votes)), strict=True))


def _one_way(votes: Votes) -> Estimate:
    unit, size = votes.design.unit, votes.design.size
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
    votes = _keep(votes, complete)
    unit, annotator = votes.design.unit, votes.design.annotator
    score = votes.label - votes.label.mean()
    unit_mean, leniency = np.bincount(unit, score) / k, np.bincount(annotator, score) / n
    centred = score - leniency[annotator]
    rows = k * np.sum(unit_mean**2) / (n - 1)
    columns = n * np.sum(leniency**2) / (k - 1)
    noise = np.sum((centred - unit_mean[unit]) ** 2) / ((n - 1) * (k - 1))
    total = rows + (k - 1) * noise
    absolute = _estimate(rows - noise, total + k * (columns - noise) / n, votes, score)
    return _for_any_annotators(absolute, rows, columns, noise, k), _estimate(
        rows - noise, total, votes, centred
    )


def _estimate(shared: float, total: float, votes: Votes, score: Floats) -> Estimate:
    """Interval alpha estimates the same ratio, and its interval needs no normal or independent ratings."""
    if total < 1e-12:
        return Estimate.undefined(n=len(votes.design.size), reason="the ratings do not vary between items")
    value = float(shared / total)
    step = np.rint((score - score.min()) / np.ptp(score) * STEPS).astype(np.int64)
    alpha = krippendorff_alpha(votes.with_labels(step), quadratic(STEPS + 1))
    if alpha.value is None or alpha.low is None or alpha.high is None or alpha.error is None:
        return replace(alpha, value=value)
    factor = (1 - value) / (1 - alpha.value) if max(value, alpha.value) < 1 - 1e-9 else 1.0
    low, high = (1 - factor * (1 - bound) for bound in (alpha.low, alpha.high))
    return Estimate(value, min(max(low, -1.0), value), high, alpha.n, error=factor * alpha.error)


def _for_any_annotators(estimate: Estimate, rows: float, columns: float, noise: float, k: int) -> Estimate:
    """ICC(2,1) takes the annotators as a sample too, so widen to Shrout and Fleiss's interval, which does."""
    value, n = estimate.value, estimate.n
    if value is None or estimate.low is None or estimate.high is None or not 0 < value < 1:
        return estimate
    leniency, rest = k * value * columns, (n * (1 + (k - 1) * value) - k * value) * noise
    freedom = (k - 1) * (n - 1) * (leniency + rest) ** 2 / ((n - 1) * leniency**2 + rest**2)
    low, high = (
        float(n * (rows - f * noise) / (f * (k * columns + (k * n - k - n) * noise) + n * rows))
        for f in fdtri(n - 1, freedom, [QUANTILE, 1 - QUANTILE])
    )
    return replace(estimate, low=min(estimate.low, max(low, -1.0)), high=max(estimate.high, high))


def _keep(votes: Votes, units: Bools) -> Votes:
    return votes if units.all() else votes.where(units[votes.design.unit])

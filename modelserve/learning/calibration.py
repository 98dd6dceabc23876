"""From any model's scores to probabilities, and from probabilities to the labels that make the best macro-F1."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from modelserve.learning.strategies import Array

# How far one label's slope may stray from the others', and all of them from that of a fair model.
STRAY, PRIOR_SLOPE, PRIOR_WEIGHT = 3.0, 1.0, 0.5
STEPS = np.geomspace(1 / 3, 6, 25)


@dataclass
class Calibration:
    """Plain lists, so that a version's settings can hold it."""

    many: bool
    slope: list[float]
    offset: list[float]
    # One label is chosen by the greatest probability times this. Of several, each is where that passes a half.
    boost: list[float]

    @classmethod
    def fit(cls, held_out: Array, shares: Array, *, many: bool) -> Self:
        """Platt's scaling for each label, or vector scaling (Guo et al. 2017), on scores of items not trained on."""
        count, centre, spread = (
            shares.shape[1],
            held_out.mean(axis=0),
            float(held_out.std(axis=0).mean()) + 1e-6,
        )
        standard = (held_out.astype(np.float64) - centre) / spread
        # Half an example of each label, so that one never seen stays possible but unlikely.
        rate = (shares.sum(axis=0) + 0.5) / (len(shares) + 1)
        start = special.logit(rate) if many else np.log(rate)

        def loss(flat: Array) -> tuple[float, Array]:
            slope, offset = flat.reshape(2, count)
            logits = standard * slope + offset
            logs = special.log_expit(logits) if many else special.log_softmax(logits, axis=1)
            value = -(shares * logs).sum() - (((1 - shares) * (logs - logits)).sum() if many else 0)
            error, apart, moved = np.exp(logs) - shares, slope - slope.mean(), offset - start
            value += (
                STRAY * apart @ apart + PRIOR_WEIGHT * (slope.mean() - PRIOR_SLOPE) ** 2 + 0.1 * moved @ moved
            )
            pull = 2 * STRAY * apart + 2 * PRIOR_WEIGHT * (slope.mean() - PRIOR_SLOPE) / count
            return value, np.concatenate(
                [(error * standard).sum(axis=0) + pull, error.sum(axis=0) + 0.2 * moved]
            )

        # Too few labels can make the scores look backwards, and turning them round would be worse.
        bounds = [(0.2, None)] * count + [(None, None)] * count
        found = optimize.minimize(
            loss,
            np.concatenate([np.ones(count), start]),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            tol=1e-6,
        )
        slope, offset = found.x.reshape(2, count)
        return cls(
            many, (slope / spread).tolist(), (offset - slope * centre / spread).tolist(), [1.0] * count
        )

    def probabilities(self, scores: Array) -> Array:
        logits = scores * np.array(self.slope) + np.array(self.offset)
        return np.asarray(special.expit(logits) if self.many else special.softmax(logits, axis=1))

    def tune(self, probabilities: Array) -> None:
        """Sets each label's threshold for the F1 expected on these items, whose labels need not be known.

        The labelled items cannot stand in for the pool, since active learning picked them.
        """
        expected = probabilities.sum(axis=0)
        for label in [*range(len(self.boost))] * (1 if self.many else 2):
            if self.many:
                own = probabilities[:, label]
                chosen = np.outer(STEPS, own) >= 0.5
                f1 = chosen @ own / (chosen.sum(axis=1) + expected[label] + 1e-9)
            else:
                others = probabilities * np.where(np.arange(len(self.boost)) == label, 0, self.boost)
                wins = np.outer(STEPS, probabilities[:, label]) > others.max(axis=1)
                runner_up = np.eye(len(self.boost))[others.argmax(axis=1)]
                hits, picks = ~wins @ (runner_up * probabilities), ~wins @ runner_up
                hits[:, label], picks[:, label] = wins @ probabilities[:, label], wins.sum(axis=1)
                f1 = (hits / (picks + expected + 1e-9)).sum(axis=1)
            # Among equals, the least change.
            self.boost[label] = float(STEPS[np.argmax(f1 - 1e-6 * np.abs(np.log(STEPS)))])

    def leaning(self, probabilities: Array) -> Array:
        """Probabilities under the thresholds: the label to suggest is the greatest, or each one past a half."""
        return boosted(probabilities, self.boost, many=self.many)

    def chosen(self, probabilities: Array) -> Array:
        leaning = self.leaning(probabilities)
        return np.asarray(
            leaning >= 0.5 if self.many else np.eye(leaning.shape[1], dtype=bool)[leaning.argmax(axis=1)]
        )


def boosted(probabilities: Array, boost: list[float], *, many: bool) -> Array:
    raised = probabilities * np.array(boost)
    return np.asarray(
        np.minimum(raised, 1) if many else raised / np.maximum(raised.sum(axis=1, keepdims=True), 1e-12)
    )

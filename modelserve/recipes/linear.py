"""Class-balanced logistic regression on vote shares.

scikit-learn's takes neither soft labels nor a dense block beside a sparse one. Stacking the two as one
sparse matrix, and a row for each vote, is what makes retraining slow, so the loss is written out here.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special
from threadpoolctl import threadpool_limits

Floats = NDArray[Any]
PENALTY = 0.5
# The bias that rules out a label which no one gave.
NEVER = -20.0


class Inputs(NamedTuple):
    dense: Floats
    sparse: Any

    @classmethod
    def join(cls, blocks: Sequence["Inputs"]) -> "Inputs":
        return cls(
            np.hstack([block.dense for block in blocks]), sparse.hstack([b.sparse for b in blocks], "csr")
        )

    def times(self, weight: float) -> "Inputs":
        return Inputs(self.dense * weight, self.sparse * weight)

    def rows(self, which: NDArray[Any]) -> "Inputs":
        return Inputs(self.dense[which], self.sparse[which])

    def logits(self, weights: Floats) -> Floats:
        """The rows of `weights` are the bias, the dense block's and the sparse block's."""
        split = 1 + self.dense.shape[1]
        logits: Floats = weights[0] + self.dense @ weights[1:split] + self.sparse @ weights[split:]
        return logits.astype(np.float64)


def fit(inputs: Inputs, shares: Floats, *, many: bool) -> dict[str, Floats]:
    rate = shares.mean(axis=0)
    learnt = (rate > 0) & (rate < 1)
    weights = np.zeros((1 + inputs.dense.shape[1] + inputs.sparse.shape[1], len(rate)), dtype=np.float32)
    weights[0] = np.where(rate > 0, -NEVER, NEVER)
    if learnt.any():
        weights[:, learnt] = _minimise(inputs, shares[:, learnt], len(weights), many=many)
    return {"weights": weights}


def _minimise(inputs: Inputs, shares: Floats, height: int, *, many: bool) -> Floats:
    rate = shares.mean(axis=0)
    yes = shares / (rate * (2 if many else len(rate)))
    no = (1 - shares) / (2 * (1 - rate))

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(height, -1).astype(np.float32)
        logits = inputs.logits(weights)
        if many:
            value = -(yes * special.log_expit(logits) + no * special.log_expit(-logits)).sum()
            slope = (yes + no) * special.expit(logits) - yes
        else:
            logs = special.log_softmax(logits, axis=1)
            value, slope = -(yes * logs).sum(), yes.sum(axis=1, keepdims=True) * np.exp(logs) - yes
        slope = slope.astype(np.float32)
        gradient = np.vstack([slope.sum(axis=0), inputs.dense.T @ slope, inputs.sparse.T @ slope])
        gradient[1:] += PENALTY * weights[1:]
        return value + PENALTY / 2 * float((weights[1:] ** 2).sum()), gradient.ravel().astype(np.float64)

    # The products are too small to gain from threads, which spin and starve the web server.
    with threadpool_limits(1):
        options = {"maxiter": 200, "ftol": 1e-5, "maxcor": 5}
        found = optimize.minimize(
            loss, np.zeros(height * len(rate)), jac=True, method="L-BFGS-B", options=options
        )
    return np.asarray(found.x).reshape(height, -1)


def predict(inputs: Inputs, arrays: Mapping[str, Floats], *, many: bool) -> Floats:
    logits = inputs.logits(arrays["weights"])
    return np.asarray(special.expit(logits) if many else special.softmax(logits, axis=1))


def cross_fit(inputs: Inputs, shares: Floats, fold: NDArray[Any], *, many: bool) -> Floats:
    """Each row's probabilities, from a model fitted to the other folds."""
    guessed = np.full(shares.shape, 0.5 if many else 1 / shares.shape[1])
    for held in (fold == each for each in np.unique(fold)):
        if not held.all():
            guessed[held] = predict(
                inputs.rows(held), fit(inputs.rows(~held), shares[~held], many=many), many=many
            )
    return guessed

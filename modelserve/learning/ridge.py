"""Least squares on vote shares. It scores as well as logistic regression here, and has a closed form for what
it would have said of each dialogue had that been left out. So every retraining is cross-validated for free."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from modelserve.learning.inputs import Array, Inputs

PENALTY = 4.0
# Past this many rows, the closed form takes too long, and folds take its place.
MOST_EXACT, FOLDS = 3_000, 4
CHOOSING_ON = 1_000


class Fit(NamedTuple):
    view: Sequence[float]
    weights: Array
    bias: Array
    held_out: Array

    def scores(self, blocks: Sequence[Inputs]) -> Array:
        return scores(blocks, self.view, self.weights, self.bias)


def scores(blocks: Sequence[Inputs], view: Sequence[float], weights: Array, bias: Array) -> Array:
    total, dense_at = bias.copy(), 0
    kept = [(block, weight) for block, weight in zip(blocks, view, strict=False) if weight]
    sparse_at = sum(block.dense.shape[1] for block, _ in kept)
    for block, weight in kept:
        wide, long = block.dense.shape[1], block.sparse.shape[1]
        own = np.vstack([weights[dense_at : dense_at + wide], weights[sparse_at : sparse_at + long]])
        total = total + np.float32(weight) * block.times(own)
        dense_at, sparse_at = dense_at + wide, sparse_at + long
    return total


def fit(
    blocks: Sequence[Inputs],
    views: Sequence[Sequence[float]],
    shares: Array,
    groups: Array,
    weights: Array | None = None,
) -> Fit:
    """A view weighs the blocks. The one that best predicts held-out dialogues is taken."""
    bias = shares.mean(axis=0).astype(np.float32)
    targets = (shares - bias).astype(np.float32)
    # A row that counts for less is held to less, by a greater penalty.
    penalty = np.full(len(groups), PENALTY, dtype=np.float32) / (
        1 if weights is None else weights.astype(np.float32)
    )
    # Groups are hashes, so the lowest are a random sample.
    some = (
        np.arange(len(groups))
        if len(groups) <= CHOOSING_ON
        else np.argsort(groups, kind="stable")[:CHOOSING_ON]
    )
    grams = np.array([block.rows(some).gram() for block in blocks])
    tried = [
        _exact(
            np.tensordot(np.square(view[: len(grams)], dtype=np.float32), grams, 1),
            targets[some],
            groups[some],
            penalty[some],
        )
        for view in views
    ]
    spread = targets.var(axis=0) + 0.01
    best = int(np.argmin([((held - targets[some]) ** 2 / spread).sum() for _, held in tried]))
    inputs = Inputs.join(blocks, views[best])
    if len(some) == len(groups):
        dual, held_out = tried[best]
    elif len(groups) <= MOST_EXACT:
        dual, held_out = _exact(inputs.gram(), targets, groups, penalty)
    else:
        dual, held_out = _iterative(inputs, targets, penalty), np.zeros_like(targets)
        for held in (groups % FOLDS == fold for fold in range(FOLDS)):
            if held.any() and not held.all():
                rest = inputs.rows(~held)
                held_out[held] = inputs.rows(held).times(
                    rest.transposed_times(_iterative(rest, targets[~held], penalty[~held]))
                )
    return Fit(views[best], inputs.transposed_times(dual), bias, held_out + bias)


def _exact(gram: Array, targets: Array, groups: Array, penalty: Array) -> tuple[Array, Array]:
    """The dual weights, and the predictions with each row's group left out."""
    gram[np.diag_indices_from(gram)] += penalty
    inverse = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    dual = inverse @ targets
    residuals = dual / np.diag(inverse)[:, None]
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(rows) > 1:
            residuals[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], dual[rows])
    return dual, targets - residuals


def _iterative(inputs: Inputs, targets: Array, penalty: Array) -> Array:
    def product(flat: Array) -> Array:
        dual = flat.reshape(targets.shape).astype(np.float32)
        return np.ravel(inputs.times(inputs.transposed_times(dual)) + penalty[:, None] * dual)

    solved, _ = cg(
        LinearOperator((targets.size,) * 2, product, dtype=np.float32),
        targets.ravel(),
        rtol=1e-2,
        maxiter=100,
    )
    return np.asarray(solved, dtype=np.float32).reshape(targets.shape)

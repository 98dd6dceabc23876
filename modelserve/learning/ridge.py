"""Ridge regression on vote shares.

It scores as well as logistic regression here, and has a closed form for what it would have predicted for each dialogue
had that dialogue been left out. Every retraining is therefore cross-validated at no extra cost.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from modelserve.learning.inputs import Array, Inputs

PENALTY = 4.0
# Past this many rows the closed form takes too long, and cross-validation in `FOLDS` folds takes its place.
MAX_EXACT_ROWS = 3_000
FOLDS = 4
# The view is chosen on a sample of at most this many rows.
MAX_SELECTION_ROWS = 1_000


class Fit(NamedTuple):
    # The chosen weight of each block.
    view: Sequence[float]
    weights: Array
    bias: Array
    # The guesses are multiplied by this and added to the scores.
    trust: float
    # For each training row, the scores of a model that did not see the row's group.
    held_out: Array


def scores(blocks: Sequence[Inputs], view: Sequence[float], weights: Array, bias: Array) -> Array:
    """The rows of `weights` are ordered as `Inputs.join` orders columns: all dense ones, then all sparse ones."""
    weighted = [(block, weight) for block, weight in zip(blocks, view, strict=False) if weight]
    total = bias.copy()
    dense_start = 0
    sparse_start = sum(block.dense.shape[1] for block, _ in weighted)
    for block, weight in weighted:
        dense_end = dense_start + block.dense.shape[1]
        sparse_end = sparse_start + block.sparse.shape[1]
        block_weights = np.vstack([weights[dense_start:dense_end], weights[sparse_start:sparse_end]])
        total = total + np.float32(weight) * block.times(block_weights)
        dense_start = dense_end
        sparse_start = sparse_end
    return total


def fit(
    blocks: Sequence[Inputs],
    views: Sequence[Sequence[float]],
    shares: Array,
    groups: Array,
    weights: Array,
    guesses: Array,
) -> Fit:
    """Fits the view that best predicts held-out dialogues. The first stands unless another is clearly better.

    A block is the inputs for one part of each unit, such as the reply or its context, and a view is a weight for each
    block. `shares` has the share of votes for each label. Rows with the same `groups` entry are held out together.
    `guesses` are scores that needed no labels. The regression learns what they miss, and they count for as much as
    they help on held-out rows.
    """
    label_count = shares.shape[1]
    means = np.hstack([shares, guesses]).mean(axis=0).astype(np.float32)
    # Ridge regression is linear in its targets, so one solution serves for any trust in the guesses.
    targets = np.hstack([shares, guesses]).astype(np.float32) - means
    # In the dual form, a row is made to count for less by giving it a greater penalty.
    penalty = PENALTY / weights.astype(np.float32)
    if len(groups) <= MAX_SELECTION_ROWS:
        sample = np.arange(len(groups))
    else:
        # Groups are hashes, so the lowest are a random sample.
        sample = np.argsort(groups, kind="stable")[:MAX_SELECTION_ROWS]
    grams = np.array([block.rows(sample).gram() for block in blocks])
    solutions = [
        _exact(
            np.tensordot(np.square(view, dtype=np.float32), grams, 1),
            targets[sample],
            groups[sample],
            penalty[sample],
        )
        for view in views
    ]
    variance = shares.var(axis=0) + 0.01
    residuals = [targets[sample] - predicted for _, predicted in solutions]
    best = _clearly_least(
        [(_corrected(rows, _trust(rows)) ** 2 / variance).sum(axis=1) for rows in residuals]
    )
    inputs = Inputs.join(blocks, views[best])
    if len(sample) == len(groups):
        dual, held_out = solutions[best]
    elif len(groups) <= MAX_EXACT_ROWS:
        dual, held_out = _exact(inputs.gram(), targets, groups, penalty)
    else:
        dual = _iterative(inputs, targets, penalty)
        held_out = _cross_validated(inputs, targets, groups, penalty)
    trust = _trust(targets - held_out)
    return Fit(
        views[best],
        inputs.transposed_times(_corrected(dual, trust)),
        means[:label_count] - np.float32(trust) * means[label_count:],
        trust,
        shares - _corrected(targets - held_out, trust),
    )


def _corrected(columns: Array, trust: float) -> Array:
    """Takes the columns for the guesses, times the trust, from those for the labels."""
    of_labels, of_guesses = np.hsplit(columns, 2)
    return np.asarray(of_labels - np.float32(trust) * of_guesses)


def _trust(residuals: Array) -> float:
    """The slope of the labels' residuals on the guesses' residuals, less its standard error."""
    of_labels, of_guesses = np.hsplit(residuals, 2)
    products = of_labels * of_guesses
    return max(float((products.sum() - np.linalg.norm(products)) / (np.square(of_guesses).sum() + 1e-6)), 0)


def _clearly_least(errors_by_view: Sequence[Array]) -> int:
    """The view with the least error, each but the first being handicapped by a standard error of its difference."""
    differences = [errors - errors_by_view[0] for errors in errors_by_view]
    return int(np.argmin([rows.sum() + rows.std() * np.sqrt(len(rows)) for rows in differences]))


def _cross_validated(inputs: Inputs, targets: Array, groups: Array, penalty: Array) -> Array:
    held_out = np.zeros_like(targets)
    for fold in range(FOLDS):
        in_fold = groups % FOLDS == fold
        if in_fold.any() and not in_fold.all():
            training = inputs.rows(~in_fold)
            dual = _iterative(training, targets[~in_fold], penalty[~in_fold])
            held_out[in_fold] = inputs.rows(in_fold).times(training.transposed_times(dual))
    return held_out


def _exact(gram: Array, targets: Array, groups: Array, penalty: Array) -> tuple[Array, Array]:
    """Returns the dual weights, and the predictions with each row's group left out."""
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
    """Finds the dual weights by conjugate gradients, without forming the Gram matrix."""

    def product(flat: Array) -> Array:
        dual = flat.reshape(targets.shape).astype(np.float32)
        return np.ravel(inputs.times(inputs.transposed_times(dual)) + penalty[:, None] * dual)

    solution, _ = cg(
        LinearOperator((targets.size,) * 2, product, dtype=np.float32),
        targets.ravel(),
        rtol=1e-2,
        maxiter=100,
    )
    return np.asarray(solution, dtype=np.float32).reshape(targets.shape)

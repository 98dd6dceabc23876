"""Logistic regression and a linear SVM on TF-IDF, each label against the rest, as papers report them."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from modelserve.classifiers.recipes import Fitted, Report, quick
from modelserve.classifiers.recipes.quick import load
from modelserve.classifiers.snapshots import Snapshot
from modelserve.learning.inputs import Array, Inputs
from modelserve.text.features import Features

__all__ = ["fit", "load"]
FOLDS = 4
# The score of a label that no one gave, or minus that of one that everyone did.
NEVER = -3.0


def fit(snapshot: Snapshot, features: Features, settings: dict[str, Any], report: Report) -> Fitted:
    blocks, arrays = quick.design([unit.passage for unit in snapshot.units], "", features)
    view = (1.0, 0.5 * (len(blocks) > 1))
    rows, held_out = Inputs.join(blocks, view).sparse, np.full(snapshot.shares.shape, np.nan)

    def solve(which: Array) -> Array:
        """The last row is the bias."""
        columns = []
        for given in (snapshot.shares[which] >= 0.5).T:
            if given.all() or not given.any():
                columns.append([*np.zeros(rows.shape[1]), -NEVER if given.any() else NEVER])
                continue
            kind = (
                LinearSVC(C=0.5)
                if settings["recipe"] == "svm"
                else LogisticRegression(C=3, solver="liblinear")
            )
            found = kind.set_params(class_weight="balanced", random_state=settings["seed"]).fit(
                rows[which], given, snapshot.weights[which]
            )
            columns.append([*found.coef_[0], found.intercept_[0]])
        return np.array(columns, dtype=np.float32).T

    fold = np.unique(snapshot.groups, return_inverse=True)[1] % FOLDS
    for held in (fold == each for each in range(FOLDS)):
        if held.any() and not held.all():
            weights = solve(~held)
            held_out[held] = rows[held] @ weights[:-1] + weights[-1]
    weights = solve(fold >= 0)
    model = quick.Linear("", view, arrays | {"weights": weights[:-1], "bias": weights[-1]})
    return Fitted(model, held_out, {"encoder": "", "view": view})

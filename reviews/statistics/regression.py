"""Whether the effect of one factor depends on another: a logistic GEE, clustered by dialogue."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, fdtrc, stdtr, stdtrit

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.clusters import QUANTILE
from reviews.statistics.estimate import Estimate

FEWEST_DIALOGUES = 5
MOST_CELLS = 60
MOST_STEPS = 25
# The exponential of anything larger overflows.
LARGEST_LOG = 300.0


@dataclass(frozen=True)
class Term:
    """A level of one factor at the other's lowest code, a level of each (their interaction), or a covariate."""

    first: int | None
    second: int | None
    covariate: str
    odds_ratio: Estimate
    p: float | None


@dataclass(frozen=True)
class Regression:
    p: float | None
    """The joint Wald test of the interaction."""
    terms: list[Term]
    n: int
    reason: str = ""
    dropped: tuple[str, ...] = ()
    """Covariates that are constant, or that follow from the factors and the covariates before them."""


def interaction(
    share: Floats, first: Ints, second: Ints, covariates: Mapping[str, Floats], dialogue: Ints
) -> Regression:
    """Liang and Zeger (1986), with independence as the working correlation.

    Each factor's lowest code is its baseline. A covariate's odds ratio is for one of its own units.
    """
    n, share = len(share), np.asarray(share, np.float64)
    (rows, row), (columns, column) = (np.unique(factor, return_inverse=True) for factor in (first, second))
    cells, cell = len(rows) * len(columns), row * len(columns) + column
    if min(len(rows), len(columns)) < 2:
        return Regression(None, [], n, "each of the two fields needs at least two values")
    if cells > MOST_CELLS:
        return Regression(None, [], n, f"the two fields have more than {MOST_CELLS} combinations")
    if not all(np.isfinite(values).all() for values in covariates.values()):
        return Regression(None, [], n, "a covariate has missing values")
    cluster = np.unique(dialogue, return_inverse=True)[1]
    keys, sizes = np.unique(cluster * cells + cell, return_counts=True)
    if reason := _thin(share, cell, np.bincount(keys % cells, minlength=cells)):
        return Regression(None, [], n, reason)

    names, scales, standard = _usable(covariates, cell)
    dropped = tuple(name for name in covariates if name not in names)
    fit = _fit(share, cell, standard, cluster)
    if fit is None:
        return Regression(None, [], n, "a covariate separates the answers perfectly", dropped)

    # The fit has a coefficient for each cell. These contrasts turn them into effects against the baselines.
    contrast = np.diag(np.concatenate([np.ones(cells), 1 / scales]))
    contrast[:cells, :cells] = np.kron(_against_first(len(rows)), _against_first(len(columns)))
    log_odds, covariance = contrast @ fit[0], contrast @ fit[1] @ contrast.T
    labels = [(a, b, "") for a in [None, *rows[1:].tolist()] for b in [None, *columns[1:].tolist()]]
    labels += [(None, None, name) for name in names]
    joint = [index for index, (a, b, _) in enumerate(labels) if a is not None and b is not None]
    spread = covariance[np.ix_(joint, joint)]
    if cluster.max() < len(labels) or np.linalg.eigvalsh(spread).min() < 1e-12:
        return Regression(None, [], n, "too few dialogues differ to estimate the errors", dropped)

    # Robust errors are too small where a cell has few dialogues, so the thinnest sets the degrees of freedom.
    freedom = max((np.bincount(cell) ** 2 / np.bincount(keys % cells, sizes**2)).min() - 1, 1)
    wald = log_odds[joint] @ np.linalg.solve(spread, log_odds[joint])
    errors = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    order = sorted(range(1, len(labels)), key=lambda i: (i >= cells, i in joint, labels[i][0] is None))
    terms = [Term(*labels[i], *_odds_ratio(log_odds[i], errors[i], freedom, n)) for i in order]
    return Regression(float(fdtrc(len(joint), freedom, wald / len(joint))), terms, n, dropped=dropped)


def _thin(share: Floats, cell: Ints, dialogues: Ints) -> str:
    if not dialogues.all():
        return "a combination of the two fields has no answers"
    if dialogues.min() < FEWEST_DIALOGUES:
        return f"a combination of the two fields has fewer than {FEWEST_DIALOGUES} dialogues"
    if not (np.bincount(cell, share).all() and np.bincount(cell, 1 - share).all()):
        return "in a combination of the two fields, the label was given never or always"
    return ""


def _usable(covariates: Mapping[str, Floats], cell: Ints) -> tuple[list[str], Floats, Floats]:
    """The names, standard deviations and standardised rows of the covariates that add something."""
    names, scales, standard = [], [], []
    basis: list[Floats] = []
    for name, values in covariates.items():
        if values.min() == values.max():
            continue
        scaled = (values - values.mean()) / values.std()
        new = scaled - (np.bincount(cell, scaled) / np.bincount(cell))[cell]
        for known in basis:
            new -= (new @ known) * known
        if new.std() > 1e-5:
            basis.append(new / np.linalg.norm(new))
            names.append(name)
            scales.append(values.std())
            standard.append(scaled)
    return names, np.array(scales), np.reshape(standard, (len(names), len(cell)))


def _fit(share: Floats, cell: Ints, covariates: Floats, cluster: Ints) -> tuple[Floats, Floats] | None:
    """Newton's method and the sandwich covariance, or None where the coefficients run away."""
    from scipy.sparse import csr_array

    cells, rate = cell.max() + 1, np.bincount(cell, share) / np.bincount(cell)
    beta = np.concatenate([np.log(rate / (1 - rate)), np.zeros(len(covariates))])

    def linear(beta: Floats) -> Floats:
        return np.asarray(beta[cell] + beta[cells:] @ covariates)

    def totals(values: Floats) -> Floats:
        return np.concatenate([np.bincount(cell, values), covariates @ values])

    def loss(beta: Floats) -> float:
        logit = linear(beta)
        return float(np.sum(np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))) - share @ logit)

    for _ in range(MOST_STEPS):
        fitted = expit(linear(beta))
        weight = fitted * (1 - fitted)
        information = np.diag(np.concatenate([np.bincount(cell, weight), np.zeros(len(covariates))]))
        for index, values in enumerate(covariates, cells):
            information[index] = information[:, index] = totals(weight * values)
        if np.linalg.eigvalsh(information).min() < 1e-8:
            return None
        step = np.linalg.solve(information, totals(share - fitted))
        if np.abs(step).max() < 1e-8:
            break
        # A long step can overshoot, as it does when a few replies are far longer than the rest.
        while np.abs(step).max() > 0.1 and loss(beta + step) > loss(beta):
            step /= 2
        beta = beta + step
    else:
        return None
    miss, dialogues = share - fitted, np.arange(cluster.max() + 1)
    scores = csr_array(
        (
            np.concatenate([miss, *(np.bincount(cluster, miss * values) for values in covariates)]),
            (
                np.concatenate([cluster, np.tile(dialogues, len(covariates))]),
                np.concatenate([cell, np.repeat(np.arange(cells, len(beta)), len(dialogues))]),
            ),
        )
    )
    bread = np.linalg.inv(information)
    return beta, bread @ (scores.T @ scores).toarray() @ bread


def _against_first(levels: int) -> Floats:
    contrast = np.eye(levels)
    contrast[1:, 0] = -1
    return contrast


def _odds_ratio(log_odds: float, error: float, freedom: float, n: int) -> tuple[Estimate, float]:
    margin = stdtrit(freedom, QUANTILE) * error
    logs = np.clip([log_odds, log_odds - margin, log_odds + margin], -LARGEST_LOG, LARGEST_LOG)
    value, low, high = np.exp(logs).tolist()
    p = 2 * float(stdtr(freedom, -abs(log_odds) / error))
    return Estimate(value, low, high, n, error=float(value * error)), p

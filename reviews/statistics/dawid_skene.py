"""The likeliest label of each unit, and how each annotator strays from it."""

from dataclasses import dataclass

import numpy as np

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.votes import Votes

MAX_STEPS = 200
# The gain in log likelihood, for each vote, below which a further step is not worth taking.
TOLERANCE = 1e-6
# Each row of an annotator's confusions starts from the team's, which weighs as much as this many units.
# Without it, someone with three votes looks infallible and overrules everyone else.
PRIOR_UNITS = 1.0
MIN_COUNT = 1e-6


@dataclass(frozen=True, eq=False)
class Consensus:
    """Units and annotators are in the order of their ids."""

    posterior: Floats
    """[unit, true label]"""
    confusions: Floats
    """[annotator, true label, given label]. A row with no support only repeats the team's."""
    support: Floats
    """[annotator, true label]: the expected number of such units that they voted on."""
    prevalence: Floats


def fit_consensus(votes: Votes, k: int) -> Consensus:
    """Dawid and Skene (1979), by expectation-maximisation from each unit's shares of votes."""
    from scipy.sparse import csr_array

    if not len(votes.unit):
        return Consensus(np.zeros((0, k)), np.zeros((0, k, k)), np.zeros((0, k)), np.ones(k) / max(k, 1))
    design = votes.design
    annotator_count = int(design.annotator.max()) + 1
    cell = design.annotator * k + votes.label
    example, pattern, repeats = _patterns(design.unit, cell, annotator_count * k)
    is_example = example[pattern[design.unit]] == design.unit
    vote_matrix = csr_array(
        (np.ones(is_example.sum()), (pattern[design.unit[is_example]], cell[is_example])),
        shape=(len(example), annotator_count * k),
    )
    # Labels run down the rows here, since NumPy reduces a short last axis slowly.
    posterior = (vote_matrix @ np.tile(np.eye(k), (annotator_count, 1))).T / design.size[example]
    likelihood = -np.inf
    for _ in range(MAX_STEPS):
        expected = posterior * repeats
        prevalence = expected.sum(axis=1) / repeats.sum()
        counts = (vote_matrix.T @ expected.T).reshape(annotator_count, k, k).transpose(0, 2, 1)
        confusions = _normalise(counts + PRIOR_UNITS * _normalise(counts.sum(axis=0) + MIN_COUNT))
        log_confusions = np.log(confusions).transpose(0, 2, 1).reshape(-1, k)
        log_joint = np.ascontiguousarray((vote_matrix @ log_confusions).T)
        log_joint += np.log(prevalence, out=np.full(k, -np.inf), where=prevalence > 0)[:, None]
        max_log_joint = log_joint.max(axis=0)
        posterior = np.exp(log_joint - max_log_joint)
        total = posterior.sum(axis=0)
        posterior /= total
        previous = likelihood
        likelihood = (max_log_joint + np.log(total)) @ repeats / len(cell)
        if abs(likelihood - previous) < TOLERANCE:
            break
    expected = posterior * repeats
    support = (vote_matrix.T @ expected.T).reshape(annotator_count, k, k).sum(axis=1)
    return Consensus(posterior.T[pattern], confusions, support, expected.sum(axis=1) / repeats.sum())


def _patterns(unit: Ints, cell: Ints, cells: int) -> tuple[Ints, Ints, Ints]:
    """Units on which the same people said the same things are fitted once. A 64-bit sum tells them apart.

    Returns one example unit of each pattern of votes, each unit's pattern, and each pattern's number of units.
    """
    code = np.random.default_rng(0).integers(2**64, size=cells, dtype=np.uint64)
    key = np.zeros(unit.max() + 1, np.uint64)
    np.add.at(key, unit, code[cell])
    return np.unique(key, return_index=True, return_inverse=True, return_counts=True)[1:]


def _normalise(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares

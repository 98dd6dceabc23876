"""The likeliest label of each unit, and how each annotator strays from it."""

from dataclasses import dataclass

import numpy as np

from reviews.statistics.arrays import Floats, Ints
from reviews.statistics.votes import Votes

MOST_STEPS = 200
# The gain in log likelihood, for each vote, below which a further step is not worth taking.
TOLERANCE = 1e-6
# Each row of an annotator's confusions starts from the team's, which weighs as much as this many units.
# Without it, someone with three votes looks infallible and overrules everyone else.
PRIOR_UNITS = 1.0
FLOOR = 1e-6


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
    annotators = int(design.annotator.max()) + 1
    cell = design.annotator * k + votes.label
    example, pattern, repeats = _patterns(design.unit, cell, annotators * k)
    kept = example[pattern[design.unit]] == design.unit
    said = csr_array(
        (np.ones(kept.sum()), (pattern[design.unit[kept]], cell[kept])), shape=(len(example), annotators * k)
    )
    # Labels run down the rows here, since NumPy reduces a short last axis slowly.
    posterior = (said @ np.tile(np.eye(k), (annotators, 1))).T / design.size[example]
    likelihood = -np.inf
    for _ in range(MOST_STEPS):
        expected = posterior * repeats
        prevalence = expected.sum(axis=1) / repeats.sum()
        counts = (said.T @ expected.T).reshape(annotators, k, k).transpose(0, 2, 1)
        confusions = _shares(counts + PRIOR_UNITS * _shares(counts.sum(axis=0) + FLOOR))
        evidence = np.log(confusions).transpose(0, 2, 1).reshape(-1, k)
        joint = np.ascontiguousarray((said @ evidence).T)
        joint += np.log(prevalence, out=np.full(k, -np.inf), where=prevalence > 0)[:, None]
        top = joint.max(axis=0)
        posterior = np.exp(joint - top)
        total = posterior.sum(axis=0)
        posterior /= total
        previous, likelihood = likelihood, (top + np.log(total)) @ repeats / len(cell)
        if abs(likelihood - previous) < TOLERANCE:
            break
    expected = posterior * repeats
    support = (said.T @ expected.T).reshape(annotators, k, k).sum(axis=1)
    return Consensus(posterior.T[pattern], confusions, support, expected.sum(axis=1) / repeats.sum())


def _patterns(unit: Ints, cell: Ints, cells: int) -> tuple[Ints, Ints, Ints]:
    """Units on which the same people said the same things are fitted once. A 64-bit sum tells them apart."""
    code = np.random.default_rng(0).integers(2**64, size=cells, dtype=np.uint64)
    key = np.zeros(unit.max() + 1, np.uint64)
    np.add.at(key, unit, code[cell])
    return np.unique(key, return_index=True, return_inverse=True, return_counts=True)[1:]


def _shares(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares

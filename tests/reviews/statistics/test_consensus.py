import numpy as np
import pytest

from reviews.statistics.dawid_skene import fit_consensus
from reviews.statistics.votes import Votes
from tests.reviews.statistics.tables import from_table, read

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_dawid_and_skenes_patients_have_their_published_prevalence():
    rows = read("agreement/anesthesia.csv")
    unit, annotator, label = np.array([list(row.values()) for row in rows], float).astype(np.int64).T
    found = fit_consensus(Votes(unit, annotator, label - 1, unit), 4)
    assert found.prevalence == pytest.approx([0.40, 0.42, 0.11, 0.07], abs=0.02)


def test_confusions_are_recovered_and_the_consensus_beats_the_majority():
    rng = np.random.default_rng(0)
    good, poor = 0.85 * np.eye(3) + 0.05, [[0.5, 0.4, 0.1], [0.1, 0.5, 0.4], [0.4, 0.1, 0.5]]
    confusions = np.array([good, good, poor, poor, poor])
    truth = rng.choice(3, 6_000, p=[0.6, 0.3, 0.1])
    table = (rng.random((5, len(truth), 1)) > confusions[:, truth].cumsum(axis=2)).sum(axis=2).T
    table[:, 1:][rng.random((len(truth), 4)) < 0.2] = -1
    votes = from_table(table)
    found = fit_consensus(votes.where(rng.permutation(len(votes.unit))), 3)
    majority = np.argmax([(table == label).sum(axis=1) for label in range(3)], axis=0)
    assert found.confusions == pytest.approx(confusions, abs=0.06)
    assert found.support == pytest.approx((table >= 0).T @ found.posterior)
    assert np.mean(found.posterior.argmax(axis=1) == truth) > np.mean(majority == truth) + 0.05


def test_a_label_that_nobody_gave_has_no_support():
    found = fit_consensus(from_table([[0, 0], [0, -1], [2, 2]]), 3)
    assert found.posterior.argmax(axis=1).tolist() == [0, 0, 2]
    assert found.support[:, 1] == pytest.approx(0)
    assert found.confusions.sum(axis=2) == pytest.approx(1)


def test_no_votes_give_empty_tables():
    found = fit_consensus(from_table(np.zeros((0, 2))), 3)
    assert (found.posterior.shape, found.confusions.shape) == ((0, 3), (0, 3, 3))

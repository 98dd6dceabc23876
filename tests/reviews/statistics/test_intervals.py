import math

import numpy as np
import pytest

from reviews.statistics import distances
from reviews.statistics.estimate import Estimate
from reviews.statistics.f1 import f1_by_label, macro_f1
from reviews.statistics.icc import icc
from reviews.statistics.kappa import pairwise
from reviews.statistics.multi_rater import fleiss_kappa, gwet_ac, krippendorff_alpha, raw_agreement
from reviews.statistics.rates import rate
from tests.reviews.statistics.simulation import Study
from tests.reviews.statistics.tables import from_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def every_figure(table, dialogue, distance) -> list[Estimate]:
    table, dialogue = np.asarray(table), np.asarray(dialogue)
    votes = from_table(table, dialogue)
    scored = np.flatnonzero((table[:, :2] >= 0).all(axis=1))
    truth, predicted = np.eye(len(distance), dtype=bool)[table[scored, :2].T]
    scoring = (truth, predicted, np.ones(len(scored)), dialogue[scored], scored)
    return [
        *(figure for pair in pairwise(votes, distance) for figure in (pair.kappa, pair.agreement, pair.ac)),
        *(figure(votes, distance) for figure in (krippendorff_alpha, fleiss_kappa, gwet_ac, raw_agreement)),
        *icc(votes).values(),
        rate((table == 0).mean(axis=1), dialogue),
        macro_f1(*scoring),
        *f1_by_label(*scoring),
    ]


def test_perfect_agreement_on_five_items_proves_little():
    for figure in every_figure([[0, 0], [0, 0], [0, 0], [1, 1], [1, 1]], range(5), distances.nominal(2)):
        assert figure.high - figure.low > 0.35


def test_votes_that_always_split_evenly_still_leave_doubt():
    found = rate(np.full(5, 0.5), np.arange(5))
    assert found.high - found.low > 0.25


def test_one_dialogue_gives_a_value_without_an_interval():
    for figure in every_figure([[0, 0], [0, 1], [1, 1], [1, 1]], [8] * 4, distances.nominal(2)):
        assert figure.value is not None
        assert (figure.low, figure.high, figure.error) == (None, None, None)
        assert figure.reason == "an interval needs at least two dialogues"


def test_repeating_each_turn_within_its_dialogue_does_not_narrow_intervals():
    table = Study((0.6, 0.4), 0.5, 200).draw(np.random.default_rng(0)).label.reshape(-1, 2)
    once = every_figure(table, range(200), distances.nominal(2))
    repeated = every_figure(np.repeat(table, 9, axis=0), np.repeat(range(200), 9), distances.nominal(2))
    for one, nine in zip(once, repeated, strict=True):
        assert nine.high - nine.low == pytest.approx(one.high - one.low, rel=0.1)


def test_large_samples_have_the_textbook_interval():
    table = Study((0.5, 0.3, 0.2), 0.6, 20_000).draw(np.random.default_rng(0)).label.reshape(-1, 2)
    for figure in every_figure(table, range(len(table)), distances.quadratic(3)):
        assert figure.high - figure.low == pytest.approx(2 * 1.96 * figure.error, rel=0.03)


def test_tiny_and_degenerate_samples_give_a_sound_figure_or_a_reason():
    rng = np.random.default_rng(0)
    for _ in range(250):
        k, units = rng.integers(1, 5), rng.integers(1, 7)
        table = rng.integers(rng.choice([-1, 0]), k, (units, rng.integers(2, 4)))
        metrics = (distances.nominal(k), distances.quadratic(k), distances.ordinal(from_table(table), k))
        for figure in every_figure(table, rng.integers(4, size=units), metrics[rng.integers(3)]):
            numbers = [figure.value, figure.low, figure.high, figure.error]
            assert all(x is None or (type(x) is float and math.isfinite(x)) for x in numbers), table
            assert type(figure.n) is int
            assert bool(figure.reason) == (None in numbers), table
            if not figure.reason:
                assert figure.low <= figure.value <= figure.high <= 1, table
                assert figure.high - figure.low > 0.01, table


def test_kappas_interval_stops_at_minus_one():
    [pair] = pairwise(from_table([[0, 1], [1, 0], [0, 1], [1, 0]]), distances.nominal(2))
    assert pair.kappa.low == pair.kappa.value == -1 < pair.kappa.high


STUDIES = [
    Study((0.97, 0.03), 0.6, 100),
    Study((0.97, 0.03), 0.9, 50),
    Study((0.9, 0.1), 0.2, 50),
    Study((0.95, 0.05), 0.9, 300),
    Study((0.6, 0.25, 0.1, 0.05), 0.4, 100, annotators=4, missing=0.3),
    Study((0.1, 0.2, 0.4, 0.2, 0.1), 0.7, 80, ordered=True),
    Study((0.95, 0.05), 0.6, 300, dialogues=30),
    Study((0.6, 0.4), 0.5, 200, dialogues=10),
]


def test_intervals_cover_the_truth_for_rare_labels_and_clustered_turns():
    rng = np.random.default_rng(0)
    coverage = np.array([_coverage(study, rng, runs=250) for study in STUDIES])
    assert coverage.min() >= 0.9, coverage
    assert all(0.92 <= overall <= 0.98 for overall in coverage.mean(axis=0)), coverage


def _coverage(study: Study, rng: np.random.Generator, runs: int) -> list[float]:
    kappas, alphas, rates = [], [], []
    for _ in range(runs):
        votes = study.draw(rng)
        kappas.append(pairwise(votes, study.distance)[0].kappa)
        alphas.append(krippendorff_alpha(votes, study.distance))
        design, last = votes.design, votes.label == len(study.shares) - 1
        rates.append(rate(np.bincount(design.unit, last) / design.size, design.dialogue))
    return [
        np.mean([figure.low <= truth <= figure.high for figure in figures if not figure.reason])
        for figures, truth in ((kappas, study.kappa), (alphas, study.kappa), (rates, study.joint[-1].sum()))
    ]

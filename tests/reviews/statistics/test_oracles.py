"""Seeded random data, against independent implementations."""

import krippendorff
import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.regression.linear_model import OLS
from statsmodels.stats import inter_rater
from statsmodels.stats.proportion import proportion_confint

from reviews.statistics import distances
from reviews.statistics.f1 import f1_by_label, macro_f1
from reviews.statistics.kappa import pairwise
from reviews.statistics.multi_rater import fleiss_kappa, gwet_ac, krippendorff_alpha
from reviews.statistics.rates import rate
from tests.reviews.statistics.tables import from_table

K = 5


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def noisy_table(rng, annotators, missing=0.0):
    shape = (rng.integers(20, 80), annotators)
    labels = rng.choice(K, rng.integers(2, K + 1), replace=False)
    table = np.where(rng.random(shape) < 0.6, rng.choice(labels, (shape[0], 1)), rng.choice(labels, shape))
    return np.where(rng.random(shape) < missing, -1, table)


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_cohens_kappa_matches_scikit_learn_and_its_error_statsmodels(rng, weights):
    table, distance = noisy_table(rng, 3, missing=0.2), getattr(distances, weights or "nominal")(K)
    for pair in pairwise(from_table(table), distance):
        both = table[:, [pair.first, pair.second]]
        first, second = both[(both >= 0).all(axis=1)].T
        assert pair.kappa.n == len(first)
        assert pair.kappa.value == approx(cohen_kappa_score(first, second, labels=range(K), weights=weights))
        assert pair.agreement.value == approx(np.mean(first == second))
        assert pair.ac.value == approx(gwet_ac(from_table(np.c_[first, second]), distance).value)
        counts = np.bincount(first * K + second, minlength=K * K).reshape(K, K)
        variance = inter_rater.cohens_kappa(counts, weights=distance).var_kappa
        assert pair.kappa.error**2 == approx(variance * len(first) / (len(first) - 1))


def test_fleiss_kappa_matches_statsmodels(rng):
    table = noisy_table(rng, 4)
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(table)[0])
    assert fleiss_kappa(from_table(table), distances.nominal(K)).value == approx(expected)


def test_alpha_matches_the_krippendorff_package(rng):
    table = noisy_table(rng, 4, missing=0.4)
    votes, data = from_table(table), np.where(table < 0, np.nan, table).T
    levels = {
        "nominal": distances.nominal(K),
        "ordinal": distances.ordinal(votes, K),
        "interval": distances.quadratic(K),
    }
    for level, distance in levels.items():
        expected = krippendorff.alpha(data, value_domain=range(K), level_of_measurement=level)
        assert krippendorff_alpha(votes, distance).value == approx(expected)


def test_a_rate_of_independent_single_votes_has_wilsons_interval(rng):
    n = rng.integers(2, 200)
    for count in (0, rng.integers(n), n):
        found = rate((np.arange(n) < count).astype(float), np.arange(n))
        assert (found.low, found.high) == approx(proportion_confint(count, n, method="wilson"), abs=1e-12)


def test_a_rates_error_is_the_clustered_one_of_statsmodels(rng):
    share, dialogue = rng.integers(4, size=90) / 3, rng.integers(15, size=90)
    fit = OLS(share, np.ones(90)).fit(cov_type="cluster", cov_kwds={"groups": dialogue})
    found = rate(share, dialogue)
    assert (found.value, found.error) == approx((fit.params[0], fit.bse[0]))


def test_f1_matches_scikit_learn(rng):
    truth, predicted = noisy_table(rng, 2).T
    weight, unit = rng.uniform(0.2, 1, len(truth)), np.arange(len(truth)) // 2
    arguments = (np.eye(K, dtype=bool)[truth], np.eye(K, dtype=bool)[predicted], weight, unit // 2, unit)
    assert macro_f1(*arguments).value == approx(
        f1_score(truth, predicted, average="macro", sample_weight=weight)
    )
    assert macro_f1(*arguments).n == len(set(unit))
    by_label = [score.value for score in f1_by_label(*arguments) if score.value is not None]
    assert by_label == approx(f1_score(truth, predicted, average=None, sample_weight=weight))

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from reviews.statistics.regression import interaction
from tests.reviews.statistics.simulation import shares

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POST = np.repeat(np.arange(240), 2)
SOURCE, CONCERN = np.arange(len(POST)) % 2, POST % 3
LENGTH = np.random.default_rng(0).lognormal(4, 0.6, len(POST))
SHARE = shares(np.random.default_rng(1), 0.2 + 0.15 * SOURCE * CONCERN + LENGTH / 3_000, POST)


def test_the_fit_is_statsmodels_gee():
    found = interaction(SHARE, SOURCE, CONCERN, {"length": LENGTH}, POST)
    concerns = [CONCERN == 1, CONCERN == 2]
    columns = [np.ones(len(POST)), SOURCE, *concerns, *(SOURCE * each for each in concerns), LENGTH]
    gee = sm.GEE(SHARE, np.column_stack(columns), POST, family=sm.families.Binomial()).fit()
    ratios = [term.odds_ratio for term in found.terms]
    assert [(term.first, term.second) for term in found.terms] == [
        *[(1, None), (None, 1), (None, 2)],
        *[(1, 1), (1, 2), (None, None)],
    ]
    assert np.log([ratio.value for ratio in ratios]) == pytest.approx(gee.params[1:], rel=1e-5)
    assert [ratio.error / ratio.value for ratio in ratios] == pytest.approx(gee.bse[1:], rel=1e-5)
    wald = gee.wald_test(np.eye(7)[4:6], scalar=True).statistic
    assert found.p == pytest.approx(stats.f.sf(wald / 2, 2, 79), rel=1e-4)


def test_the_fit_keeps_its_known_values():
    fit = interaction(SHARE, SOURCE, CONCERN, {"length": LENGTH}, POST)
    assert fit.p == pytest.approx(0.000239918, rel=1e-4)
    assert [term.odds_ratio.value for term in fit.terms] == pytest.approx(
        [1.115709, 1.310299, 1.15874, 1.346481, 4.530445, 1.003168], rel=1e-5
    )
    assert [term.odds_ratio.low for term in fit.terms] == pytest.approx(
        [0.653757, 0.68917, 0.594467, 0.616135, 2.163639, 0.998886], rel=1e-5
    )


def test_a_reply_so_long_that_its_fitted_rate_rounds_to_one_is_not_taken_for_separation():
    share = (np.random.default_rng(2).random(len(POST)) < LENGTH / (LENGTH + 55)) * 1.0
    usual = interaction(share, SOURCE, CONCERN, {"length": LENGTH}, POST)
    length = LENGTH.copy()
    length[share.argmax()] = 100_000
    fit = interaction(share, SOURCE, CONCERN, {"length": length}, POST)
    assert fit.terms[-1].odds_ratio.value == pytest.approx(usual.terms[-1].odds_ratio.value, abs=0.001)


def test_covariates_that_add_nothing_are_dropped_and_named():
    covariates = {
        "same": np.full(len(POST), 0.1),
        "position": SOURCE * 1.0,
        "words": LENGTH,
        "x5": LENGTH * 5,
    }
    found = interaction(SHARE, SOURCE, CONCERN, covariates, POST)
    assert found.dropped == ("same", "position", "x5")
    assert found.p == pytest.approx(interaction(SHARE, SOURCE, CONCERN, {"words": LENGTH}, POST).p)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"first": SOURCE * 0}, "two values"),
        ({"first": SOURCE * (CONCERN > 0)}, "no answers"),
        ({"second": POST}, "more than 60"),
        ({"dialogue": POST % 12}, "fewer than 5 dialogues"),
        ({"share": SHARE * (SOURCE + CONCERN > 0)}, "never or always"),
        ({"share": (LENGTH > 55) * 1.0}, "separates"),
        ({"share": SHARE * (LENGTH > 40), "covariates": {"long": (LENGTH > 40) * 1.0}}, "separates"),
        ({"share": np.full(len(POST), 0.5)}, "too few dialogues differ"),
        ({"covariates": {"length": LENGTH * np.nan}}, "missing"),
    ],
)
def test_a_model_that_cannot_be_fitted_gives_a_reason(change, reason):
    given = {"share": SHARE, "first": SOURCE, "second": CONCERN, "covariates": {"length": LENGTH}}
    found = interaction(**given | {"dialogue": POST} | change)
    assert (found.p, found.terms) == (None, [])
    assert reason in found.reason

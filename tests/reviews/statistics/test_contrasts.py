import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import confint_proportions_2indep

from reviews.statistics import fisher
from reviews.statistics.contrasts import false_discoveries, holm, independent, paired
from reviews.statistics.rank_tests import kruskal_wallis_p
from tests.reviews.statistics.simulation import shares

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def contrast(table):
    """A row of misses and hits for each group."""
    cell = np.repeat(np.arange(np.size(table)), np.ravel(table))
    return independent(cell % 2 * 1.0, cell // 2 * 7, np.arange(len(cell)))


@pytest.mark.parametrize("table", [[[80, 20], [65, 35]], [[7, 3], [3, 7]], [[40, 9], [30, 22], [51, 10]]])
def test_independent_single_votes_give_pearsons_test(table):
    found = contrast(table)
    assert found.test == "chi-squared"
    assert found.p == pytest.approx(stats.chi2_contingency(table, correction=False).pvalue)


@pytest.mark.parametrize(
    "table", [[[9, 1], [4, 6]], [[300, 0], [20, 3]], [[1, 0], [0, 1]], [[1, 30], [5, 9]]]
)
def test_small_counts_give_fishers_test_and_newcombes_interval(table):
    found = contrast(table)
    assert (found.test, found.p) == ("Fisher's exact", pytest.approx(stats.fisher_exact(table).pvalue))
    (_, first), (_, second) = table
    bounds = confint_proportions_2indep(second, sum(table[1]), first, sum(table[0]), method="newcomb")
    assert (found.effect.low, found.effect.high) == pytest.approx(bounds)


@pytest.mark.parametrize("max_tables", [fisher.MAX_TABLES, 1])
def test_several_small_groups_give_the_exact_test_and_cramers_v(monkeypatch, max_tables):
    monkeypatch.setattr(fisher, "MAX_TABLES", max_tables)
    table = [[9, 1], [4, 5], [12, 2], [6, 0]]
    method = stats.MonteCarloMethod(n_resamples=50_000, rng=np.random.default_rng(0))
    found = contrast(table)
    assert found.p == pytest.approx(stats.fisher_exact(table, method=method).pvalue, abs=0.005)
    assert found.effect.value == pytest.approx(stats.contingency.association(table))
    assert found.effect.low < found.effect.value < found.effect.high


@pytest.mark.parametrize("table", [[[5, 0], [9, 0]], [[0, 5], [0, 9], [0, 2]], [[4, 4]], [[0, 0]]])
def test_nothing_to_compare_gives_a_reason(table):
    found = contrast(table)
    assert found.p is None and found.reason


def test_copying_turns_within_dialogues_adds_no_evidence():
    share, group = np.repeat([0.0, 1, 0, 1], [80, 20, 65, 35]), np.repeat([0, 1], 100)
    once = independent(share, group, np.arange(200))
    tenfold = independent(*(np.tile(column, 10) for column in (share, group, np.arange(200))))
    assert tenfold.p == pytest.approx(once.p, abs=0.01)


@pytest.mark.parametrize("table", [[[50, 12], [3, 20]], [[5, 0], [6, 1]], [[5, 4], [4, 1]], [[5, 0], [0, 5]]])
def test_independent_pairs_give_mcnemars_exact_test(table):
    cell = np.repeat(np.arange(4), np.ravel(table))
    found = paired(cell // 2 * 1.0, cell % 2 * 1.0, np.arange(len(cell)))
    assert (found.test, found.p) == ("exact McNemar", pytest.approx(mcnemar(table).pvalue))
    assert found.effect.value == pytest.approx((table[0][1] - table[1][0]) / len(cell))
    assert found.effect.low < found.effect.value < found.effect.high


@pytest.mark.parametrize("n", [0, 3])
def test_pairs_from_under_two_dialogues_give_a_reason(n):
    found = paired(np.zeros(n), np.ones(n), np.zeros(n, np.int64))
    assert found.p is None and found.reason


@pytest.mark.parametrize("design", ["between", "within", "paired"])
def test_clustered_shares_keep_the_size_of_the_test(design):
    rng, dialogue = np.random.default_rng(0), np.repeat(np.arange(40), 6)

    def draw():
        if design == "paired":
            return paired(shares(rng, 0.3, dialogue), shares(rng, 0.3, dialogue), dialogue)
        group = dialogue % 2 if design == "between" else np.arange(len(dialogue)) % 2
        return independent(shares(rng, 0.3, dialogue), group, dialogue)

    found = [draw() for _ in range(400)]
    assert 0.015 < np.mean([each.p < 0.05 for each in found]) < 0.07
    assert np.mean([each.effect.low < 0 < each.effect.high for each in found]) > 0.92


def test_holm_passes_over_tests_that_could_not_be_made():
    ps = [0.01, 0.04, 0.03, 0.6, 0.01, 0.7]
    assert holm([None, *ps]) == pytest.approx([None, 0.06, 0.12, 0.12, 1, 0.06, 1])
    assert holm([]) == []
    assert holm([None, 0.3]) == [None, 0.3]


@pytest.mark.parametrize("method", ["bh", "by"])
def test_false_discovery_corrections_match_scipy(method):
    ps = (np.random.default_rng(0).random(30).round(2) ** 3).tolist()
    *found, untested = false_discoveries([*ps, None], dependent=method == "by")
    assert found == pytest.approx(stats.false_discovery_control(ps, method=method)) and untested is None


def test_kruskal_wallis_counts_each_participant_once_in_a_group():
    values = np.array([1.0, 2, 3, 4, 5, 6, 6, 6, 6])
    group = np.array([0, 0, 1, 1, 2, 2, 2, 2, 2])
    participant = np.array([0, 1, 2, 3, 4, 5, 5, 5, 5])
    # The rank sums are 3, 7 and 11, so H is 32 / 7, on two degrees of freedom.
    assert kruskal_wallis_p(values, group, participant) == pytest.approx(np.exp(-16 / 7))
    assert kruskal_wallis_p(values, group * 0, participant) is None
    assert kruskal_wallis_p(values * 0, group, participant) is None
    assert kruskal_wallis_p(values[:0], group[:0], participant[:0]) is None

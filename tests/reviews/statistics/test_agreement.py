import numpy as np
import pytest
from pytest import approx

from reviews.statistics import distances, kappa
from reviews.statistics.distances import nominal, quadratic
from reviews.statistics.estimate import Estimate
from reviews.statistics.icc import icc
from reviews.statistics.kappa import confusion, pairwise
from reviews.statistics.multi_rater import fleiss_kappa, gwet_ac, krippendorff_alpha, raw_agreement
from reviews.statistics.votes import Votes
from tests.reviews.statistics.tables import from_annotators, from_table

X, Y, MISSING = 0, 1, -1
GROUP = (krippendorff_alpha, fleiss_kappa, gwet_ac, raw_agreement)


def test_one_label_throughout_is_undefined_beside_full_agreement():
    votes = from_annotators([X, X, X], [X, X, X])
    [pair] = pairwise(votes, nominal(2))
    assert pair.kappa == Estimate.undefined(n=3, reason="both used one and the same label")
    assert (pair.agreement.value, pair.agreement.n) == (1, 3)
    for coefficient in (krippendorff_alpha, fleiss_kappa):
        assert coefficient(votes, nominal(2)) == Estimate.undefined(
            n=3, reason="everyone used one and the same label"
        )


def test_a_single_vote_for_another_label_does_not_make_kappa_perfect():
    assert fleiss_kappa(from_annotators([X, X, Y], [X, X, MISSING]), nominal(2)).value is None


def test_missing_is_not_a_category():
    alpha = krippendorff_alpha(from_annotators([X, X, Y, Y, X], [X, Y, Y, Y, MISSING]), nominal(2))
    assert (round(alpha.value, 4), alpha.n) == (0.5333, 4)


def test_items_that_both_skipped_do_not_count():
    votes = from_annotators([X, X, Y, Y, MISSING, MISSING], [X, Y, Y, Y, MISSING, MISSING])
    [pair] = pairwise(votes, nominal(2))
    assert (pair.kappa.value, pair.kappa.n) == (approx(0.5), 4)


def test_unused_points_of_a_scale_keep_their_place():
    [pair] = pairwise(from_annotators([0, 1, 4, 4], [1, 0, 4, 1]), quadratic(5))
    assert round(pair.kappa.value, 4) == 0.5417


def test_a_rare_label_gives_low_kappa_beside_high_agreement():
    [pair] = pairwise(from_annotators([X] * 18 + [X, Y], [X] * 18 + [Y, X]), nominal(2))
    assert [round(figure.value, 3) for figure in (pair.kappa, pair.agreement, pair.ac)] == [-0.053, 0.9, 0.89]


@pytest.mark.parametrize("table", [np.empty((0, 2)), [[X, MISSING], [MISSING, Y]]])
def test_without_overlap_everything_is_undefined(table):
    votes = from_table(table)
    assert pairwise(votes, nominal(2)) == []
    assert not confusion(votes, 2).any()
    assert distances.ordinal(votes, 2).shape == (2, 2)
    found = {*(coefficient(votes, nominal(2)) for coefficient in GROUP), *icc(votes).values()}
    assert found == {Estimate.undefined(n=0, reason="no item has answers from two people")}


def test_only_annotators_who_share_a_unit_make_a_pair():
    unit, annotator = np.array([[7, 7, 2**60, 2**60], [90, 5, 2**50, 90]])
    pairs = pairwise(Votes(unit, annotator, np.array([X, X, X, Y]), unit), nominal(2))
    assert [(pair.first, pair.second, pair.agreement.value) for pair in pairs] == [(5, 90, 1), (90, 2**50, 0)]


def test_two_votes_by_one_annotator_on_a_unit_are_refused():
    with pytest.raises(ValueError, match="two votes"):
        pairwise(Votes(*np.zeros((4, 2), np.int64)), nominal(2))


def test_each_pair_gets_the_figures_that_it_would_get_alone(monkeypatch):
    monkeypatch.setattr(kappa, "PAIRS_PER_BLOCK", 3)
    rng = np.random.default_rng(0)
    votes = from_table(rng.integers(-1, 4, (60, 5)), rng.integers(12, size=60))
    for pair in pairwise(votes, quadratic(4)):
        [alone] = pairwise(votes.where(np.isin(votes.annotator, [pair.first, pair.second])), quadratic(4))
        for figure in ("kappa", "agreement", "ac"):
            assert vars(getattr(pair, figure)) == approx(vars(getattr(alone, figure)), abs=1e-6)


def test_the_order_of_votes_does_not_matter():
    rng = np.random.default_rng(1)
    votes = from_table(rng.integers(-1, 3, (40, 4)), rng.integers(9, size=40))
    order = rng.permutation(len(votes.unit))
    shuffled = Votes(votes.unit[order], votes.annotator[order], votes.label[order], votes.dialogue[order])
    assert pairwise(shuffled, nominal(3)) == pairwise(votes, nominal(3))
    for coefficient in GROUP:
        assert vars(coefficient(shuffled, nominal(3))) == approx(
            vars(coefficient(votes, nominal(3))), abs=1e-6
        )


def test_relabelled_votes_share_their_pairing():
    votes = from_annotators([0, 1, 2], [0, 2, 1])
    merged = votes.relabel(np.array([False, True, True]))
    assert merged.design is votes.design
    assert pairwise(merged, nominal(2))[0].kappa.value == 1


def test_confusion_counts_every_two_votes_in_both_orders():
    assert confusion(from_table([[0, 0, 1], [2, 1, MISSING]]), 3).tolist() == [
        [2, 2, 0],
        [2, 0, 1],
        [0, 1, 0],
    ]


def test_masi_grades_equal_subset_overlapping_and_disjoint_sets():
    distance = distances.masi([frozenset(chosen) for chosen in ([1, 2], [1], [2, 30], [4], [])])
    assert distance[0] == approx([0, 1 - 1 / 2 * 2 / 3, 1 - 1 / 3 * 1 / 3, 1, 1])
    assert (distance == distance.T).all()
    assert not distance.diagonal().any()
    assert distances.masi([]).shape == (0, 0)


def test_two_way_icc_needs_annotators_who_rated_the_same_items():
    found = icc(from_table([[0, 1, MISSING], [MISSING, 4, 3], [2, MISSING, 2], [4, 4, MISSING]]))
    assert found["ICC(1,1)"].value > 0.8
    uncrossed = Estimate.undefined(n=0, reason="too few items were rated by every annotator")
    assert found["ICC(2,1)"] == found["ICC(3,1)"] == uncrossed


def test_a_stricter_annotator_is_consistent_but_does_not_agree():
    found = icc(from_annotators([0, 1, 2, 3, 1], [1, 2, 3, 4, 2]))
    assert found["ICC(2,1)"].value < 0.8
    assert found["ICC(3,1)"].value == approx(1)
    assert found["ICC(3,1)"].low < 0.7

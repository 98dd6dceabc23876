from dataclasses import astuple

import numpy as np
import pytest

from reviews.statistics import distances
from reviews.statistics.change_detection import find_drifts, find_drop, kappa_against_rest
from reviews.statistics.kappa import pairwise
from reviews.statistics.votes import Votes
from tests.reviews.statistics.simulation import Study
from tests.reviews.statistics.tables import from_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TEAM = Study((0.5, 0.3, 0.2), 0.7, 800, annotators=3)


def guessing_from(unit, who):
    rng = np.random.default_rng(0)
    votes = TEAM.draw(rng)
    guessing = (votes.unit >= unit) & np.isin(votes.annotator, who)
    label = np.where(guessing, rng.integers(3, size=len(guessing)), votes.label)
    return Votes(votes.unit, votes.annotator + 10, label, votes.dialogue)


def test_with_one_partner_agreement_with_the_rest_is_cohens_kappa():
    study = Study((0.2, 0.5, 0.3), 0.6, 90, dialogues=20, missing=0.1, ordered=True)
    votes = study.draw(np.random.default_rng(0))
    for found in kappa_against_rest(votes, study.distance).values():
        assert astuple(found) == pytest.approx(astuple(pairwise(votes, study.distance)[0].kappa))


def test_a_vote_counts_once_however_many_others_it_meets():
    table = Study((0.5, 0.5), 0.6, 200).draw(np.random.default_rng(0)).label.reshape(-1, 2)
    one, five = (
        kappa_against_rest(from_table(table[:, [0] + [1] * copies]), distances.nominal(2))[0]
        for copies in (1, 5)
    )
    assert (five.n, five.value, five.error) == pytest.approx((one.n, one.value, one.error))


def test_agreement_with_the_rest_says_why_it_is_undefined():
    found = kappa_against_rest(from_table([[0, 0, -1], [0, 0, -1], [-1, -1, 1]]), distances.nominal(2))
    assert [(each.value, each.n, bool(each.reason)) for each in found.values()] == [
        *[(None, 2, True)] * 2,
        (None, 0, True),
    ]


def test_a_fall_is_found_and_dated():
    votes = guessing_from(600, [0, 1, 2])
    found = find_drop(votes, TEAM.distance, votes.unit)
    assert found.since == 600
    assert found.after.high < found.before.low


@pytest.mark.parametrize("who", [0, 2])
def test_only_the_annotator_who_drifted_is_named(who):
    votes = guessing_from(600, [who])
    found = find_drifts(votes, TEAM.distance, votes.unit)
    assert [(each.annotator, each.since) for each in found] == [(who + 10, 600)]


def test_neither_a_rise_nor_the_order_of_an_import_raises_an_alarm():
    votes = guessing_from(600, [0])
    for time in (-votes.unit, np.zeros_like(votes.unit)):
        assert find_drop(votes, TEAM.distance, time) is None
        assert find_drifts(votes, TEAM.distance, time) == []


def test_work_after_an_import_is_set_against_it():
    votes = guessing_from(760, [0, 1, 2])
    assert find_drop(votes, TEAM.distance, np.maximum(votes.unit, 759)).since == 760


@pytest.mark.parametrize("table", [np.zeros((0, 2)), np.zeros((90, 1)), np.zeros((90, 2))])
def test_nothing_to_compare_raises_no_alarm(table):
    votes = from_table(table)
    assert find_drop(votes, TEAM.distance, votes.unit) is None
    assert find_drifts(votes, TEAM.distance, votes.unit) == []


def test_a_steady_team_seldom_raises_an_alarm():
    rng, study = (
        np.random.default_rng(0),
        Study((0.8, 0.2), 0.6, 400, dialogues=60, annotators=4, missing=0.3),
    )
    teams = [study.draw(rng) for _ in range(120)]
    for alarm in (find_drop, find_drifts):
        assert sum(bool(alarm(votes, study.distance, votes.dialogue)) for votes in teams) <= 6
    found = [each for votes in teams for each in kappa_against_rest(votes, study.distance).values()]
    assert 0.92 < np.mean([each.low < study.kappa < each.high for each in found]) < 0.99

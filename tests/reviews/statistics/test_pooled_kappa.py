import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from reviews.statistics import distances, means, pooled_kappa
from reviews.statistics.votes import Votes


def difference(first, second, judge, distance, dialogue=None):
    unit = np.tile(np.arange(len(first)), 2)
    dialogue = unit if dialogue is None else np.tile(dialogue, 2)
    people = Votes(unit, np.repeat([1, 2], len(first)), np.concatenate([first, second]), dialogue)
    return pooled_kappa.judge_minus_people(people, np.tile(judge, 2), distance)


def test_difference_and_its_interval_match_kappas_recomputed_without_each_unit():
    random = np.random.default_rng(0)
    labels = np.clip(random.integers(0, 5, 30) + random.integers(-1, 2, (3, 30)), 0, 4)
    dialogue = np.arange(30) // 2

    def recomputed(first, second, judge):
        options = {"labels": range(5), "weights": "quadratic"}
        with_people = cohen_kappa_score([*judge, *judge], [*first, *second], **options)
        return with_people - cohen_kappa_score(first, second, **options)

    without = np.array([recomputed(*np.delete(labels, unit, axis=1)) for unit in range(30)])
    expected = means.mean(recomputed(*labels) + 29 * (without.mean() - without), dialogue)
    estimate = difference(*labels, distances.quadratic(5), dialogue)
    assert (estimate.value, estimate.low, estimate.high, estimate.n) == pytest.approx(
        (expected.value, expected.low, expected.high, 30)
    )


@pytest.mark.parametrize("prevalence", [0.5, 0.1])
def test_interval_covers_zero_for_a_judge_as_good_as_people(prevalence):
    random = np.random.default_rng(1)
    covered = 0
    for _ in range(300):
        labels = ((random.random(100) < prevalence) ^ (random.random((3, 100)) < 0.07)).astype(np.int64)
        estimate = difference(*labels, distances.nominal(2))
        covered += estimate.low <= 0 <= estimate.high
    assert 0.92 <= covered / 300 <= 0.99


def test_difference_is_undefined_when_people_use_one_label():
    same = np.zeros(9, np.int64)
    estimate = difference(same, same, np.arange(9) % 2, distances.nominal(2))
    assert (estimate.value, estimate.n, estimate.reason) == (None, 9, "the labels hardly vary")

import numpy as np
import pytest

from reviews.statistics.prevalence import prediction_powered
from reviews.statistics.rates import rate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def draw(rng, n, prevalence):
    """Labels, and the probabilities of a good model that overstates them."""
    chance = rng.beta(0.3 * prevalence, 0.3 * (1 - prevalence), n)
    return (rng.random(n) < chance) * 1.0, 0.1 + 0.9 * chance, np.arange(n)


def test_the_estimate_and_its_error_are_ppi_plus_plus():
    rng = np.random.default_rng(0)
    (y, f, dialogue), (_, g, pool) = draw(rng, 300, 0.3), draw(rng, 1_200, 0.3)
    weight = np.cov(y, f)[0, 1] / ((1 + 300 / 1_200) * f.var(ddof=1))
    found, people = prediction_powered(y, f, dialogue, g, pool), rate(y, dialogue)
    assert found.value == pytest.approx(weight * g.mean() + np.mean(y - weight * f))
    variance = weight**2 * g.var(ddof=1) / 1_200 + np.var(y - weight * f, ddof=1) / 300
    assert found.error**2 == pytest.approx(variance)
    assert found.high - found.low < 0.75 * (people.high - people.low)

    copied = prediction_powered(*(np.tile(column, 5) for column in (y, f, dialogue, g, pool)))
    assert copied.error == pytest.approx(found.error)


def test_a_model_that_is_no_help_leaves_the_people_only_rate():
    y, f, dialogue = draw(np.random.default_rng(0), 50, 0.3)
    for said in (1 - f, np.full(50, 0.3)):
        assert prediction_powered(y, said, dialogue, f, dialogue) == rate(y, dialogue)
    assert prediction_powered(y, f, dialogue, f[:0], dialogue[:0]) == rate(y, dialogue)
    assert prediction_powered(y[:0], f[:0], dialogue[:0], f, dialogue).reason
    assert prediction_powered(y, f * np.nan, dialogue, f, dialogue).reason


@pytest.mark.parametrize(("n", "prevalence"), [(40, 0.05), (300, 0.02), (100, 0.4)])
def test_the_interval_holds_for_rare_labels_and_small_samples(n, prevalence):
    rng = np.random.default_rng(0)
    found = [
        prediction_powered(*draw(rng, n, prevalence), *draw(rng, 1_000, prevalence)[1:]) for _ in range(300)
    ]
    assert all(0 <= each.low <= each.value <= each.high <= 1 for each in found)
    assert np.mean([each.low <= prevalence <= each.high for each in found]) > 0.92

from dataclasses import replace

import numpy as np
import pytest

from reviews.statistics.estimate import Estimate
from reviews.statistics.multi_rater import krippendorff_alpha
from reviews.statistics.sample_size import more_needed
from tests.reviews.statistics.simulation import Study


def test_half_the_width_takes_four_times_the_units():
    assert [more_needed(Estimate(0.6, 0.5, 0.7, 100), width) for width in (0.1, 0.2, 0.5)] == [300, 0, 0]


def test_no_interval_or_no_width_gives_no_answer():
    assert more_needed(Estimate.undefined(n=3, reason="one label"), 0.1) is None
    assert more_needed(Estimate(0.6, 0.5, 0.7, 100), 0) is None


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.9, 0.1)])
def test_labelling_that_many_more_gives_about_that_width(shares):
    rng, study, widths = np.random.default_rng(0), Study(shares, 0.6, 150), []
    for _ in range(20):
        more = more_needed(krippendorff_alpha(study.draw(rng), study.distance), 0.15)
        later = krippendorff_alpha(replace(study, units=150 + more).draw(rng), study.distance)
        widths.append(later.high - later.low)
    assert np.median(widths) == pytest.approx(0.15, rel=0.1)

"""Figures that others have published for the same data."""

import numpy as np
import pytest

from reviews.statistics import distances
from reviews.statistics.icc import icc
from reviews.statistics.kappa import pairwise
from reviews.statistics.multi_rater import fleiss_kappa, gwet_ac, krippendorff_alpha, raw_agreement
from reviews.statistics.votes import Votes
from tests.reviews.statistics.tables import from_annotators, from_table, read

WEIGHTS = {"identity": distances.nominal, "linear": distances.linear, "quadratic": distances.quadratic}
RAW_FILES = {
    "raw_4raters": "cac.raw4raters",
    "raw_5observers": "cac.raw5obser",
    "raw_g1g2": "cac.raw.g1g2",
    "raw_gender": "cac.raw.gender",
    "raw_ben_gerry": "cac.ben.gerry",
}
COEFFICIENTS = {
    "cohen": lambda votes, distance: pairwise(votes, distance)[0].kappa,
    "fleiss": fleiss_kappa,
    "scott": fleiss_kappa,
    "gwet": gwet_ac,
    "krippendorff": krippendorff_alpha,
    "pa": raw_agreement,
}


def ratings(name: str) -> tuple[Votes, int]:
    rows = [
        [cell.strip() for column, cell in row.items() if column not in ("Group", "Unit", "Units")]
        for row in read(f"agreement/{name}.csv")
    ]
    labels = sorted({cell for row in rows for cell in row} - {""})
    return from_table([[labels.index(cell) if cell else -1 for cell in row] for row in rows]), len(labels)


def contingency(name: str) -> tuple[Votes, int]:
    counts = np.array([list(row.values())[1:] for row in read(f"agreement/{name}.csv")], np.int64)
    return from_annotators(*np.divmod(np.repeat(range(counts.size), counts.ravel()), len(counts))), len(
        counts
    )


@pytest.mark.parametrize("coefficient", COEFFICIENTS)
def test_values_and_standard_errors_match_irrcac(coefficient):
    rows = read("agreement/expected_values.csv")
    rows = [row for row in rows if row["coefficient"] == coefficient and row["weights"] in WEIGHTS]
    assert rows
    for row in rows:
        raw = row["kind"] == "raw"
        votes, k = ratings(RAW_FILES[row["dataset"]]) if raw else contingency(row["dataset"])
        found = COEFFICIENTS[coefficient](votes, WEIGHTS[row["weights"]](k))
        assert found.value == pytest.approx(float(row["value"]), abs=0.00051), row
        if row["se"]:
            # irrCAC divides by n - 1 for raw ratings, as we always do, but by n for tables.
            error = found.error if raw else found.error * np.sqrt(1 - 1 / found.n)
            assert error == pytest.approx(float(row["se"]), abs=0.00051), row


def test_alpha_matches_krippendorffs_own_example():
    votes, k = ratings("cac.raw4raters")
    metrics = (distances.nominal(k), distances.ordinal(votes, k), distances.quadratic(k))
    assert [round(krippendorff_alpha(votes, metric).value, 3) for metric in metrics] == [0.743, 0.815, 0.849]


def test_fleiss_kappa_matches_his_diagnoses():
    votes, k = ratings("diagnoses")
    assert round(fleiss_kappa(votes, distances.nominal(k)).value, 5) == 0.43024


def test_icc_matches_shrout_and_fleiss():
    found = icc(from_table([list(row.values()) for row in read("agreement/shrout_fleiss_1979.csv")]))
    values = {name: round(estimate.value, 2) for name, estimate in found.items()}
    assert values == {"ICC(1,1)": 0.17, "ICC(2,1)": 0.29, "ICC(3,1)": 0.71}
    assert found["ICC(2,1)"].low <= 0.019
    assert round(found["ICC(2,1)"].high, 2) >= 0.76


def test_annomi_figures_are_reproduced():
    rows = read("annomi/AnnoMI-full.csv")
    published = {"main_therapist_behaviour": (0.73654, 0.73666), "client_talk_type": (0.46689, 0.46714)}
    units = 0
    for question, (kappa, alpha) in published.items():
        answered = [row for row in rows if row[question] != "n/a"]
        dialogue, turn, annotator = (
            np.array([int(row[column]) for row in answered])
            for column in ("transcript_id", "utterance_id", "annotator_id")
        )
        labels, label = np.unique([row[question] for row in answered], return_inverse=True)
        votes, distance = (
            Votes(dialogue * 10_000 + turn, annotator, label, dialogue),
            distances.nominal(len(labels)),
        )
        by_all = votes.where(votes.design.size[votes.design.unit] == 10)
        assert round(fleiss_kappa(by_all, distance).value, 5) == kappa
        assert round(krippendorff_alpha(votes, distance).value, 5) == alpha
        units += krippendorff_alpha(votes, distance).n
    assert units == 428


def test_lend_an_ear_expert_kappas_are_reproduced():
    expected = read("lend-an-ear/expected_kappa.csv")
    assert len(expected) == 18
    for row in expected:
        experts = [
            sorted(read(f"lend-an-ear/{row[side]}_ratings.csv"), key=lambda rating: rating["conversation_id"])
            for side in ("first", "second")
        ]
        votes = from_annotators(
            *([int(float(rating[row["question"]])) - 1 for rating in one] for one in experts)
        )
        [pair] = pairwise(votes, distances.quadratic(5))
        assert pair.kappa.value == pytest.approx(float(row["on_full_scale"]), abs=1e-6)

"""How often the 95% intervals hold the truth, while a model picks the items and anchors the annotators."""

import numpy as np

from reviews.statistics.kappa import pairwise
from reviews.statistics.prevalence import prediction_powered
from reviews.statistics.rates import rate
from tests.benchmarks._studies import Case, Simulated

STUDIES = 500
CASES = {
    "independent": Case((0.7, 0.3), 0.6, 1_200),
    "three_labels": Case((0.5, 0.37, 0.13), 0.5, 800),
    "rating": Case((0.1, 0.2, 0.4, 0.2, 0.1), 0.7, 800, ordered=True),
    "strict_annotator": Case((0.7, 0.3), 0.45, 800, strictness=0.5),
    "weak_model": Case((0.87, 0.13), 0.35, 800, signal=0.4),
    "clustered": Case((0.7, 0.3), 0.6, 1_200, dialogues=400, turns=6),
    "long_dialogues": Case((0.7, 0.3), 0.6, 1_200, dialogues=120, turns=20),
    "clustered_rare": Case((0.95, 0.05), 0.6, 1_200, dialogues=400, turns=6),
    "small": Case((0.7, 0.3), 0.6, 120),
    "small_high_agreement": Case((0.6, 0.4), 0.85, 160),
    "rare": Case((0.97, 0.03), 0.6, 1_200),
    "small_rare": Case((0.95, 0.05), 0.6, 200),
}
FIGURES = ["kappa", "prevalence", "ppi"]


def measure(case, rng):
    """Whether each interval held the truth, or NaN where the product would show none."""
    study = Simulated(case, rng)

    def kappa(items):
        return pairwise(study.votes(items), case.distance)[0].kappa

    def prevalence(items):
        return rate(study.share(items), study.dialogue[items])

    people = powered = prevalence(study.clean)
    if study.probabilities is not None:
        sample, pool, said = study.reference & study.done, ~study.reference, study.probabilities[:, -1]
        powered = prediction_powered(
            study.share(sample), said[sample], study.dialogue[sample], said[pool], study.dialogue[pool]
        )
    return {
        "kappa": holds(kappa(study.clean), case.kappa),
        "prevalence": holds(people, case.prevalence),
        "ppi": holds(powered, case.prevalence),
        "kappa_all": holds(kappa(study.done), case.kappa),
        "prevalence_all": holds(prevalence(study.done), case.prevalence),
        "width": width(powered) / width(people),
    }


def holds(estimate, truth):
    return np.nan if estimate.low is None else estimate.low <= truth <= estimate.high


def width(estimate):
    return np.nan if estimate.low is None else estimate.high - estimate.low


def run(studies=STUDIES):
    found = {}
    for seed, (name, case) in enumerate(CASES.items()):
        rng = np.random.default_rng(seed)
        found[name] = [measure(case, rng) for _ in range(studies)]

    def column(key, names=CASES):
        return np.array([study[key] for name in names for study in found[name]], float)

    def mean(key, names=CASES):
        return float(np.nanmean(column(key, names)))

    return {
        **{f"{key}_coverage": mean(key) for key in FIGURES},
        **{f"{key}_coverage_worst": min(mean(key, [name]) for name in CASES) for key in FIGURES},
        "ppi_width_ratio": mean("width"),
        "kappa_coverage_all_answers": mean("kappa_all"),
        "prevalence_coverage_all_answers": mean("prevalence_all"),
        "studies": len(CASES) * studies,
        **{f"{key}_undefined": int(np.isnan(column(key)).sum()) for key in FIGURES},
        **{f"{key}_coverage_{name}": mean(key, [name]) for key in FIGURES for name in CASES},
        **{f"ppi_width_ratio_{name}": mean("width", [name]) for name in CASES},
    }

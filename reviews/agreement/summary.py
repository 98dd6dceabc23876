"""A question's agreement figures, as the page, the command and the API all give them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from annotation.kinds import kind_of
from annotation.models import Round, Study
from reviews import ballots
from reviews.ballots import Ballots
from reviews.statistics import distances, group, kappa
from reviews.statistics.arrays import Floats
from reviews.statistics.votes import Votes

RULES = {
    "nominal": ("unweighted", "nominal"),
    "ordinal": ("quadratic weights over the whole scale", "ordinal"),
    "set": ("unweighted, on the exact set of options", "MASI distance"),
}
CHECKPOINTS = 10


def of_study(study: Study, *, clean: bool = True, round: Round | None = None) -> dict[str, Any]:
    names = dict(study.members.values_list("pk", "name"))
    loaded = ballots.load(study, clean=clean, round=round).values()
    return {
        "answers": "clean" if clean else "all",
        "questions": {
            each.question.name: _of_question(each, names)
            for each in loaded
            if kind_of(each.question).level in RULES
        },
    }


def _of_question(given: Ballots, names: Mapping[int, str]) -> dict[str, Any]:
    kind = kind_of(given.question)
    kappa_rule, alpha_rule = RULES[kind.level or ""]
    options = {}
    if kind.many:
        for column, name in enumerate(kind.labels(given.question).values()):
            votes, distance = given.votes.relabel(given.marks[:, column]), distances.nominal(2)
            options[name] = _figures(votes, distance, distance, names)
    return {
        "rule": {"kappa": kappa_rule, "alpha": alpha_rule},
        **_figures(given.votes, *_distances(given), names),
        "options": options,
        "trend": _trend(given, names),
    }


def _distances(given: Ballots) -> tuple[Floats, Floats]:
    """For kappa, and for alpha."""
    level, k = kind_of(given.question).level, len(given.values)
    if level == "ordinal":
        return distances.quadratic(k), distances.ordinal(given.votes, k)
    if level == "set":
        return distances.nominal(k), distances.masi([frozenset(value) for value in given.values])
    return distances.nominal(k), distances.nominal(k)


def _figures(votes: Votes, for_kappa: Floats, for_alpha: Floats, names: Mapping[int, str]) -> dict[str, Any]:
    pairs = [
        {
            "annotators": sorted([names[pair.first], names[pair.second]]),
            "kappa": pair.kappa.value,
            **{name: getattr(pair.kappa, name) for name in ("n", "low", "high", "reason")},
            "agreement": vars(pair.agreement),
        }
        for pair in kappa.pairwise(votes, for_kappa)
    ]
    pairs.sort(key=lambda pair: pair["annotators"])
    return {"pairs": pairs, "alpha": vars(group.krippendorff_alpha(votes, for_alpha))}


def _trend(given: Ballots, names: Mapping[int, str]) -> list[dict[str, Any]]:
    """The figures as they stood after each tenth of the shared votes had come in."""
    design = given.votes.design
    shared = given.where(design.paired[design.unit])
    place = np.argsort(np.argsort(shared.time, kind="stable"))
    points = []
    for count in np.unique(np.linspace(0, len(shared), CHECKPOINTS + 1).round())[1:]:
        so_far = shared.where(place < count)
        points.append({"time": int(so_far.time.max()), **_figures(so_far.votes, *_distances(so_far), names)})
    return [point for point in points if point["alpha"]["value"] is not None]

"""A question's agreement figures, as the page, the report, the command and the API all give them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from annotation.schema.kinds import kind_of
from reviews.agreement import weights
from reviews.agreement.weights import Weights
from reviews.figures.cache import computation
from reviews.statistics import distances, f1, icc, kappa, multi_rater
from reviews.statistics.votes import Votes
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

WINDOWS, FEWEST_IN_WINDOW = 10, 15
PAIRS_IN_TREND = 6
# A scale with more points than this is not broken down by point.
MOST_POINTS = 11


@computation("agreement-data", fields=("question", "by", "answers", "round", "weights", "width"))
def summarise(scope: Scope) -> dict[str, Any]:
    return {
        "answers": scope.answers,
        "round": scope.chosen_round.name,
        "questions": {given.question.name: summarise_question(scope, given) for given in comparable(scope)},
    }


def comparable(scope: Scope) -> Iterator[Ballots]:
    return (weights.comparable(given) for given in scope.asked if kind_of(given.question).level)


def summarise_question(scope: Scope, given: Ballots) -> dict[str, Any]:
    # A lone vote would still count towards Fleiss's and Gwet's chance, on items that n leaves out.
    given = given.shared
    weighed, original = (
        weights.for_ballots(given, scope.weights),
        scope.study.codebook.by_id[given.question.id],
    )
    figures = {"rule": weighed.rule, **_figures(scope, given.votes, weighed), "options": {}}
    by_words = figures["unit"] = "word" if kind_of(original).marks_text else "item"
    for name, votes in _options(given):
        own = _figures(scope, votes, weights.for_one_option(), pairs=kind_of(given.question).many)
        figures["options"][name] = own | ({"f1": _f1(votes)} if by_words == "word" else {})
    if kind_of(given.question).is_ordered:
        figures["icc"] = {name: vars(value) for name, value in icc.icc(given.votes).items()}
        figures["interval_alpha"] = vars(
            multi_rater.krippendorff_alpha(given.votes, distances.quadratic(len(given.values)))
        )
    if scope.by:
        strata = scope.splitter.split(given, scope.by)
        figures["strata"] = {
            name: _of_stratum(scope, given.where(strata.code == code).shared)
            | {"filters": strata.filters(code)}
            for code, name in enumerate(strata.names)
        }
    return figures | {"trend": _trend(scope, given, figures["pairs"])}


def _options(given: Ballots) -> Iterator[tuple[str, Votes]]:
    """Each option against the rest."""
    kind = kind_of(given.question)
    labels = kind.labels(given.question)
    if kind.many or (len(labels) > 2 and (given.question.options or len(labels) <= MOST_POINTS)):
        for column, name in enumerate(labels.values()):
            yield name, given.votes.relabel(given.marks[:, column])


def _figures(scope: Scope, votes: Votes, weighed: Weights, *, pairs: bool = True) -> dict[str, Any]:
    return {
        **({"pairs": _pairs(scope, votes, weighed)} if pairs else {}),
        "alpha": vars(multi_rater.krippendorff_alpha(votes, weighed.alpha)),
        "fleiss": vars(multi_rater.fleiss_kappa(votes, weighed.kappa)),
        "ac": vars(multi_rater.gwet_ac(votes, weighed.kappa)),
        "agreement": vars(multi_rater.raw_agreement(votes, distances.nominal(len(weighed.kappa)))),
    }


def _pairs(scope: Scope, votes: Votes, weighed: Weights) -> list[dict[str, Any]]:
    pairs = [
        {
            "annotators": sorted([scope.names[pair.first], scope.names[pair.second]]),
            "kappa": pair.kappa.value,
            **{name: getattr(pair.kappa, name) for name in ("n", "low", "high", "reason")},
            "agreement": vars(pair.agreement),
            "ac": vars(pair.ac),
        }
        for pair in kappa.pairwise(votes, weighed.kappa)
    ]
    return sorted(pairs, key=lambda pair: pair["annotators"])


def _of_stratum(scope: Scope, given: Ballots) -> dict[str, Any]:
    alphas = {
        name: vars(multi_rater.krippendorff_alpha(votes, distances.nominal(2)))
        for name, votes in _options(given)
    }
    return _figures(scope, given.votes, weights.for_ballots(given, scope.weights)) | {"options": alphas}


def _f1(votes: Votes) -> dict[str, Any]:
    """Of one person's marked words against another's, over every two people who marked the same item."""
    couples = votes.design.couples
    if not len(couples.first):
        return vars(multi_rater.NO_OVERLAP)
    one, other = (votes.label[side, None].astype(bool) for side in (couples.first, couples.second))
    rows = couples.first
    return vars(f1.f1_by_label(one, other, np.ones(len(rows)), votes.dialogue[rows], votes.unit[rows])[0])


def _trend(scope: Scope, given: Ballots, pairs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The figures in up to ten equal runs of the shared units, in the order that they were last answered."""
    design = given.votes.design
    latest = np.zeros(len(design.size), dtype=np.int64)
    np.maximum.at(latest, design.unit, given.time)
    shared = np.flatnonzero(design.paired)
    shared = shared[np.argsort(latest[shared], kind="stable")]
    count = min(len(shared) // FEWEST_IN_WINDOW, WINDOWS)
    window = np.full(len(latest), -1)
    window[shared] = np.arange(len(shared)) * count // max(len(shared), 1)
    busiest = [pair["annotators"] for pair in sorted(pairs, key=lambda pair: -pair["n"])[:PAIRS_IN_TREND]]
    followed = [pk for pk, name in scope.names.items() if any(name in pair for pair in busiest)]
    points, of_vote = [], window[design.unit]
    for number in range(count):
        part = given.where(np.flatnonzero(of_vote == number))
        weighed, mask = weights.for_ballots(part, scope.weights), np.isin(part.member, followed)
        own = _pairs(scope, part.votes if mask.all() else part.votes.where(mask), weighed)
        points.append(
            {
                "time": int(part.time.max()),
                "alpha": vars(multi_rater.krippendorff_alpha(part.votes, weighed.alpha)),
                "pairs": [pair for pair in own if pair["annotators"] in busiest],
            }
        )
    return points

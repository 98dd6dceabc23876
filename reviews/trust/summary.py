"""A rater's figures beside people's, as the page, the report, the command and the API all give them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from annotation.db import sql
from annotation.models import Rater
from annotation.schema.kinds import kind_of
from reviews.agreement import weights
from reviews.figures.cache import computation
from reviews.statistics import alt_test, kappa, means
from reviews.statistics.alt_test import FEWEST_ITEMS, JudgeComparison
from reviews.trust import position
from reviews.votes import ballots
from reviews.votes.ballots import Ballots
from reviews.votes.scope import LIVE, Scope

MISSING = """SELECT reason.value, count(*) FROM annotation_suggestion, jsonb_each_text(missing) reason
             WHERE rater_id = %s AND missing IS NOT NULL GROUP BY 1"""


def missing(rater: Rater) -> Counter[str]:
    """The verdicts that a judge did not give, by reason."""
    return Counter(dict(sql.rows(MISSING, [rater.pk])))


@computation("trust-data", fields=("question", "rater", "round", "margin"))
def summarise(scope: Scope) -> dict[str, Any]:
    """For the named rater, or for every judge, whether it ran here or came in a file."""
    named = [rater for rater in scope.raters.values() if scope.rater in (rater.name, LIVE)]
    raters = named if scope.rater else list(scope.study.raters.judges().order_by("pk"))
    if scope.question:
        raters = [
            rater for rater in raters if rater.question == scope.study.codebook.named(scope.question).id
        ]
    return figures(scope, raters)


def figures(scope: Scope, raters: Sequence[Rater]) -> dict[str, Any]:
    study = scope.study
    round = scope.chosen_round if scope.round else ballots.busiest_round(study)
    found = {}
    for given in ballots.load(study, clean=True, round=round, beside=raters).values() if raters else []:
        own = [rater for rater in raters if rater.question == given.question.id]
        if own and kind_of(given.question).level:
            found[given.question.name] = _of_question(scope, given, own)
    return {"round": round.name, "margin": scope.margin, "questions": found}


def _of_question(scope: Scope, given: Ballots, raters: list[Rater]) -> dict[str, Any]:
    # A prompt is tuned by looking at the items that it was tried on, and so is every later prompt.
    trials = scope.study.raters.prompted().filter(question=given.question.id)
    keys = {key for scores in trials.values_list("scores", flat=True) for key in scores.get("tried", [])}
    tried = list(scope.study.dialogues.filter(key__in=keys).values_list("pk", flat=True))
    people = weights.comparable(given.where(given.member > 0))
    return {
        "rule": weights.for_ballots(people).rule["kappa"],
        "people": [
            {
                "annotators": sorted([scope.names[pair.first], scope.names[pair.second]]),
                "kappa": vars(pair.kappa),
            }
            for pair in kappa.pairwise(people.votes, weights.for_ballots(people).kappa)
        ],
        "judges": {
            rater.label: _of_rater(
                scope,
                given.where(~np.isin(given.dialogue, tried)) if rater.type.is_prompted else given,
                rater,
            )
            for rater in raters
        },
    }


def _of_rater(scope: Scope, given: Ballots, rater: Rater) -> dict[str, Any]:
    question, me = given.question, -rater.pk
    given = given.where(
        ((given.member > 0) | (given.member == me)) & np.isin(given.unit, given.unit[given.member == me])
    )
    both = weights.comparable(given).shared
    people, own = both.where(both.member > 0), both.where(both.member == me)
    order = np.argsort(own.unit)
    said = own.label[order[np.searchsorted(own.unit, people.unit, sorter=order)]]
    weighed = weights.for_ballots(both)
    distance = weighed.alpha if kind_of(question).many else weighed.kappa
    commonest = np.full_like(said, np.bincount(people.label, minlength=1).argmax())
    duels, idle = (
        alt_test.compare_with_annotators(people.votes, each, distance, scope.margin)
        for each in (said, commonest)
    )
    found = {
        "id": rater.pk,
        "n": len(people.units[0]),
        "missing": dict(missing(rater)),
        "kappa": {
            scope.names[pair.second]: vars(pair.kappa)
            for pair in kappa.pairwise(both.votes, weighed.kappa)
            if pair.first == me
        },
        "position_bias": {name: vars(each) for name, each in position.bias(rater, question).items()},
        "test": _test(scope, duels),
        "commonest_label_test": _test(scope, idle),
        "sentence": _sentence(rater.label, question.name, duels, idle, scope.margin),
    }
    if question.scale:
        first, points = people.units[0], np.array(people.values, dtype=np.float64)
        theirs, its = people.shares @ points, points[said[first]]
        found["pearson"] = vars(means.correlation(its, theirs, people.dialogue[first]))
        found["mean_absolute_error"] = vars(means.mean(np.abs(its - theirs), people.dialogue[first]))
    return found


def _test(scope: Scope, duels: list[JudgeComparison]) -> dict[str, Any]:
    return {
        "passes": alt_test.passes(duels) if duels else None,
        "annotators": [vars(duel) | {"annotator": scope.names[duel.annotator]} for duel in duels],
    }


def _sentence(
    judge: str, question: str, duels: list[JudgeComparison], idle: list[JudgeComparison], margin: float
) -> str:
    unknown = f"It is not known whether {judge} can stand in for a person on {question}"
    if not duels:
        return (
            f"{unknown}: the test needs three annotators who each share {FEWEST_ITEMS} items with it and with "
            "someone else."
        )
    if alt_test.passes(duels) and alt_test.passes(idle):
        return f"{unknown}: it passes the test, but so does always giving the commonest label."
    record = f"{sum(duel.won for duel in duels)} of {len(duels)} annotators, within a margin of {margin:g}"
    if alt_test.passes(duels):
        return f"{judge} can stand in for a person on {question}: it was shown to be as good as {record}."
    return (
        f"{judge} should not stand in for a person on {question}: it was shown to be as good as {record}, "
        "and needs half."
    )

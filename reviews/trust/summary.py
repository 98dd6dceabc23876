"""A rater's figures beside people's, as the page, the report, the command and the API all give them."""

from collections import Counter
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from annotation.core.formatting import figure
from annotation.db import sql
from annotation.models import Rater
from annotation.schema.kinds import kind_of
from reviews.agreement import weights
from reviews.figures.cache import computation
from reviews.statistics import alt_test, kappa, means, pooled_kappa
from reviews.statistics.alt_test import MIN_ITEMS, JudgeComparison
from reviews.statistics.estimate import Estimate, StoredEstimate
from reviews.trust import position
from reviews.votes import ballots
from reviews.votes.ballots import Ballots
from reviews.votes.scope import LIVE, Scope

MISSING_VERDICTS = """SELECT reason.value, count(*) FROM annotation_suggestion, jsonb_each_text(missing) reason
                      WHERE rater_id = %s AND missing IS NOT NULL GROUP BY 1"""


class PromptScores(TypedDict, total=False):
    """What a judge's `Rater.scores` records of the working items that shaped prompts."""

    # The keys of the dialogues that its prompt was tried on.
    tried: list[str]
    # The question's newest version when this judge's errors were first read. Any later prompt may be fitted to them.
    errors_read_at_version: int


class AnnotatorComparison(TypedDict):
    """A `JudgeComparison`, with the annotator's name in the place of their id."""

    annotator: str
    n: int
    advantage: float
    p: float
    won: bool


class AltTest(TypedDict):
    """The result of the alternative annotator test."""

    # None if too few annotators have enough items for the test.
    passes: bool | None
    annotators: list[AnnotatorComparison]


class JudgeSummary(TypedDict):
    id: int
    # The number of units that both it and a person answered.
    n: int
    # The number of verdicts that it failed to give, by reason.
    missing: dict[str, int]
    # By the annotator's name.
    kappa: dict[str, StoredEstimate]
    # Its kappa with people minus theirs with each other. Two annotators are enough for this.
    kappa_difference: StoredEstimate
    # Whether only the reference sample counts, since its prompt may be fitted to the working items.
    reference_only: bool
    position_bias: dict[str, StoredEstimate]
    test: AltTest
    # The same test of a baseline that always gives people's commonest label.
    commonest_label_test: AltTest
    sentence: str
    # Against people's mean, for a rating only.
    pearson: NotRequired[StoredEstimate]
    mean_absolute_error: NotRequired[StoredEstimate]


class AnnotatorPair(TypedDict):
    annotators: list[str]
    kappa: StoredEstimate


class QuestionTrust(TypedDict):
    # How kappa is weighted, in words.
    rule: str
    people: list[AnnotatorPair]
    # By the rater's label.
    judges: dict[str, JudgeSummary]


class TrustSummary(TypedDict):
    round: str
    margin: float
    # By the question's name.
    questions: dict[str, QuestionTrust]


def count_missing_verdicts(rater: Rater) -> Counter[str]:
    """Counts the verdicts that a judge did not give, by reason."""
    return Counter(dict(sql.rows(MISSING_VERDICTS, [rater.pk])))


@computation("trust-data", fields=("question", "rater", "round", "margin"))
def summarise(scope: Scope) -> TrustSummary:
    """Covers the scope's rater if it names one, and otherwise every judge, whether it ran here or came in a file."""
    if scope.rater:
        raters = [rater for rater in scope.raters.values() if scope.rater in (rater.name, LIVE)]
    else:
        raters = list(scope.study.raters.judges().order_by("pk"))
    if scope.question:
        raters = [
            rater for rater in raters if rater.question == scope.study.codebook.named(scope.question).id
        ]
    return summarise_raters(scope, raters)


def summarise_raters(scope: Scope, raters: Sequence[Rater]) -> TrustSummary:
    study = scope.study
    round = scope.chosen_round if scope.round else ballots.busiest_round(study)
    questions = {}
    if raters:
        for votes in ballots.load(study, clean=True, round=round, beside=raters).values():
            question_raters = [rater for rater in raters if rater.question == votes.question.id]
            if question_raters and kind_of(votes.question).level:
                questions[votes.question.name] = _summarise_question(scope, votes, question_raters)
    return {"round": round.name, "margin": scope.margin, "questions": questions}


def _summarise_question(scope: Scope, votes: Ballots, raters: list[Rater]) -> QuestionTrust:
    """`votes` holds people's votes, and the raters' under the negative of each rater's id."""
    people = weights.comparable(votes.where(votes.member > 0))
    weighting = weights.for_ballots(people)
    return {
        "rule": weighting.rule["kappa"],
        "people": [
            {
                "annotators": sorted([scope.names[pair.first], scope.names[pair.second]]),
                "kappa": pair.kappa.stored(),
            }
            for pair in kappa.pairwise(people.votes, weighting.kappa)
        ],
        "judges": {
            rater.label: _summarise_rater(scope, _untuned_votes(votes, rater), rater) for rater in raters
        },
    }


def _prompt_scores(rater: Rater) -> list[PromptScores]:
    judges = rater.study.raters.judges().filter(question=rater.question)
    return list(judges.values_list("scores", flat=True)) if rater.type.is_prompted else []


def _is_fitted_to_working_items(rater: Rater) -> bool:
    """Whether its prompt was written after some judge's errors were read. Leaving out only the items that were read
    would flatter it, since those are the hard ones."""
    return any(
        scores.get("errors_read_at_version", rater.version) < rater.version
        for scores in _prompt_scores(rater)
    )


def _untuned_votes(votes: Ballots, rater: Rater) -> Ballots:
    """A prompt is tuned by looking at the items that it was tried on, and so is every later prompt."""
    if _is_fitted_to_working_items(rater):
        return votes.where(votes.reference == 1)
    tried_keys = {key for scores in _prompt_scores(rater) for key in scores.get("tried", [])}
    tried_dialogues = list(rater.study.dialogues.filter(key__in=tried_keys).values_list("pk", flat=True))
    return votes.where(~np.isin(votes.dialogue, tried_dialogues))


def _summarise_rater(scope: Scope, votes: Ballots, rater: Rater) -> JudgeSummary:
    question = votes.question
    judge_id = -rater.pk
    is_judges_vote = votes.member == judge_id
    is_on_judged_unit = np.isin(votes.unit, votes.unit[is_judges_vote])
    together = weights.comparable(
        votes.where(((votes.member > 0) | is_judges_vote) & is_on_judged_unit)
    ).shared
    people = together.where(together.member > 0)
    judge = together.where(together.member == judge_id)
    judge_label = judge.label_for_each(people)
    commonest_label = np.full_like(judge_label, np.bincount(people.label, minlength=1).argmax())

    weighting = weights.for_ballots(together)
    distance = weighting.alpha if kind_of(question).many else weighting.kappa
    comparisons = alt_test.compare_with_annotators(people.votes, judge_label, distance, scope.margin)
    baseline = alt_test.compare_with_annotators(people.votes, commonest_label, distance, scope.margin)
    difference = pooled_kappa.judge_minus_people(people.votes, judge_label, weighting.kappa)
    reference_only = _is_fitted_to_working_items(rater)
    sentences = [_verdict(rater.label, question.name, comparisons, baseline, scope.margin)]
    if not comparisons and difference.value is not None:
        sentences.append(_difference_in_words(difference))
    if reference_only:
        sentences.append("Its prompt may be fitted to working items, so only the reference sample counts.")
    summary: JudgeSummary = {
        "id": rater.pk,
        "n": len(people.units[0]),
        "missing": dict(count_missing_verdicts(rater)),
        "kappa": {
            scope.names[pair.second]: pair.kappa.stored()
            for pair in kappa.pairwise(together.votes, weighting.kappa)
            if pair.first == judge_id
        },
        "kappa_difference": difference.stored(),
        "reference_only": reference_only,
        "position_bias": {name: bias.stored() for name, bias in position.bias(rater, question).items()},
        "test": _test_result(scope, comparisons),
        "commonest_label_test": _test_result(scope, baseline),
        "sentence": " ".join(sentences),
    }
    if question.scale:
        first_vote = people.units[0]
        points = np.array(people.values, dtype=np.float64)
        human_mean = people.shares @ points
        judge_rating = points[judge_label[first_vote]]
        dialogue = people.dialogue[first_vote]
        summary["pearson"] = means.correlation(judge_rating, human_mean, dialogue).stored()
        summary["mean_absolute_error"] = means.mean(np.abs(judge_rating - human_mean), dialogue).stored()
    return summary


def _test_result(scope: Scope, comparisons: list[JudgeComparison]) -> AltTest:
    return {
        "passes": alt_test.passes(comparisons) if comparisons else None,
        "annotators": [
            {
                "annotator": scope.names[comparison.annotator],
                "n": comparison.n,
                "advantage": comparison.advantage,
                "p": comparison.p,
                "won": comparison.won,
            }
            for comparison in comparisons
        ],
    }


def _difference_in_words(difference: Estimate) -> str:
    if difference.high is not None and difference.high < 0:
        opening = "It agrees with people less than they do with each other"
    elif difference.low is not None and difference.low > 0:
        opening = "It agrees with people more than they do with each other"
    else:
        opening = "Its agreement with people cannot be told apart from theirs with each other"
    return f"{opening}: its kappa minus theirs is {figure(difference)}."


def _verdict(
    judge: str,
    question: str,
    comparisons: list[JudgeComparison],
    baseline: list[JudgeComparison],
    margin: float,
) -> str:
    unknown = f"It is not known whether {judge} can stand in for a person on {question}"
    if not comparisons:
        return (
            f"{unknown}: the test needs three annotators who each share {MIN_ITEMS} items with it and with "
            "someone else."
        )
    if alt_test.passes(comparisons) and alt_test.passes(baseline):
        return f"{unknown}: it passes the test, but so does always giving the commonest label."
    wins = sum(comparison.won for comparison in comparisons)
    record = f"{wins} of {len(comparisons)} annotators, within a margin of {margin:g}"
    if alt_test.passes(comparisons):
        return f"{judge} can stand in for a person on {question}: it was shown to be as good as {record}."
    return (
        f"{judge} should not stand in for a person on {question}: it was shown to be as good as {record}, "
        "and needs half."
    )

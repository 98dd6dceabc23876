"""Scores an improved judge against its parent on the reference sample, once the search is over."""

from functools import partial

import numpy as np
from django.db.models import QuerySet

from annotation.core.formatting import figure, point
from annotation.labels import raters
from annotation.models import Item, Rater
from modelserve.judges import runs
from modelserve.judges.settings import JudgeScores, ReferenceScore
from modelserve.judges.verdicts import Judge
from modelserve.llm.requests import ReportProgress
from modelserve.text import passages
from modelserve.text.features import Features
from reviews.agreement import weights
from reviews.statistics import pooled_kappa
from reviews.statistics.estimate import Estimate
from reviews.votes import ballots


def labelled_items(rater: Rater) -> QuerySet[Item]:
    question = rater.study.codebook.by_id[rater.question]
    return runs.selected_items(rater.study, question, runs.LABELLED).filter(dialogue__reference=True)


def unjudged_items(rater: Rater) -> QuerySet[Item]:
    return labelled_items(rater).exclude(suggestions__rater=rater)


def score(improved: Rater, parent: Rater, features: Features, report: ReportProgress) -> ReferenceScore:
    """Has both judge the reference items that they have not, and stores the comparison with the new judge."""
    _judge_rest(parent, features, lambda share: report(share / 2))
    _judge_rest(improved, features, lambda share: report((1 + share) / 2))
    before, after, gain, dropped_count = _kappas(improved, parent)
    sentences = [_verdict(improved, parent, before, after, gain)]
    if dropped_count:
        sentences.append(f"This leaves out {dropped_count:,} on which only {parent.label} gave a verdict.")
    scored = improved.study.raters.filter(question=improved.question, scores__has_key="reference")
    if earlier_count := scored.exclude(pk=improved.pk).count():
        sentences.append(
            f"The sample has now scored {earlier_count + 1} searches on this question, and the best of several looks "
            "better than it is."
        )
    improved.refresh_from_db(fields=["scores"])
    scores: JudgeScores = improved.scores
    scores["reference"] = {
        "before": before.stored(),
        "after": after.stored(),
        "gain": gain.stored(),
        "sentence": " ".join(sentences),
    }
    improved.save(update_fields=["scores"])
    return scores["reference"]


def _judge_rest(rater: Rater, features: Features, report: ReportProgress) -> None:
    judge = Judge.from_rater(rater, rater.study)
    item_ids = list(unjudged_items(rater).order_by("pk").values_list("pk", flat=True))

    def report_chunk(start: int, size: int, share: float) -> None:
        report((start + share * size) / len(item_ids))

    for start in range(0, len(item_ids), runs.CHUNK):
        cases = list(passages.cases(item_ids[start : start + runs.CHUNK]))
        verdicts = judge.verdicts(cases, features, partial(report_chunk, start, len(cases)))
        raters.suggest(rater=rater, suggestions=verdicts.suggestions.items(), missing=verdicts.missing)


def _kappas(improved: Rater, parent: Rater) -> tuple[Estimate, Estimate, Estimate, int]:
    """Kappa with people before and after, and the gain, on the units that both judged. The last value counts the
    units that only the parent judged."""
    study = improved.study
    votes = ballots.load(study, clean=True, round=ballots.busiest_round(study), beside=[parent, improved])[
        improved.question
    ]
    votes = votes.where(votes.reference == 1)
    parent_units = np.intersect1d(votes.unit[votes.member == -parent.pk], votes.unit[votes.member > 0])
    shared_units = np.intersect1d(parent_units, votes.unit[votes.member == -improved.pk])
    votes = votes.where(np.isin(votes.unit, shared_units))
    people = votes.where(votes.member > 0)
    before, after, gain = pooled_kappa.compare_judges(
        people.votes,
        votes.where(votes.member == -parent.pk).label_for_each(people),
        votes.where(votes.member == -improved.pk).label_for_each(people),
        weights.for_ballots(votes).kappa,
    )
    return before, after, gain, len(parent_units) - len(shared_units)


def _verdict(improved: Rater, parent: Rater, before: Estimate, after: Estimate, gain: Estimate) -> str:
    if gain.value is None:
        return f"It is not known whether {improved.label} is better: on the reference sample, {gain.reason}."
    if gain.low is not None and gain.low > 0:
        opening = f"{improved.label} agrees with people more than {parent.label} does"
    elif gain.high is not None and gain.high < 0:
        opening = f"{improved.label} agrees with people less than {parent.label} does"
    else:
        opening = f"No gain was shown for {improved.label} over {parent.label}"
    return (
        f"{opening}: on the reference sample, kappa with people went from {point(before)} to {point(after)}, "
        f"a change of {figure(gain)}."
    )

"""Every version's scores on today's labels. Pages, the API, commands and downloads all read them here."""

from typing import Any

from annotation.models import Rater, Study
from annotation.schema.kinds import kind_of
from modelserve.classifiers import scoring
from modelserve.classifiers.scoring import ReferenceLabels
from modelserve.training import rescoring, scheduling
from reviews.figures import cache
from reviews.votes.scope import Scope


@cache.computation("versions")
def compute(scope: Scope) -> dict[str, dict[str, Any]]:
    """By rater id."""
    scores_by_rater: dict[str, dict[str, Any]] = {}
    for question in scope.study.codebook.questions:
        versions = list(scope.study.raters.filter(question=question.id).defer("settings", "scores"))
        if versions and kind_of(question).labels(question):
            yardstick = ReferenceLabels(scope, question.id)
            scores_by_rater |= {str(rater.pk): yardstick.of_rater(rater) for rater in versions}
    return scores_by_rater


class Scoreboard:
    """Reading it starts a job for any version that has yet to label some of the reference items."""

    def __init__(self, study: Study, *, for_page: bool = True) -> None:
        self.fetched = cache.fetch(study, compute, {}, for_page=for_page)
        self._scores_by_rater: dict[str, dict[str, Any]] = self.fetched.data or {}
        lagging = [pk for pk, scores in self._scores_by_rater.items() if "lacking" in scores]
        if lagging and not self.fetched.stale:
            questions = [question.id for question in scheduling.trainable(study)]
            behind = study.raters.filter(pk__in=lagging, question__in=questions)
            rescoring.start(study, [rater for rater in behind if rater.has_weights])

    def of(self, rater: Rater) -> dict[str, Any]:
        question = rater.study.codebook.by_id[rater.question]
        if not kind_of(question).labels(question):
            return dict(rater.scores)
        today = self._scores_by_rater.get(str(rater.pk)) or scoring.unscored("it is being worked out")
        return _with_record(rater, today) | {"stale": self.fetched.stale}


def of_one(rater: Rater) -> dict[str, Any]:
    """Worked out on the spot, however large the study."""
    return _with_record(rater, ReferenceLabels(Scope(rater.study), rater.question).of_rater(rater))


def _with_record(rater: Rater, today: dict[str, Any]) -> dict[str, Any]:
    return {**rater.scores, "macro_f1_when_made": rater.scores.get("macro_f1"), **today}

"""Every version's scores on today's labels. Pages, the API, commands and downloads all read them here."""

from typing import cast

from annotation.models import Rater, Study
from modelserve.classifiers import questions, scoring, targets
from modelserve.classifiers.scoring import F1Scores, ReferenceLabels, ReferenceScores
from modelserve.classifiers.stored import StoredScores, scores_of
from modelserve.training import rescoring
from reviews.figures import cache
from reviews.statistics.estimate import StoredEstimate
from reviews.votes.scope import Scope


class CurrentScores(StoredScores, total=False):
    """A rater's stored scores, overlaid with its `ReferenceScores` on today's labels, `macro_f1` included.

    A rater of a text question has only what is stored.
    """

    f1: dict[str, StoredEstimate]
    strata: list[tuple[str, StoredEstimate]]
    people: F1Scores | None
    longer_reply: StoredEstimate
    lacking: int
    macro_f1_when_made: StoredEstimate | None
    # Whether the study has changed since these were worked out.
    stale: bool


@cache.computation("versions")
def compute(scope: Scope) -> dict[str, ReferenceScores]:
    """Returns each rater's scores by its id, as text."""
    scores_by_rater: dict[str, ReferenceScores] = {}
    for question in scope.study.codebook.questions:
        versions = list(scope.study.raters.filter(question=question.id).defer("settings", "scores"))
        if versions and targets.of(question).labels:
            reference = ReferenceLabels(scope, question.id)
            scores_by_rater |= {str(rater.pk): reference.score_rater(rater) for rater in versions}
    return scores_by_rater


class Scoreboard:
    """The cached scores of a study's raters.

    Making one starts a job for any version that has yet to label some of the reference items.
    """

    def __init__(self, study: Study, *, for_page: bool = True) -> None:
        self.fetched = cache.fetch(study, compute, {}, for_page=for_page)
        self._scores_by_rater = self.fetched.data or {}
        lagging_ids = [pk for pk, scores in self._scores_by_rater.items() if "lacking" in scores]
        if lagging_ids and not self.fetched.stale:
            question_ids = [question.id for question in questions.trainable(study)]
            lagging = study.raters.filter(pk__in=lagging_ids, question__in=question_ids)
            rescoring.start(study, [rater for rater in lagging if rater.has_weights])

    def of(self, rater: Rater) -> CurrentScores:
        question = rater.study.codebook.by_id[rater.question]
        if not targets.of(question).labels:
            return cast(CurrentScores, dict(rater.scores))
        today = self._scores_by_rater.get(str(rater.pk)) or scoring.unscored("it is being worked out")
        return {**_with_stored(rater, today), "stale": self.fetched.stale}


def compute_now(rater: Rater) -> CurrentScores:
    """Scores one rater without the cache, however large the study is."""
    return _with_stored(rater, ReferenceLabels(Scope(rater.study), rater.question).score_rater(rater))


def _with_stored(rater: Rater, today: ReferenceScores) -> CurrentScores:
    stored = scores_of(rater)
    return cast(CurrentScores, {**stored, "macro_f1_when_made": stored.get("macro_f1"), **today})

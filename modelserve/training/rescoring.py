"""Has kept versions label the reference items that people have labelled since those versions were made."""

from collections.abc import Sequence
from typing import Any

from annotation.core.formatting import counted
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.models import Rater, Slot, Study
from modelserve.active_learning import prelabels
from modelserve.classifiers import recipes
from modelserve.classifiers.scoring import ReferenceLabels
from modelserve.text.features import Features
from modelserve.training import scheduling
from reviews.votes.scope import Scope


def lagging(scope: Scope) -> list[Rater]:
    """The versions that lack some of today's reference items, and have the weights to label them."""
    behind = []
    for question in scheduling.trainable(scope.study):
        item_ids = ReferenceLabels(scope, question.id).item_ids
        kept = scope.study.raters.filter(question=question.id, pruned=False)
        behind += [rater for rater in kept if rater.has_weights and _lacking(rater, item_ids)]
    return behind


def _lacking(rater: Rater, item_ids: Sequence[int]) -> list[int]:
    labelled = rater.suggestions.filter(item__in=item_ids).values_list("item", flat=True)
    return sorted(set(item_ids) - set(labelled))


def start(study: Study, behind: Sequence[Rater]) -> None:
    """A job for each queue, so that a slow model never holds up retraining."""
    for queue in {_queue(rater) for rater in behind}:
        if scheduling.is_due(study.jobs.filter(kind="rescore", params__queue=queue), lambda _: True):
            runner.start(study=study, kind="rescore", params={"queue": queue})


def _queue(rater: Rater) -> str:
    return recipes.checked(rater.recipe).queue


@runner.job("rescore", queue="models", title="Scoring versions on new reference items", adds_suggestions=True)
def rescore(run: Run[Any]) -> Any:
    study = run.job.study
    scope = Scope(study)
    behind = [rater for rater in lagging(scope) if _queue(rater) == run.job.queue]
    # The rest of the sample too, so that the next answer does not put the versions behind again.
    sample = Slot.objects.filter(round=scope.chosen_round, sampled=True).values_list("item", flat=True)
    for number, rater in enumerate(behind):
        report = run.stage(f"Scoring {rater.label}", number / len(behind), (number + 1) / len(behind))
        item_ids = _lacking(rater, [*ReferenceLabels(scope, rater.question).item_ids, *sample])
        rater.refresh_from_db()
        if rater.has_weights:
            prelabels.score(rater, item_ids, Features(study, report))
    study.jobs.filter(kind="rescore", params=run.job.params, pk__lt=run.job.pk).delete()
    return {"message": f"Scored {counted(len(behind), 'version')} on today's reference sample."}

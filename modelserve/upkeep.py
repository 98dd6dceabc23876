"""Starts training: when someone asks, and by itself as answers arrive."""

from datetime import timedelta

from django.db.models import Sum
from django.utils import timezone

from annotation.codebooks.spec import Question
from annotation.errors import Refused
from annotation.jobs import runner
from annotation.kinds import kind_of
from annotation.models import Job, Study
from modelserve import recipes

FIRST_AFTER = 10
# It retrains after 10 new answers, or a twentieth more, or 200, whichever is in the middle.
FEWEST_NEW, SHARE_NEW, MOST_NEW = 10, 0.05, 200
RETRY_AFTER = timedelta(minutes=5)


def trainable(study: Study) -> list[Question]:
    return [question for question in study.codebook.asked([]) if kind_of(question).labels(question)]


def retrain(*, study: Study, question: Question | None = None, recipe: str = recipes.DEFAULT) -> Job:
    """Makes a new version for one question, or for all."""
    if question and question not in trainable(study):
        raise Refused(
            f"{question.name} cannot be learnt: models answer choice, multi and rating questions in use."
        )
    params = {"question": question.id if question else None, "recipe": recipes.checked(recipe)}
    return runner.start(study=study, kind="train", params=params)


def notice() -> None:
    """Called every second. It reads counters only, so its cost does not grow with the answers."""
    training = Job.objects.filter(kind="train")
    studies = Study.objects.exclude(pk__in=training.filter(state__in=runner.ACTIVE).values("study"))
    counted = studies.annotate(answers=Sum("members__answered"), edits=Sum("members__changes"))
    automatic = training.filter(params__automatic=True)
    for study in counted.filter(answers__gte=FIRST_AFTER):
        last = automatic.filter(study=study).order_by("pk").last()
        if last is None or _is_due(last, changes=study.changes, edits=study.edits, answers=study.answers):
            params = {
                "recipe": recipes.DEFAULT,
                "automatic": True,
                "changes": study.changes,
                "edits": study.edits,
            }
            runner.start(study=study, kind="train", params=params)


def _is_due(last: Job, *, changes: int, edits: int, answers: int) -> bool:
    if last.state != Job.State.DONE:
        return last.finished_at is not None and timezone.now() - last.finished_at > RETRY_AFTER
    step = min(max(FEWEST_NEW, SHARE_NEW * answers), MOST_NEW)
    return bool(
        not last.result["complete"]
        or changes != last.params["changes"]
        or edits - last.params["edits"] >= step
    )

"""Tells owners when agreement drops beyond noise, or one annotator drifts from the rest."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Sum

from annotation.core.formatting import figure
from annotation.jobs import runner
from annotation.models import Job, Study
from annotation.schema.kinds import kind_of
from reviews.agreement import weights
from reviews.statistics import change_detection
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

# Every look is another chance of a false alarm, so it looks again only after a tenth more answers.
FEWEST_NEW, SHARE_NEW = 50, 0.1


def alerts(scope: Scope, given: Ballots) -> Iterator[str]:
    name, weighed = given.question.name, weights.for_ballots(given, scope.weights)
    if drop := change_detection.find_drop(given.votes, weighed.alpha, given.time):
        yield f"Agreement on {name} has fallen, from alpha {figure(drop.before)} to {figure(drop.after)}."
    for drift in change_detection.find_drifts(given.votes, weighed.kappa, given.time):
        yield (
            f"{scope.names[drift.annotator]} has drifted on {name}: kappa with the rest fell "
            f"from {figure(drift.before)} to {figure(drift.after)}."
        )


@runner.EVERY_TICK.register
def start_due_checks() -> None:
    """Called every second. It reads counters only."""
    for study in Study.objects.annotate(edits=Sum("members__changes")).filter(edits__gte=FEWEST_NEW):
        last = Job.objects.filter(study=study, kind="watch").order_by("pk").last()
        seen = last.params["edits"] if last else 0
        if not (last and last.active) and study.edits - seen >= max(FEWEST_NEW, SHARE_NEW * seen):
            runner.start(study=study, kind="watch", params={"edits": study.edits})


@runner.job("watch", queue="default", title="Watching agreement", restarts_on_removal=False)
def check_drift(run: runner.Run[Any]) -> Any:
    study = run.job.study
    scope = Scope(study)
    comparable = [
        given for given in scope.asked if (kind := kind_of(given.question)).level and not kind.marks_text
    ]
    found = [alert for given in comparable for alert in alerts(scope, given)]
    if found != study.alerts:
        Study.objects.filter(pk=study.pk).update(alerts=found)
    study.jobs.filter(kind="watch", pk__lt=run.job.pk).delete()
    return {"message": " ".join(found) or "Agreement is holding."}

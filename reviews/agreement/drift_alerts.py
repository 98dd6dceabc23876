"""Tells owners when agreement drops beyond noise, or one annotator drifts from the rest."""

from collections.abc import Iterator
from typing import TypedDict

from django.db.models import Sum

from annotation.core.formatting import figure
from annotation.jobs import runner
from annotation.models import Job, Study
from annotation.schema.kinds import kind_of
from reviews.agreement import weights
from reviews.statistics import change_detection
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

# Every check is another chance of a false alarm, so the next comes only after a tenth more answers.
MIN_NEW_EDITS = 50
MIN_NEW_SHARE = 0.1


class DriftParams(TypedDict):
    # The members' total of changes when the check was started.
    edits: int


def alerts(scope: Scope, ballots: Ballots) -> Iterator[str]:
    name = ballots.question.name
    weighting = weights.for_ballots(ballots, scope.weights)
    if drop := change_detection.find_drop(ballots.votes, weighting.alpha, ballots.time):
        yield f"Agreement on {name} has fallen, from alpha {figure(drop.before)} to {figure(drop.after)}."
    for drift in change_detection.find_drifts(ballots.votes, weighting.kappa, ballots.time):
        yield (
            f"{scope.names[drift.annotator]} has drifted on {name}: kappa with the rest fell "
            f"from {figure(drift.before)} to {figure(drift.after)}."
        )


@runner.EVERY_TICK.register
def start_due_checks() -> None:
    """This runs every second, so it reads only counters."""
    for study in Study.objects.annotate(edits=Sum("members__changes")).filter(edits__gte=MIN_NEW_EDITS):
        last_check = Job.objects.filter(study=study, kind=check_drift.name).order_by("pk").last()
        checked_edits = last_check.params["edits"] if last_check else 0
        if not (last_check and last_check.active) and study.edits - checked_edits >= max(
            MIN_NEW_EDITS, MIN_NEW_SHARE * checked_edits
        ):
            check_drift.start(study=study, params={"edits": study.edits})


@runner.job("watch", queue="default", title="Watching agreement", restarts_on_removal=False)
def check_drift(run: runner.Run[DriftParams]) -> runner.JobResult:
    study = run.job.study
    scope = Scope(study)
    comparable = [
        ballots
        for ballots in scope.asked
        if (kind := kind_of(ballots.question)).level and not kind.marks_text
    ]
    messages = [alert for ballots in comparable for alert in alerts(scope, ballots)]
    if messages != study.alerts:
        Study.objects.filter(pk=study.pk).update(alerts=messages)
    study.jobs.filter(kind=run.job.kind, pk__lt=run.job.pk).delete()
    return {"message": " ".join(messages) or "Agreement is holding."}

"""Tells owners when agreement drops beyond noise, or one annotator drifts from the rest."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Sum

from annotation.filters import figure
from annotation.jobs import runner
from annotation.kinds import kind_of
from annotation.models import Job, Study
from reviews.agreement import weights
from reviews.ballots import Ballots
from reviews.scope import Scope
from reviews.statistics import monitor

# Every look is another chance of a false alarm, so it looks again only after a tenth more answers.
FEWEST_NEW, SHARE_NEW = 50, 0.1


def alerts(scope: Scope, given: Ballots) -> Iterator[str]:
    name, weighed = given.question.name, weights.of(given, scope.weights)
    if drop := monitor.drop(given.votes, weighed.alpha, given.time):
        yield f"Agreement on {name} has fallen, from alpha {figure(drop.before)} to {figure(drop.after)}."
    for drift in monitor.drifts(given.votes, weighed.kappa, given.time):
        yield (
            f"{scope.names[drift.annotator]} has drifted on {name}: kappa with the rest fell "
            f"from {figure(drift.before)} to {figure(drift.after)}."
        )


def notice() -> None:
    """Called every second. It reads counters only."""
    for study in Study.objects.annotate(edits=Sum("members__changes")).filter(edits__gte=FEWEST_NEW):
        last = Job.objects.filter(study=study, kind="watch").order_by("pk").last()
        seen = last.params["edits"] if last else 0
        if not (last and last.active) and study.edits - seen >= max(FEWEST_NEW, SHARE_NEW * seen):
            runner.start(study=study, kind="watch", params={"edits": study.edits})


def run(run: runner.Run) -> dict[str, Any]:
    study = run.job.study
    scope = Scope(study)
    comparable = [given for given in scope.asked if kind_of(given.question).level not in (None, "tokens")]
    found = [alert for given in comparable for alert in alerts(scope, given)]
    if found != study.alerts:
        Study.objects.filter(pk=study.pk).update(alerts=found)
    study.jobs.filter(kind="watch", pk__lt=run.job.pk).delete()
    return {"message": " ".join(found) or "Agreement is holding."}

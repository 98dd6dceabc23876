"""The training job: a new version for each question, then pre-labels and a new order for the queue."""

from typing import Any

from annotation import raters
from annotation.errors import Refused
from annotation.jobs.runner import Run
from annotation.models import Rater, Suggestion
from modelserve import prelabels, snapshots, upkeep, versions
from modelserve.features import Features
from reviews import ballots
from reviews.ballots import Ballots

# A large pool is scored over several jobs, so that new answers are learnt from in between.
SCORING_SECONDS = 60


def run(run: Run) -> dict[str, Any]:
    study, params = run.job.study, run.job.params
    questions = [q for q in upkeep.trainable(study) if params.get("question") in (None, q.id)]
    run.report("Reading answers", 0)
    answers, clean = ballots.load(study, clean=False), ballots.load(study, clean=True)
    current: list[Rater] = []
    untrained = []
    for question in questions:
        try:
            snapshot = snapshots.take(ballots.settled(study, answers[question.id])[0])
        except Refused as refusal:
            untrained.append(str(refusal))
            run.log(str(refusal))
            current += study.raters.filter(question=question.id, live=True)
        else:
            current.append(_version(run, snapshot, ballots.settled(study, clean[question.id])[0]))
    if len(untrained) == len(questions) and not params.get("automatic"):
        raise Refused(" ".join(untrained) or "The codebook has no choice, multi or rating question.")

    complete = True
    for rater in current:
        complete &= prelabels.fill(run, rater, seconds=SCORING_SECONDS / len(current))
        raters.go_live(rater=rater)
        # What was shown to a person stays on their lease.
        older = study.raters.filter(question=rater.question, version__lt=rater.version).exclude(folder="")
        Suggestion.objects.filter(rater__in=older).delete()
    run.report("Ordering the queue", 1)
    study.refresh_from_db()
    prelabels.rank(study)
    return {
        "message": " ".join(untrained) or "The models are up to date.",
        "raters": [rater.pk for rater in current],
        "untrained": untrained,
        "complete": complete,
    }


def _version(run: Run, snapshot: snapshots.Snapshot, clean: Ballots) -> Rater:
    job, name = run.job, clean.question.name
    latest = job.study.raters.filter(question=clean.question.id).exclude(folder="").order_by("version").last()
    unchanged = latest and job.params.get("automatic") and latest.settings["snapshot"] == snapshot.digest()
    # An earlier attempt at this job may have got this far.
    if latest and (unchanged or latest.job_id == job.pk):
        return latest
    run.report(f"Training {name} on {len(snapshot.units):,} labels", 0)
    features = Features(job.study, lambda share: run.report(job.step, share))
    rater = versions.train(run, job.params["recipe"], snapshot, clean, features)
    run.log(f"Trained version {rater.version} of {name} on {len(snapshot.units):,} labels.")
    return rater

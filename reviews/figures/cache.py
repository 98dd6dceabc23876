"""Figures for pages: worked out on the spot while that is quick, and otherwise by a job."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import orjson
from django.db.models import Max, Sum
from django.utils import timezone
from django.utils.module_loading import import_string

from annotation.core.text import hash64
from annotation.erasure.removal import ON_REMOVAL, Removal
from annotation.jobs import broker, runner
from annotation.models import Job, Member, Study
from annotation.schema.kinds import kind_of
from annotation.studies import setup
from reviews.models import Result
from reviews.votes.scope import Scope

# Each takes a Scope, and gives what JSON can hold.
COMPUTATIONS = {
    "agreement": "reviews.agreement.page.blocks",
    "agreement-data": "reviews.agreement.summary.summarise",
    "annotators": "reviews.agreement.annotators.blocks",
    "disputes": "reviews.adjudication.disputes.summary",
    "findings": "reviews.findings.page.blocks",
    "trust": "reviews.trust.page.blocks",
    "trust-data": "reviews.trust.summary.summarise",
    "measures": "reviews.outcomes.page.blocks",
    "feelings": "reviews.emotion_naming.page.blocks",
    "versions": "modelserve.training.scoreboard.compute",
    "report": "reviews.report.document.blocks",
}
SMALL_ANSWERS, SMALL_DIALOGUES = 30_000, 10_000
# How long a small study's figures may take on the spot: for a page that a worker can relieve, and otherwise.
PAGE_SECONDS, QUICK_SECONDS = 0.2, 1.5
# What a first look may hold and still take no longer than a page should. A person costs as much as 200 answers.
TINY_VOTES, PERSON = 30_000, 200
# A result that took long is left alone for this many times as long, so that jobs never crowd out labelling.
REST = 5
KEPT = timedelta(days=7)


@dataclass
class Fetched:
    data: Any
    computed_at: datetime | None = None
    # Whether the study has changed since, and the job that is catching up with it.
    stale: bool = False
    job: Job | None = None


def is_quick(study: Study, *, for_page: bool, seconds: float | None = None, times: int = 1) -> bool:
    """Whether to work on the spot. `seconds` is what it took before, and `times` how many pages' work it is.

    A page follows a job by itself, so it waits only where no worker could relieve it. A program would rather wait.
    """
    counts = list(study.members.filter(answered__gt=0).values_list("answered", flat=True))
    if sum(counts) > SMALL_ANSWERS or (seconds or 0) >= QUICK_SECONDS:
        return False
    labels = sum(
        max(len(kind_of(question).labels(question)), 2) * (20 if question.about == "turn" else 1)
        for question in study.codebook.in_use
    )
    votes = times * labels * (sum(counts) + PERSON * len(counts))
    fits_a_page = (
        votes <= TINY_VOTES and not setup.is_large(study) if seconds is None else seconds < PAGE_SECONDS
    )
    return fits_a_page or not for_page or "default" not in broker.workers()


def fetch(study: Study, name: str, settings: dict[str, Any], *, for_page: bool = True) -> Fetched:
    params = {"name": name, "settings": settings}
    stored = study.results.filter(key=_key(params)).first()
    if stored and stored.stamp == _stamp(study):
        return Fetched(orjson.loads(stored.data), stored.computed_at)
    # These read every dialogue, however few have answers.
    reads_all = (
        settings.get("rater")
        or name in ("measures", "feelings")
        or (name == "report" and study.measures.exists())
    )
    seconds, times = stored.seconds if stored else None, 6 if name == "report" else 1
    is_large = reads_all and study.dialogue_count > SMALL_DIALOGUES
    if not is_large and is_quick(study, for_page=for_page, seconds=seconds, times=times):
        return Fetched(_compute(study, params), timezone.now())
    job = study.jobs.filter(kind="figures", params=params).order_by("pk").last()
    # A job whose result has been thrown away earns no rest.
    ends = [
        stored and stored.computed_at,
        job and (stored or job.state != Job.State.DONE) and job.finished_at,
    ]
    since = timezone.now() - timedelta(seconds=REST * (stored.seconds if stored else 2))
    if not (job and job.active) and not any(end and end > since for end in ends):
        job = runner.start(study=study, kind="figures", params=params)
    if stored is None:
        return Fetched(None, stale=True, job=job)
    return Fetched(orjson.loads(stored.data), stored.computed_at, stale=True, job=job)


@runner.job("figures", queue="default", title="Working out the figures")
def compute_figures(run: runner.Run[Any]) -> Any:
    study = run.job.study
    run.report("Reading the answers", 0)
    _compute(study, run.job.params)
    study.results.filter(computed_at__lt=timezone.now() - KEPT).delete()
    study.jobs.filter(kind="figures", params=run.job.params, pk__lt=run.job.pk).delete()
    return {"message": "The figures are up to date."}


@ON_REMOVAL.register
def forget(removal: Removal) -> None:
    removal.study.results.all().delete()


def _compute(study: Study, params: dict[str, Any]) -> Any:
    compute: Callable[[Scope], Any] = import_string(COMPUTATIONS[params["name"]])
    stamp, now, began = _stamp(study), timezone.now(), time.monotonic()
    data = compute(Scope(study, **params["settings"]))
    fields = {
        "stamp": stamp,
        "data": orjson.dumps(data).decode(),
        "computed_at": now,
        "seconds": time.monotonic() - began,
    }
    with runner.unless_interrupted():
        Result.objects.bulk_create(
            [Result(study=study, key=_key(params), **fields)],
            update_conflicts=True,
            unique_fields=["study", "key"],
            update_fields=list(fields),
        )
    return data


def _key(params: dict[str, Any]) -> int:
    return hash64(orjson.dumps(params, option=orjson.OPT_SORT_KEYS))


def _stamp(study: Study) -> str:
    labelling = study.jobs.filter(kind__in=runner.kinds_where(lambda kind: kind.adds_suggestions))
    labelled_at = labelling.aggregate(last=Max("finished_at"))["last"]
    newest = study.raters.aggregate(last=Max("pk"))["last"]
    live = sorted(study.raters.filter(live=True).values_list("pk", flat=True))
    # The adjudication queue depends on who is able to look at an item again.
    able = study.members.filter(state=Member.State.ACTIVE, consented_at__isnull=False).aggregate(
        ids=Sum("pk")
    )
    return f"{setup.change_count(study)}:{labelled_at}:{newest}:{live}:{able['ids']}"

"""Makes judges, and the job that has them judge items."""

from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import orjson
from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.db import sql
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.models import Answer, Item, Job, Rater, Study, Suggestion
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.classifiers.progress import LabelledCount
from modelserve.judges.verdicts import Judge
from modelserve.llm import client
from modelserve.llm.requests import UsageEstimate
from modelserve.text import passages
from modelserve.text.features import Features
from modelserve.training import scheduling
from reviews.trust.summary import missing

TRIAL, LABELLED, ALL = "trial", "labelled", "all"
TRIED, SAMPLED, CHUNK = 10, 100, 200
IS_ANSWERED = Exists(Answer.objects.filter(item=OuterRef("pk"), slot__isnull=False))


def create(
    study: Study, question: Question, name: str, settings: dict[str, Any], snapshot: dict[str, Any]
) -> Rater:
    settings = settings | {"codebook_version": study.codebook_version}
    rater = raters.register(study=study, question=question, recipe=Rater.JUDGE, name=name, settings=settings)
    rater.folder = f"raters/{rater.pk}"
    rater.save(update_fields=["folder"])
    storage.replace(f"{rater.folder}/{storage.SNAPSHOT}", BytesIO(orjson.dumps(snapshot)))
    return rater


def chosen(study: Study, question: Question, which: str, round: str = "") -> QuerySet[Item]:
    rounds = study.rounds.filter(name=round) if round else study.rounds.all()
    items = Item.objects.filter(round__in=list(rounds))
    if question.about == "candidate" or kind_of(question).compares_candidates:
        items = items.exclude(candidates=[])
    if which != TRIAL:
        return items.filter(IS_ANSWERED) if which == LABELLED else items
    # Labelled ones first, so that there is something to hold the verdicts against.
    working = items.filter(dialogue__reference=False).order_by("draw", "pk")
    ids = list(working.filter(IS_ANSWERED).values_list("pk", flat=True)[:TRIED])
    return items.filter(
        pk__in=ids + list(working.exclude(pk__in=ids).values_list("pk", flat=True)[: TRIED - len(ids)])
    )


def waiting(rater: Rater, which: str, round: str) -> QuerySet[Item]:
    items = chosen(rater.study, rater.study.codebook.by_id[rater.question], which, round)
    return items.filter(~Exists(Suggestion.objects.filter(rater=rater, item=OuterRef("pk"))))


def estimate_usage(size: UsageEstimate, judge: Judge, items: QuerySet[Item]) -> int:
    """Adds what these items would take, going by a sample of them, and gives their number."""
    count = items.count()
    some = items.filter(draw__lt=4 * SAMPLED / max(count, 1)).order_by("draw").values_list("pk", flat=True)
    sample = list(some[:SAMPLED]) or list(items.values_list("pk", flat=True)[:SAMPLED])
    size.add(judge.foreseen(list(passages.cases(sample))), count / max(len(sample), 1))
    return count


def start(study: Study, judges: Sequence[Rater], which: str, round: str) -> Job:
    ids = [rater.pk for rater in judges]
    others = study.jobs.filter(kind="judge", state__in=runner.ACTIVE).values_list("params__raters", flat=True)
    if any(set(ids) & set(each) for each in others):
        raise Refused(f"{judges[0].label} is at work already. Wait for that run, or cancel it.")
    return runner.start(study=study, kind="judge", params={"raters": ids, "items": which, "round": round})


@runner.job("judge", queue="long", title="Judging", resumable=True, adds_suggestions=True)
def judge_items(run: Run[Any]) -> Any:
    study, which, round = run.job.study, run.job.params["items"], run.job.params["round"]
    judges = list(study.raters.filter(pk__in=run.job.params["raters"]).order_by("pk"))
    todo = [
        list(waiting(r, which, round).order_by("dialogue", "pk").values_list("pk", flat=True)) for r in judges
    ]
    tally = LabelledCount(run, sum(map(len, todo)))
    features = Features(study, lambda _: run.report(run.job.step, run.job.progress))
    # Held to the end, so that a local model is loaded once for all the questions.
    opened = [Judge.of(rater, study) for rater in judges]
    for rater, judge, item_ids in zip(judges, opened, todo, strict=True):
        if which == TRIAL:
            keys = chosen(study, judge.question, which, round).values_list("dialogue__key", flat=True)
            rater.scores["tried"] = sorted({*rater.scores.get("tried", []), *keys})
            rater.save(update_fields=["scores"])
        for start in range(0, len(item_ids), CHUNK):
            cases = list(passages.cases(item_ids[start : start + CHUNK]))
            verdicts = judge.verdicts(cases, features, tally.stage("Judged", len(cases)))
            tally.save(rater, verdicts.said, verdicts.missing)
    if any(rater.live for rater in judges):
        scheduling.reorder(study)
    return _outcome(study, judges, tally.done)


def _outcome(study: Study, judges: list[Rater], total: int) -> dict[str, Any]:
    absent = sum(map(missing, judges), Counter[str]())
    usage = client.usage(study, *(f"rater {rater.pk}" for rater in judges))
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in absent.most_common())
    sql.rows("ANALYZE (SKIP_LOCKED) annotation_suggestion")
    return {
        "message": (
            f"{judges[0].label} judged "
            f"{counted(total, 'item')}{', counted for each question' * (len(judges) > 1)}. "
        )
        + f"Verdicts missing, over all its runs: {reasons or 'none'}. {client.usage_in_words(usage)}",
        "raters": [rater.pk for rater in judges],
        "items": total,
        "missing": dict(absent),
        **usage,
        "links": [["See the verdicts", reverse("judge", args=[study.slug, judges[0].pk])]],
    }

"""Has raters score items: first those that may head the queue, then the whole pool, shared among the workers."""

import time
from collections.abc import Sequence
from typing import Any

from annotation.core import storage
from annotation.db import sql
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.models import Job, Rater, Study
from annotation.schema import suggestions
from modelserve.active_learning import ranking
from modelserve.classifiers import versions
from modelserve.text.features import Features
from modelserve.training import scheduling

# Besides the present head, a fresh stretch of the random order is scored at each retraining.
FRESH = 1_500
FIRST_CHUNK, MOST_CHUNK = 64, 1_000
# Each job is short, so that retraining never waits long behind one.
JOB_SECONDS = 1.0

UNSCORED = """
SELECT i.id FROM annotation_item i WHERE i.round_id = ANY(%(rounds)s) AND i.id > %(after)s
    AND i.id %% %(shares)s = %(share)s
  AND NOT EXISTS (SELECT FROM annotation_suggestion s WHERE s.item_id = i.id AND s.rater_id = %(rater)s OFFSET 0)
ORDER BY i.id LIMIT %(count)s
"""


def score(rater: Rater, item_ids: Sequence[int], features: Features) -> None:
    if not item_ids:
        return
    said = versions.load_version(rater).suggest(item_ids, features)
    if rater.settings.get("partly_seen"):
        snapshot = storage.snapshot(rater.folder)
        for item, key in snapshot["units"][: len(snapshot["units"]) - snapshot["weak"]]:
            if cell := said.get(item, {}).get(key):
                suggestions.mark_trained_on(cell)
    raters.suggest(rater=rater, suggestions=said.items())


def candidates(study: Study, turn: int) -> list[int]:
    """The ranked head, and the next stretch of the random order. Each `turn` takes another, so all get a chance."""
    found: list[int] = []
    for round in study.rounds.filter(is_open=True):
        start = turn * 0.618_034 % 1
        fresh = ranking.waiting(round, start, 1, FRESH) + ranking.waiting(round, 0, start, FRESH)
        found += ranking.waiting(round, -1, 0, ranking.HEAD) + fresh[:FRESH]
    return list(dict.fromkeys(found))


def refresh(study: Study, made: Sequence[Rater], features: Features) -> None:
    """Makes these versions live once they have scored what is about to be served, and ranks by them."""
    item_ids = candidates(study, max((rater.version for rater in made), default=0))
    for rater in made:
        done = set(rater.suggestions.filter(item__in=item_ids).values_list("item", flat=True))
        score(rater, [item for item in item_ids if item not in done], features)
        raters.go_live(rater=rater)
    ranking.rank(study, item_ids)
    for rater in study.raters.filter(live=True):
        if rater.type.is_trained:
            scheduling.apply(rater=rater)


@runner.job("score", queue="models", title="Pre-labelling", adds_suggestions=True)
def prelabel(run: Run[Any]) -> Any:
    """Scores for about a second, then queues the job that carries on."""
    study, params = run.job.study, run.job.params | {"count": max(run.job.params["count"], FIRST_CHUNK)}
    rater = study.raters.filter(pk=params["rater"], pruned=False).first()
    if rater is None or (params["while_live"] and not rater.live):
        return {"message": "A newer version has taken over."}
    features, began = Features(study, lambda share: run.report("Pre-labelling", share)), time.monotonic()
    item_ids = [
        item
        for (item,) in sql.rows(
            UNSCORED, params | {"rounds": list(study.rounds.values_list("pk", flat=True))}
        )
    ]
    score(rater, item_ids, features)
    params["done"] = params.get("done", 0) + len(item_ids)
    study.jobs.filter(kind="score", state=Job.State.DONE, pk__lt=run.job.pk).delete()
    if len(item_ids) == params["count"]:
        count = len(item_ids) * JOB_SECONDS / (time.monotonic() - began)
        run.report("Pre-labelling", 1)
        runner.start(
            study=study,
            kind="score",
            params=params | {"after": item_ids[-1], "count": int(min(count, MOST_CHUNK))},
        )
    elif (
        rater.live
        and (params["after"] or rater.pinned)
        and not study.jobs.filter(kind__in=["score", "train"], state__in=runner.ACTIVE)
        .exclude(pk=run.job.pk)
        .exists()
    ):
        ranking.rank(study)
    return {"message": f"Pre-labelled {params['done']:,} items."}

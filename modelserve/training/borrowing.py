"""Uses a version from one study in another of the same owner's."""

from collections.abc import Sequence
from typing import Any

import orjson
from django.db import transaction

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.models import Job, Rater, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.active_learning import prelabels
from modelserve.classifiers import scoring, snapshots, versions
from modelserve.text.features import Features
from modelserve.training import scheduling
from reviews.votes.scope import Scope


def start(*, source: Rater, study: Study, question: Question, labels: Sequence[int | None]) -> Job:
    """`labels` has, for each of the source's labels, the question's that it stands for, or None."""
    kind, theirs = (
        kind_of(scheduling.require_trainable(study, question)),
        source.study.codebook.by_id[source.question],
    )
    if kind.many != kind_of(theirs).many:
        raise Refused("A model of a multi question serves only a multi question, and no other model does.")
    if len(set(labels) - {None}) < 2 - kind.many:
        raise Refused("Map enough options for the model to have a choice.")
    return runner.start(
        study=study,
        kind="borrow",
        params={"source": source.pk, "question": question.id, "labels": list(labels)},
    )


@runner.job("borrow", queue="long", title="Bringing in a version from another study", adds_suggestions=True)
def borrow(run: Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    source, question = (
        Rater.objects.filter(pk=params["source"]).first(),
        study.codebook.by_id[params["question"]],
    )
    if source is None:
        raise Refused("That version has been deleted.")
    if done := run.job.raters.first():
        return {"message": f"Brought in {done.label}.", "raters": [done.pk]}
    with versions.fetched(source) as folder:
        frozen = orjson.loads((folder / storage.SNAPSHOT).read_bytes())
        known, run.job.step = set(frozen["texts"]), "Checking the reference sample"
        shared = [
            key
            for key, turns, candidates in study.dialogues.filter(reference=True)
            .values_list("key", "turns", "candidates")
            .iterator()
            if known & snapshots.hashes(each["text"] for each in turns + candidates)
        ]
        if shared:
            raise Refused(
                f"{source.label} trained on text that is in {len(shared):,} of this study's reference dialogues, "
                f"such as {shared[0]}, so its scores here would be too good."
            )
        features, scope = Features(study, lambda share: run.report("Scoring", share)), Scope(study)
        version = versions.load_version(source)
        version.question, version.labels = question, params["labels"]
        said, scores = scoring.scored(scope, version, features)
        settings = source.settings | {
            "labels": params["labels"],
            "partly_seen": False,
            "automatic": False,
            "probe": [],
        }
        # The ids of the other study's items mean nothing here.
        (folder / storage.SNAPSHOT).write_bytes(orjson.dumps(frozen | {"units": [], "shares": [], "weak": 0}))
        with transaction.atomic():
            name = f"{source.label} of {source.study.name}"
            rater = versions.store_version(
                run, question, folder, recipe=source.recipe, name=name, settings=settings, scores=scores
            )
            raters.suggest(rater=rater, suggestions=said.items())
            run.confirm()
    if not study.raters.filter(question=question.id, live=True).exists():
        prelabels.refresh(study, [rater], features)
    return {"message": f"Brought in {name}.", "raters": [rater.pk]}

"""The tuning job: runs a recipe, and keeps its adapter as a new responder."""

from importlib import import_module
from typing import Any
from urllib.parse import urlencode

import orjson
from django.db import transaction
from django.urls import reverse

from annotation.core import storage
from annotation.core.text import hash64
from annotation.jobs import runner
from annotation.jobs.runner import Run
from annotation.models import Responder
from annotation.studies import setup
from modelserve.engine import runtime
from modelserve.responders import records, sources
from modelserve.responders.tuning import checkpoints
from modelserve.responders.tuning.context import TuningContext
from modelserve.workers import engine_errors


@runner.job("tune", queue="long", title="Tuning", resumable=True)
def tune(run: Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    checkpoints.sweep(study)
    if (responder := run.job.responders.first()) is None:
        with engine_errors.as_refusals():
            responder = _keep(
                import_module(f"modelserve.responders.tuning.{params['recipe'].replace('-', '_')}").teach(run)
            )
        runtime.release()
    checkpoints.drop(run.job)
    base = Responder.objects.get(pk=params["responder"])
    both = urlencode({"before": records.key_of(base, study), "after": responder.name})
    return {
        "message": f"Tuned {responder.name} on {responder.scores['learnt_from']}.",
        "responder": responder.pk,
        **responder.scores,
        "links": [["Compare before and after", f"{reverse('run-compare', args=[study.slug])}?{both}"]],
    }


def _keep(lesson: TuningContext) -> Responder:
    run, study, base, params = lesson.run, lesson.study, lesson.base, lesson.params
    earlier = records.trained_on(base)
    snapshot = {
        "units": [],
        "dialogues": sorted(
            {*map(hash64, lesson.dialogues), *(earlier["dialogues"] if base.study == study else [])}
        ),
        "texts": sorted({*lesson.texts, *earlier["texts"]}),
    }
    settings = base.settings | {
        "tuned_from": base.name,
        "tuning": {
            name: value for name, value in params.items() if name not in ("responder", "name", "recipe")
        },
        "trained_against": base.settings.get("trained_against", []) + lesson.against,
    }
    with storage.copied("") as folder, transaction.atomic():
        lesson.pupil.save(folder)
        (folder / storage.SNAPSHOT).write_bytes(orjson.dumps(snapshot))
        setup.begin_change(study)
        sources.check_new_responder(study, params["name"], made_by=run.job)
        responder = study.responders.create(
            name=params["name"], recipe=params["recipe"], settings=settings, scores=lesson.scores, job=run.job
        )
        responder.folder = f"responders/{responder.pk}"
        responder.save(update_fields=["folder"])
        storage.store(folder, responder.folder)
        run.confirm()
    return responder

"""Changes that go through all of a study's items. On a large study, a page hands them to a job."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.module_loading import import_string

from annotation.imports import undoing
from annotation.jobs import broker, runner
from annotation.models import Job, Study
from annotation.studies import rounds, setup


def configure(study: Study, **given: Any) -> str:
    setup.configure(study=study, **given)
    return "Saved."


def new_round(study: Study, again: int | None, **given: Any) -> str:
    round = rounds.create(study=study, again=study.rounds.get(pk=again) if again else None, **given)
    return f"{round.name} is open, with {round.sampling}."


def change_round(study: Study, pk: int, **given: Any) -> str:
    rounds.change(round=(round := study.rounds.get(pk=pk)), **given)
    return f"{round.name} is {'open' if round.is_open else 'paused'}, with overlap {round.overlap}."


def undo_import(study: Study, pk: int) -> str:
    return f"The import is undone. {undoing.undo(job=study.jobs.get(pk=pk))}".strip()


def make(
    request: HttpRequest,
    study: Study,
    change: Callable[..., str],
    given: dict[str, Any],
    *,
    back: str,
    slow: bool = True,
) -> HttpResponse:
    """`change` takes the study and what is `given`, and says what it did. `back` names the page to go on to."""
    if slow and setup.is_large(study) and "default" in broker.workers():
        params = {"change": f"{change.__module__}.{change.__name__}", "given": given, "back": back}
        return redirect("job", study.slug, runner.start(study=study, kind="change", params=params).pk)
    messages.success(request, change(study, **given))
    return redirect(back, study.slug)


@runner.job("change", queue="default", title="Changing the study", restarts_on_removal=False)
@transaction.atomic
def make_change(run: runner.Run[Any]) -> Any:
    study, params = run.job.study, run.job.params
    run.report("Going through the items", 0)
    result = {
        "message": import_string(params["change"])(study, **params["given"]),
        "links": [["Go back", reverse(params["back"], args=[study.slug])]],
    }
    run.confirm()
    # In the same transaction, so that a worker that dies now cannot have the change made twice.
    run.save(state=Job.State.DONE, result=result, finished_at=Now())
    return result

"""Starts training: when someone asks, and by itself as answers arrive."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils import timezone

from annotation.core.errors import Refused
from annotation.jobs import broker, runner
from annotation.labels import raters
from annotation.models import Job, Rater, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.classifiers import recipes

FIRST_AFTER = 10
# It retrains after 10 new answers, or a twentieth more, or 200, whichever is in the middle.
FEWEST_NEW, SHARE_NEW, MOST_NEW = 10, 0.05, 200
RETRY_AFTER = timedelta(minutes=5)
CONTEXT = 600
CONFIDENCE = 0.5


def trainable(study: Study) -> list[Question]:
    return [question for question in study.codebook.in_use if kind_of(question).labels(question)]


def require_trainable(study: Study, question: Question) -> Question:
    if question not in trainable(study):
        raise Refused(
            f"{question.name} cannot be learnt: models answer choice, multi and rating questions in use."
        )
    return question


def params_for(recipe: str, models: Sequence[str] = (), **settings: Any) -> dict[str, Any]:
    """`settings` are epochs, rate, context and seed. One that is None takes the recipe's default."""
    entry = recipes.checked(recipe)
    if models and ("models" not in entry.defaults or (len(models) > 1) != (recipe == "ensemble")):
        raise Refused(
            "The ensemble takes two models or more, finetune and lora take one, and the other recipes none."
        )
    given = {
        name: value
        for name, value in (settings | {"models": list(models) or None}).items()
        if value is not None
    }
    return {"recipe": recipe, "queue": entry.queue, "settings": given}


def settings_of(params: dict[str, Any]) -> dict[str, Any]:
    """All that a version records of how it was asked for."""
    defaults = recipes.checked(params["recipe"]).defaults
    asked = {
        name: params[name] for name in ("recipe", "automatic", "teacher", "confidence") if name in params
    }
    given = {name: value for name, value in params.get("settings", {}).items() if defaults or name == "seed"}
    return {"seed": 0, **({"context": CONTEXT} if defaults else {}), **defaults, **given, **asked}


def retrain(
    *,
    study: Study,
    question: Question | None = None,
    recipe: str = recipes.DEFAULT,
    teacher: Rater | None = None,
    confidence: float | None = None,
    **settings: Any,
) -> Job:
    """Makes a new version for one question, or for all. A `teacher` adds its confident labels to people's."""
    params = params_for(recipe, **settings) | {"question": question and require_trainable(study, question).id}
    if teacher:
        if question and question.id != teacher.question:
            raise Refused(f"{teacher.label} answers another question.")
        params |= {
            "question": teacher.question,
            "teacher": teacher.pk,
            "confidence": CONFIDENCE if confidence is None else confidence,
        }
    return runner.start(study=study, kind="train", params=params)


def schedule(*, study: Study, every: int, recipe: str, **settings: Any) -> None:
    """Trains this recipe too, for every question, after every so many answers. 0 stops it."""
    if every and recipe == recipes.DEFAULT:
        raise Refused(f"The {recipe} recipe already retrains by itself. Pick another to run on a schedule.")
    _set(study, every=every, params=params_for(recipe, **settings))


def choose_strategy(*, study: Study, strategy: str) -> None:
    """It takes effect with a new version, which is trained at once."""
    _set(study, strategy=strategy)
    if study.raters.exists():
        retrain(study=study)


def _set(study: Study, **fields: Any) -> None:
    study.learning |= fields
    study.save(update_fields=["learning"])


def replay(*, study: Study, question: Question) -> Job:
    return runner.start(
        study=study, kind="replay", params={"question": require_trainable(study, question).id}
    )


def apply(*, rater: Rater) -> Job:
    """Has a version label every item that it has not labelled yet."""
    if rater.type.is_prompted:
        raise Refused("A judge's run is started under Judges, which shows its size first.")
    if not rater.has_weights:
        raise Refused(f"{rater.label} has no weights here.")
    queue, under_way = (
        recipes.checked(rater.recipe).queue,
        rater.study.jobs.filter(kind="score", params__rater=rater.pk),
    )
    if active := under_way.filter(state__in=runner.ACTIVE).first():
        return active
    # A share for each worker.
    shares = max(len(broker.workers().get(queue, [])), 1)
    common = {
        "rater": rater.pk,
        "queue": queue,
        "shares": shares,
        "after": 0,
        "count": 0,
        "done": 0,
        "while_live": rater.live,
    }
    jobs = [
        runner.start(study=rater.study, kind="score", params=common | {"share": share})
        for share in range(shares)
    ]
    return jobs[0]


def make_live(*, rater: Rater) -> None:
    """Rolls back, or forward. The version stays live until it is unpinned or another is picked."""
    if rater.type.is_trained:
        require_trainable(rater.study, rater.study.codebook.by_id[rater.question])
    with transaction.atomic():
        raters.go_live(rater=rater, pin=True)
        apply(rater=rater) if rater.type.is_trained else reorder(rater.study)


def reorder(study: Study) -> Job:
    return runner.start(study=study, kind="rank", params={})


def unpin(*, rater: Rater) -> None:
    with transaction.atomic():
        live = raters.unpin(rater=rater)
        if live and live != rater and live.has_weights:
            apply(rater=live)
        if not rater.type.is_trained:
            reorder(rater.study)


ACTIONS: dict[str, Callable[..., object]] = {"live": make_live, "unpin": unpin, "apply": apply}


@runner.EVERY_TICK.register
def start_due_training() -> None:
    """Called every second. It reads counters only, so its cost does not grow with the answers."""
    counted = Study.objects.filter(dialogue_count__gt=0).annotate(
        answers=Sum("members__answered", default=0), edits=Sum("members__changes", default=0)
    )
    for study in counted:
        if study.answers >= FIRST_AFTER:
            _keep_up(study, study.answers, study.edits)
        elif study.assists and study.learning.get("strategy") != "random":
            params = {"changes": study.changes}
            if not study.jobs.filter(kind="open", params=params).exists():
                runner.start(study=study, kind="open", params=params)


def step(answers: int) -> float:
    return min(max(FEWEST_NEW, SHARE_NEW * answers), MOST_NEW)


def _keep_up(study: Study, answers: int, edits: int) -> None:
    automatic = study.jobs.filter(kind="train", params__automatic=True)
    marks = {"automatic": True, "changes": study.changes, "edits": edits, "answers": answers}
    quick = automatic.filter(params__recipe=recipes.DEFAULT)
    if is_due(quick, lambda seen: study.changes != seen["changes"] or edits - seen["edits"] >= step(answers)):
        runner.start(study=study, kind="train", params=params_for(recipes.DEFAULT) | marks)
    if (every := study.learning.get("every")) and answers >= every:
        scheduled = automatic.exclude(params__recipe=recipes.DEFAULT)
        if is_due(scheduled, lambda seen: answers - seen["answers"] >= every):
            runner.start(study=study, kind="train", params=study.learning["params"] | marks)


def is_due(jobs: QuerySet[Job], has_moved_on: Callable[[dict[str, int]], bool]) -> bool:
    """Not while the last of these jobs is under way, nor soon after it failed or was cancelled."""
    last = jobs.order_by("pk").last()
    if last is None or last.state == Job.State.DONE:
        return last is None or bool(has_moved_on(last.params))
    return last.finished_at is not None and timezone.now() - last.finished_at > RETRY_AFTER

"""What an owner can do with a version: make it live, unpin it, or apply it to every item."""

from collections.abc import Callable

from django.db import transaction

from annotation.labels import raters
from annotation.models import Rater
from modelserve.active_learning import prelabels, ranking
from modelserve.classifiers import questions


def make_live(*, rater: Rater) -> None:
    """Rolls back or forward to this version, which stays live until it is unpinned or another is picked."""
    if rater.type.is_trained:
        questions.require_trainable(rater.study, rater.study.codebook.by_id[rater.question])
    with transaction.atomic():
        raters.go_live(rater=rater, pin=True)
        if rater.type.is_trained:
            prelabels.start(rater=rater)
        else:
            ranking.start(rater.study)


def unpin(*, rater: Rater) -> None:
    with transaction.atomic():
        now_live = raters.unpin(rater=rater)
        if now_live and now_live != rater and now_live.has_weights:
            prelabels.start(rater=now_live)
        if not rater.type.is_trained:
            ranking.start(rater.study)


ACTIONS: dict[str, Callable[..., object]] = {"live": make_live, "unpin": unpin, "apply": prelabels.start}

"""Drops what models made of dialogues and labels that are being removed, by an erasure or by undoing an import."""

from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F

from annotation.core import storage
from annotation.db import sql
from annotation.erasure.removal import ON_REMOVAL, Removal
from annotation.jobs import runner
from annotation.labels import raters
from annotation.models import Job, Rater, Study, Suggestion
from annotation.queue import slots
from modelserve.models import Completion
from modelserve.text import features
from modelserve.training import scheduling

STORED_REPLIES = "DELETE FROM modelserve_completion WHERE study_id = %s AND dialogue = ANY(%s::bigint[])"
WITHOUT_REASONS = """
UPDATE annotation_suggestion SET "values" = (SELECT jsonb_object_agg(key, value - 'reason') FROM jsonb_each("values"))
WHERE rater_id = ANY(%s) AND jsonb_path_exists("values", '$.*.reason')
"""


@ON_REMOVAL.register
def forget(removal: Removal) -> None:
    study = removal.study
    if removal.dialogue_ids:
        features.forget(study, removal.item_ids)
        sql.rows(STORED_REPLIES, [study.pk, sql.as_array(removal.dialogue_ids)])
        _forget_reasons(_judges_shown(removal))
    if removal.is_undo:
        _withdraw(study, [rater for rater in removal.raters if rater.type.is_trained])


def _judges_shown(removal: Removal) -> list[Rater]:
    """Those whose prompts held one of the dialogues: as a labelled example, or as a quotation in the codebook."""
    return [
        judge
        for judge in removal.study.raters.prompted()
        if judge in removal.raters
        or (judge.settings["codebook_version"], judge.question) in removal.quoted_in
    ]


def _forget_reasons(judges: list[Rater]) -> None:
    """Any reason may retell an example in other words, so all of them go. The verdicts and token counts stay."""
    replies = Completion.objects.filter(owner__in=[f"rater {judge.pk}" for judge in judges])
    # A judge can also rate replies in another study of its owner's.
    runner.interrupt(
        Job.objects.filter(
            study__in=replies.values("study"), kind__in=runner.kinds_where(lambda kind: kind.resumable)
        )
    )
    # No request has this digest, so the empty reply is never taken for an answer.
    replies.update(reply={}, digest=-F("pk"))
    sql.rows(WITHOUT_REASONS, [[judge.pk for judge in judges]])


def _withdraw(study: Study, versions: list[Rater]) -> None:
    """Leaves each as a pruned version, which can neither pre-label nor be rolled back to."""
    Rater.objects.filter(pk__in=[rater.pk for rater in versions]).update(
        live=False, pinned=False, pruned=True
    )
    Suggestion.objects.filter(rater__in=versions).delete()
    for rater in versions:
        for name in set(storage.names(rater.folder)) - {storage.SNAPSHOT}:
            transaction.on_commit(partial(default_storage.delete, f"{rater.folder}/{name}"))
    if vacant_questions := [rater.question for rater in versions if rater.live]:
        _replace_live(study, vacant_questions)


def _replace_live(study: Study, questions: list[int]) -> None:
    """The queue goes back to its random order, until an earlier version, if there is one, has ranked it again."""
    for round in study.rounds.all():
        slots.rank(round, [])
    for question in questions:
        if earlier := raters.incumbent(study, question):
            raters.go_live(rater=earlier)
            scheduling.apply(rater=earlier)
    scheduling.reorder(study)

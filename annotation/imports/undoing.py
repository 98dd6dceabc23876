"""Takes an import back, while no one has built on it."""

from django.db.models import Count, F, Q, QuerySet

from annotation.codebooks import editing
from annotation.core.errors import Refused
from annotation.db import sql
from annotation.erasure import removal
from annotation.imports import answer_writer
from annotation.models import Answer, Item, Job, Note, Revision, Suggestion, locks
from annotation.queue import slots, ties


def undo(*, job: Job) -> str:
    """Gives sentences on the models that had learnt from the import, which are empty where none had."""
    study = job.study
    with editing.changing(study):
        job.refresh_from_db(fields=["result", "state", "finished_at"])
        if job.kind != "import" or job.state != Job.State.DONE or job.result.get("undone"):
            raise Refused("Only a finished import can be undone, and only once.")
        # An answer on its way must either land first, and be seen by the check, or find its item gone.
        locks.lock_team(study)
        _check_unused(job)
        dialogue_ids = list(study.dialogues.filter(batch=job.pk).values_list("pk", flat=True))
        going = removal.Removal(study, dialogue_ids, job.finished_at, _labelled_cells(job))
        message = _about_models(going)
        _take_back_answers(job)
        study.decisions.filter(batch=job.pk).delete()
        Suggestion.objects.filter(rater__study=study, batch=job.pk).delete()
        job.raters.filter(suggestions=None).delete()
        removal.remove(going)
        made = study.members.filter(pk__in=job.result.get("members", []), user=None, answers=None)
        made.exclude(pk__in=study.decisions.exclude(member=None).values("member")).delete()
        for round in study.rounds.all():
            slots.reconcile(round)
        ties.review_all(study)
        job.result |= {"undone": True}
        job.save(update_fields=["result"])
    return message


def _answers(job: Job) -> QuerySet[Answer]:
    return Answer.objects.filter(member__study=job.study, batch=job.pk)


def _revisions(job: Job) -> QuerySet[Revision]:
    """Earlier answers as they stood before the import added to them, the latest first."""
    return Revision.objects.filter(
        token=answer_writer.token_of(job), answer__member__study=job.study
    ).order_by("-pk")


def _check_unused(job: Job) -> None:
    study = job.study
    items = Item.objects.filter(round__study=study, dialogue__batch=job.pk)
    added_to = _revisions(job).values("answer")
    answered = Q(item__in=_answers(job).values("item")) | Q(
        item__in=_revisions(job).values("answer__item"), created_at__gt=job.finished_at
    )
    later = Revision.objects.filter(answer__member__study=study).exclude(token=answer_writer.token_of(job))
    decisions = study.decisions.filter(current=True).exclude(batch=job.pk)
    if (
        Answer.objects.filter(item__in=items).exclude(batch=job.pk).exists()
        or decisions.filter(Q(item__in=items) | answered).exists()
        or later.filter(
            Q(answer__batch=job.pk) | Q(answer__in=added_to, replaced_at__gt=job.finished_at)
        ).exists()
    ):
        raise Refused(
            "Someone has labelled or decided part of this import, or a later import has added to it. "
            "It cannot be undone."
        )
    if study.notes.filter(item__in=items, kind=Note.Kind.RISK, closed_at=None).exists():
        raise Refused(
            "Someone has flagged that a writer in this import may be at risk. "
            "Deal with the flag first, since undoing the import deletes it."
        )


def _labelled_cells(job: Job) -> set[tuple[int, str]]:
    """Each (item, cell) that the import answered or decided on a dialogue which was there before it."""
    answers = _answers(job).exclude(item__dialogue__batch=job.pk).values_list("item", "values")
    decisions = job.study.decisions.filter(batch=job.pk).exclude(item__dialogue__batch=job.pk)
    revised = _revisions(job).values_list("answer__item", "answer__values", "values")
    return {
        *((item, cell) for item, values in answers.iterator() for cell in values),
        *((item, cell) for item, after, before in revised for cell in after.keys() - before.keys()),
        *decisions.values_list("item", "key"),
    }


def _about_models(going: removal.Removal) -> str:
    withdrawn = [
        removal.describe(rater) for rater in going.raters if rater.type.is_trained and not rater.pruned
    ]
    lists = {
        "These versions had learnt from it, so their weights and pre-labels are gone": withdrawn,
        "These models also learnt from it, and are still in use": going.other_models(),
    }
    return " ".join(removal.sentence(words, names) for words, names in lists.items() if names)


def _take_back_answers(job: Job) -> None:
    members = job.study.members
    for revision in _revisions(job).select_related("answer"):
        clean = {key: value for key, value in revision.answer.clean_values.items() if key in revision.values}
        Answer.objects.filter(pk=revision.answer_id).update(values=revision.values, clean_values=clean)
    _revisions(job).delete()
    for member, count in _answers(job).exclude(slot=None).values_list("member").annotate(Count("pk")):
        members.filter(pk=member).update(answered=F("answered") - count)
    sql.rows(
        """WITH gone AS (DELETE FROM annotation_answer WHERE batch = %s AND member_id = ANY(%s) RETURNING slot_id)
           DELETE FROM annotation_slot WHERE id IN (SELECT slot_id FROM gone)""",
        [job.pk, list(members.values_list("pk", flat=True))],
    )

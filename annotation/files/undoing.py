"""Takes an import back, while no one has built on it."""

from django.db import transaction
from django.db.models import Count, F, Q

from annotation import sql
from annotation.errors import Refused
from annotation.files import entries
from annotation.labelling import slots, ties
from annotation.models import Answer, Item, Job, Revision, Suggestion
from annotation.studies import removal, setup


@transaction.atomic
def undo(*, job: Job) -> None:
    study = job.study
    setup.begin_change(study)
    job.refresh_from_db(fields=["result", "state"])
    if job.kind != "import" or job.state != Job.State.DONE or job.result.get("undone"):
        raise Refused("Only a finished import can be undone, and only once.")
    own = Item.objects.filter(round__study=study, dialogue__batch=job.pk)
    # An answer on its way must either land first, and be seen here, or find its item gone.
    list(own.select_for_update(of=["self"]).values_list("pk"))
    answers = Answer.objects.filter(member__study=study, batch=job.pk)
    added_to = Revision.objects.filter(token=entries.token_of(job), answer__member__study=study).order_by(
        "-pk"
    )
    later = Revision.objects.filter(answer__member__study=study).exclude(token=entries.token_of(job))
    touched = Q(item__in=own) | Q(item__in=answers.values("item"))
    if (
        Answer.objects.filter(item__in=own).exclude(batch=job.pk).exists()
        or study.decisions.filter(touched, current=True).exclude(batch=job.pk).exists()
        or later.filter(
            Q(answer__batch=job.pk) | Q(answer__in=added_to.values("answer"), replaced_at__gt=job.finished_at)
        ).exists()
    ):
        raise Refused(
            "Someone has labelled or decided part of this import, or a later import has added to it. "
            "It cannot be undone."
        )

    for revision in added_to.select_related("answer"):
        clean = {key: value for key, value in revision.answer.clean_values.items() if key in revision.values}
        Answer.objects.filter(pk=revision.answer_id).update(values=revision.values, clean_values=clean)
    added_to.delete()
    for member, count in (
        answers.exclude(slot=None).values_list("member").annotate(Count("pk")).order_by("member")
    ):
        study.members.filter(pk=member).update(answered=F("answered") - count)
    sql.rows(
        """WITH gone AS (DELETE FROM annotation_answer WHERE batch = %s AND member_id = ANY(%s) RETURNING slot_id)
           DELETE FROM annotation_slot WHERE id IN (SELECT slot_id FROM gone)""",
        [job.pk, list(study.members.values_list("pk", flat=True))],
    )
    study.decisions.filter(batch=job.pk).delete()
    Suggestion.objects.filter(rater__study=study, batch=job.pk).delete()
    job.raters.filter(suggestions=None).delete()
    removal.remove(study, list(study.dialogues.filter(batch=job.pk).values_list("pk", flat=True)))
    made = study.members.filter(pk__in=job.result.get("members", []), user=None, answers=None)
    made.exclude(pk__in=study.decisions.exclude(member=None).values("member")).delete()
    for round in study.rounds.all():
        slots.reconcile(round)
    ties.review_all(study)
    job.result |= {"undone": True}
    job.save(update_fields=["result"])

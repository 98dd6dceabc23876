"""Sends the dialogues where the axes part to annotators."""

from annotation.codebooks import adopting, editing
from annotation.core.errors import Refused
from annotation.models import Round, Study
from annotation.queue import items, slots
from annotation.schema import codebook_files
from annotation.studies import rounds
from reviews.outcomes import axes
from reviews.outcomes.variables import Variables
from reviews.votes.scope import Scope


def create_round(*, study: Study, size: int) -> Round:
    """Only working dialogues, since no model picks a reference one."""
    with editing.changing(study):
        variables, working = (
            Variables(Scope(study)),
            set(study.dialogues.filter(reference=False).values_list("pk", flat=True)),
        )
        ids = [
            pk for pk in variables.ids[axes.worst_first(axes.build_axes(variables))].tolist() if pk in working
        ][:size]
        if not ids:
            raise Refused("The axes part on no working dialogue.")
        # Where each screen is one turn, there is no place for a question about the whole dialogue.
        wanted = [
            codebook_files.builtins()["support-outcomes"].named(name) for name in axes.QUESTIONS.values()
        ] * (study.codebook.unit == "dialogue")
        sampling = (
            f"the {len(ids):,} working dialogues on which measures of connection, "
            "safety and distress part most, and so not a random sample"
        )
        round = rounds.create_empty(
            study, "Where the measures part", sampling, [q.id for q in adopting.adopt(study, wanted)]
        )
        items.add_stored(round, ids)
        slots.reconcile(round)
    return round

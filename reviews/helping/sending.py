"""Sends the dialogues where the axes part to annotators."""

from annotation.codebooks import adopting, editing, reading
from annotation.errors import Refused
from annotation.labelling import items, slots
from annotation.models import Round, Study
from annotation.studies import rounds
from reviews.helping import axes
from reviews.helping.variables import Variables
from reviews.scope import Scope


def send(*, study: Study, size: int) -> Round:
    """Only working dialogues, since no model picks a reference one."""
    with editing.changing(study):
        variables, working = (
            Variables(Scope(study)),
            set(study.dialogues.filter(reference=False).values_list("pk", flat=True)),
        )
        ids = [pk for pk in variables.ids[axes.worst_first(axes.of(variables))].tolist() if pk in working][
            :size
        ]
        if not ids:
            raise Refused("The axes part on no working dialogue.")
        # Where each screen is one turn, there is no place for a question about the whole dialogue.
        wanted = [reading.builtins()["support-outcomes"].named(name) for name in axes.QUESTIONS.values()] * (
            study.codebook.unit == "dialogue"
        )
        sampling = (
            f"the {len(ids):,} working dialogues on which measures of connection, "
            "safety and distress part most, and so not a random sample"
        )
        round = rounds.following(
            study, "Where the measures part", sampling, [q.id for q in adopting.adopt(study, wanted)]
        )
        items.add_stored(round, ids)
        slots.reconcile(round)
    return round

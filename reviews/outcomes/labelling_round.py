"""Sends the dialogues on which the axes diverge to annotators, as a new round."""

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
    """Takes only working dialogues, since no model may pick a reference one."""
    with editing.changing(study):
        variables = Variables(Scope(study))
        working_ids = set(study.dialogues.filter(reference=False).values_list("pk", flat=True))
        divergent_ids = variables.dialogue_ids[axes.worst_first(axes.build_axes(variables))].tolist()
        dialogue_ids = [pk for pk in divergent_ids if pk in working_ids][:size]
        if not dialogue_ids:
            raise Refused("The axes part on no working dialogue.")
        axis_questions = []
        # Where each screen is one turn, there is no place for a question about the whole dialogue.
        if study.codebook.unit == "dialogue":
            codebook = codebook_files.builtins()["support-outcomes"]
            axis_questions = [codebook.named(name) for name in axes.QUESTIONS.values()]
        question_ids = [question.id for question in adopting.adopt(study, axis_questions)]
        sampling = (
            f"the {len(dialogue_ids):,} working dialogues on which measures of connection, "
            "safety and distress part most, and so not a random sample"
        )
        round = rounds.create_empty(study, "Where the measures part", sampling, question_ids)
        items.add_stored(round, dialogue_ids)
        slots.reconcile(round)
    return round

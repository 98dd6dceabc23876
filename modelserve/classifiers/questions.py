"""Which of a study's questions a classifier can learn."""

from annotation.core.errors import Refused
from annotation.models import Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of


def trainable(study: Study) -> list[Question]:
    return [question for question in study.codebook.in_use if kind_of(question).labels(question)]


def require_trainable(study: Study, question: Question) -> Question:
    if question not in trainable(study):
        raise Refused(
            f"{question.name} cannot be learnt: models answer choice, multi and rating questions in use."
        )
    return question

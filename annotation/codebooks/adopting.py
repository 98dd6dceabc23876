"""Takes questions from elsewhere into a study's codebook."""

from collections.abc import Sequence

from annotation.codebooks import editing
from annotation.core.text import folded, unused
from annotation.models import Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of


def adopt(study: Study, wanted: Sequence[Question]) -> list[Question]:
    """The study's own question for each. Any that it lacks is added, to be asked of people only on request."""
    known, data, names = study.codebook.by_name, study.codebook.stored, []
    for question in wanted:
        names.append(name := _name_for(question, known))
        if folded(name) not in known:
            fresh = {"id": 0, "name": name, "on_request": True, "when": None, "retired": False}
            data["questions"].append(question.model_dump(mode="json") | fresh)
    if len(data["questions"]) > len(known):
        editing.revise(study=study, data=data, version=study.codebook_version)
    return [study.codebook.named(name) for name in names]


def _name_for(question: Question, known: dict[str, Question]) -> str:
    others = {name for name, own in known.items() if not _is_same(own, question)}
    return unused(question.name, lambda name: folded(name) in others)


def _is_same(own: Question, other: Question) -> bool:
    def shape(question: Question) -> tuple[object, ...]:
        labels = sorted(map(folded, kind_of(question).labels(question).values()))
        return question.kind, question.about.replace("candidate", "reply"), labels

    return not own.retired and shape(own) == shape(other)

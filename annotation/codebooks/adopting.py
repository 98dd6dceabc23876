"""Takes questions from elsewhere into a study's codebook."""

from collections.abc import Sequence

from annotation.codebooks import editing
from annotation.core.text import folded, unused
from annotation.models import Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of


def adopt(study: Study, wanted: Sequence[Question]) -> list[Question]:
    """Returns the study's own question for each wanted one. Any that it lacks is added, to be asked of people only
    on request."""
    existing_by_name = study.codebook.by_name
    spec = study.codebook.stored
    names = []
    for question in wanted:
        name = _name_for(question, existing_by_name)
        names.append(name)
        if folded(name) not in existing_by_name:
            overrides = {"id": 0, "name": name, "on_request": True, "when": None, "retired": False}
            spec["questions"].append(question.model_dump(mode="json") | overrides)
    if len(spec["questions"]) > len(existing_by_name):
        editing.revise(study=study, data=spec, version=study.codebook_version)
    return [study.codebook.named(name) for name in names]


def lacks_any(study: Study, wanted: Sequence[Question]) -> bool:
    """Whether adopting these questions would change the codebook."""
    existing_by_name = study.codebook.by_name
    return any(folded(_name_for(question, existing_by_name)) not in existing_by_name for question in wanted)


def _name_for(question: Question, existing_by_name: dict[str, Question]) -> str:
    taken_names = {name for name, existing in existing_by_name.items() if not _is_same(existing, question)}
    return unused(question.name, lambda name: folded(name) in taken_names)


def _is_same(existing: Question, wanted: Question) -> bool:
    def shape(question: Question) -> tuple[object, ...]:
        labels = sorted(map(folded, kind_of(question).labels(question).values()))
        return question.kind, question.about.replace("candidate", "reply"), labels

    return not existing.retired and shape(existing) == shape(wanted)

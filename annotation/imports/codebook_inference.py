"""Infers a codebook from the labels in a file."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from annotation.codebooks import editing
from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports import mapped_records, sources
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Problem, Record, problem_lines
from annotation.imports.sources import Source
from annotation.models import Study
from annotation.schema import codebook_files
from annotation.schema.codebook import Codebook
from annotation.schema.kinds.base import whole_number
from annotation.schema.scenes import side

# A question with more distinct values than this, or longer ones, is free text.
MAX_OPTIONS = 200
MAX_OPTION_LENGTH = 100
# A table's column with more distinct values than this, or longer ones, is metadata.
MAX_COLUMN_OPTIONS = 20
MAX_COLUMN_OPTION_LENGTH = 60
MAX_SCALE_WIDTH = 100
MAX_PROBLEMS = 100
# A choice needs two options, so one whose file has a single label gets this as well.
FILLER_OPTION = "Something else"


class InferredQuestion(TypedDict):
    """A question as a codebook's file would give it."""

    name: str
    about: str
    role: str | None
    kind: str
    options: NotRequired[list[str]]
    scale: NotRequired[list[int]]
    optional: NotRequired[bool]


@dataclass
class _Evidence:
    """What a file says about one question."""

    name: str
    kinds: set[str] = field(default_factory=set)
    # Each label as it was first spelt, by its folded form.
    labels: dict[str, str] = field(default_factory=dict)
    sides: set[str] = field(default_factory=set)
    about: str = "item"
    is_column: bool = False
    # Whether it was ever given twice in one dialogue, and whether it then differed.
    repeats: bool = False
    varies: bool = False
    first_value_by_dialogue: dict[str, object] = field(default_factory=dict)

    def add(self, entry: Entry, record: Record) -> None:
        self.is_column = ", column " in entry.place
        value = entry.value
        if isinstance(value, str) and value.strip().startswith("[") and entry.kind != "text":
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                value = ast.literal_eval(value.strip())
        elements = value if isinstance(value, list) else [value]
        if entry.kind == "span" or any(isinstance(element, dict) for element in elements):
            self.kinds.add("span")
        elif isinstance(value, list) and (len(value) != 1 or not entry.kind):
            self.kinds.add("multi")
        else:
            self.kinds.add(entry.kind)
        if len(self.labels) <= MAX_OPTIONS and entry.kind != "text":
            for element in elements:
                label = " ".join(str(element.get("option") if isinstance(element, dict) else element).split())
                self.labels.setdefault(folded(label), label)
        if entry.candidate is not None:
            self.about = "candidate"
        elif entry.turn is not None and 0 <= entry.turn < len(record.turns):
            self.about = "turn"
            self.sides.add(side(record.turns[entry.turn]["role"]))
        elif entry.extra and "message" in entry.extra:
            self.about = "turn"
        if self.is_column and not self.varies:
            self.repeats |= record.key in self.first_value_by_dialogue
            self.varies = self.first_value_by_dialogue.setdefault(record.key, value) != value

    def question(self) -> InferredQuestion | None:
        """Returns None for a table's column that looks like metadata."""
        options = sorted(self.labels.values(), key=str.casefold)
        max_length = max(map(len, options), default=0)
        looks_like_labels = 1 < len(options) <= MAX_COLUMN_OPTIONS and max_length <= MAX_COLUMN_OPTION_LENGTH
        is_constant_in_dialogue = self.repeats and not self.varies
        if self.is_column and "span" not in self.kinds and (is_constant_in_dialogue or not looks_like_labels):
            return None
        question = InferredQuestion(
            name=f"{self.name} label" if folded(self.name) in codebook_files.RESERVED else self.name,
            about=self.about,
            role=next(iter(self.sides)) if len(self.sides) == 1 else None,
            kind="choice",
        )
        if "text" in self.kinds or len(options) > MAX_OPTIONS or max_length > MAX_OPTION_LENGTH:
            return question | {"kind": "text", "optional": True}
        for kind in ("span", "multi"):
            if kind in self.kinds:
                return question | {"kind": kind, "options": options or ["Marked"], "optional": True}
        with suppress(Refused):
            points = [whole_number(option) for option in options]
            if "choice" not in self.kinds and max(points) - min(points) <= MAX_SCALE_WIDTH:
                lowest = min(*points, 1)
                return question | {"kind": "rating", "scale": [lowest, max(*points, lowest + 1)]}
        return question | {"options": options if len(options) > 1 else [*options, FILLER_OPTION]}


def infer_questions(files: list[Source], mapping: Mapping) -> list[InferredQuestion]:
    evidence_by_name: dict[str, _Evidence] = {}
    problems: list[Problem] = []
    for _, record in mapped_records.read_mapped(files, Context(None, mapping)):
        if isinstance(record, Problem):
            if len(problems) < MAX_PROBLEMS:
                problems.append(record)
            continue
        for entry in record.entries:
            if entry.value is not None:
                evidence_by_name.setdefault(folded(entry.question), _Evidence(entry.question)).add(
                    entry, record
                )
    if problems and not evidence_by_name:
        raise Refused.listing("The file cannot be read:", problem_lines(problems))
    return [question for evidence in evidence_by_name.values() if (question := evidence.question())]


def infer_codebook(files: list[Source], mapping: Mapping) -> Codebook:
    with sources.expanded(files) as data_files:
        return _codebook_of(infer_questions(data_files, mapping))


def _codebook_of(questions: list[InferredQuestion]) -> Codebook:
    if not questions:
        raise Refused(
            "The file holds no labels to draw a codebook from. Pick a built-in codebook, and import it then."
        )
    by_turn = all(question["about"] == "turn" for question in questions)
    return codebook_files.from_data({"unit": "turn" if by_turn else "dialogue", "questions": questions})


def revise_codebook(study: Study, files: list[Source], mapping: Mapping) -> None:
    """Brings the file's questions into the study's codebook, if the mapping asks for that."""
    if mapping.draw_codebook:
        if study.dialogue_count:
            raise Refused("The study has dialogues, so its codebook cannot be replaced. Use --add-questions.")
        drawn = _codebook_of(infer_questions(files, mapping))
        study.codebook_version += 1
        study.codebook_versions.create(
            number=study.codebook_version, spec=drawn.stored, summary="Drawn from the labels in a file."
        )
        study.save(update_fields=["codebook_version"])
    elif mapping.add_questions:
        spec = with_inferred_questions(study.codebook, infer_questions(files, mapping))
        editing.revise(study=study, data=spec, version=study.codebook_version)


def with_inferred_questions(codebook: Codebook, inferred: Iterable[InferredQuestion]) -> object:
    """Returns the codebook as data for `editing.revise`, with the inferred questions and options that it lacks."""
    spec = codebook.model_dump(mode="json")
    question_by_name = {folded(question["name"]): question for question in spec["questions"]}
    for question in inferred:
        if (existing := question_by_name.get(folded(question["name"]))) is None:
            spec["questions"].append(question)
        elif existing["options"]:
            skipped = {folded(option["name"]) for option in existing["options"]} | {folded(FILLER_OPTION)}
            existing["options"] += [
                name for name in question.get("options", []) if folded(name) not in skipped
            ]
    return spec

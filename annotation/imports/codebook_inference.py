"""Infers a codebook from the labels in a file."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from annotation.codebooks import editing
from annotation.core.errors import Refused, quoted
from annotation.core.text import composed, folded
from annotation.imports import mapped_records, sources
from annotation.imports.choices import NeedsChoice
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.readers.tables.answer_columns import NO_SEPARATOR, SEPARATORS
from annotation.imports.records import Entry, Problem, Record, content_key, problem_lines
from annotation.imports.sources import Source
from annotation.models import Study
from annotation.schema import codebook_files
from annotation.schema.codebook import Codebook
from annotation.schema.kinds.base import whole_number
from annotation.schema.kinds.multi import bracketed
from annotation.schema.kinds.preference import TIES
from annotation.schema.scenes import side

# A question with more distinct values than this, or longer ones, is free text.
MAX_OPTIONS = 200
MAX_OPTION_LENGTH = 100
# A table's column with more distinct values than this, or longer ones, is metadata.
MAX_COLUMN_OPTIONS = 20
MAX_COLUMN_OPTION_LENGTH = 60
MAX_SCALE_WIDTH = 100
MAX_LOWEST_RATING = 10
MAX_PROBLEMS = 100
# A choice needs two options, so one whose file has a single label gets this as well.
FILLER_OPTION = "Something else"
# Before they are split, lists of a few options can take this many forms.
MAX_LABELS_KEPT = 2_000
YEAR_OR_TIME = re.compile(r"(19|20)\d\d(\.0)?|\d{1,4}([-/.:])\d{1,2}\3\d{1,4}\b.*|\d{1,2}:\d\d|\d{4}-\d\d")
ID_NAME = re.compile(r"(^|[\W_])(?i:id)$|[a-z](Id|ID)$")
# Such as R_aa1 or P01, where L1 could be a label.
CODE = re.compile(r"(?=.*\d)[\w-]{3,}", re.ASCII)
NUMBERED_LABEL = re.compile(r"[^\W\d_]+[_-]?\d|\d[_-]?[^\W\d_]+|-?\d{1,3}")
# The study's codebook while the owner says how a file is to be read, if none could be drawn from it yet.
STAND_IN = {"questions": [{"name": "note", "kind": "text"}]}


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
    # Whether it is only a table's column, which no one has said is a question.
    is_guess: bool = False
    # Whether every value names one of its dialogue's replies, as 2 does response_2.
    names_replies: bool = True
    # Whether one annotator ever gave it twice in a dialogue, and whether it then differed.
    repeats: bool = False
    varies: bool = False
    # Whether several annotators gave it in one dialogue, and whether they ever differed.
    is_shared: bool = False
    differs_by_annotator: bool = False
    # By the dialogue, and by the dialogue and annotator.
    first_values: dict[str | tuple[str, str], object] = field(default_factory=dict)

    def add(self, entry: Entry, record: Record) -> None:
        value = entry.value
        if isinstance(value, str) and entry.kind != "text" and (elements := bracketed(value)) is not None:
            value = elements
        elements = value if isinstance(value, list) else [value]
        if entry.kind == "span" or any(isinstance(element, dict) for element in elements):
            self.kinds.add("span")
        elif isinstance(value, list) and (len(value) != 1 or not entry.kind):
            self.kinds.add("multi")
        else:
            self.kinds.add(entry.kind)
        if len(self.labels) <= MAX_LABELS_KEPT and entry.kind != "text":
            for element in elements:
                self._add_label(str(element.get("option") if isinstance(element, dict) else element))
        if self.names_replies:
            replies = [folded(candidate["source"]) for candidate in record.candidates]
            names = {*replies, *(reply.rpartition(" ")[2] for reply in replies), *TIES}
            self.names_replies = self.is_column and len(replies) > 1 and folded(str(value)) in names
        if entry.candidate is not None:
            self.about = "candidate"
        elif entry.turn is not None and 0 <= entry.turn < len(record.turns):
            self.about = "turn"
            self.sides.add(side(record.turns[entry.turn]["role"]))
        elif entry.extra and "message" in entry.extra:
            self.about = "turn"
        if self.is_column and not self.varies:
            dialogue = record.key or content_key(record.turns, record.candidates, {})
            owner = dialogue, entry.annotator
            self.repeats |= owner in self.first_values
            self.is_shared |= dialogue in self.first_values and owner not in self.first_values
            self.varies = self.first_values.setdefault(owner, value) != value
            self.differs_by_annotator |= self.first_values.setdefault(dialogue, value) != value

    def _add_label(self, text: str) -> None:
        label = composed(" ".join(text.split()))[: 10 * MAX_OPTION_LENGTH]
        self.labels.setdefault(folded(label), label)

    @property
    def is_constant_in_dialogue(self) -> bool:
        return self.repeats and not self.varies

    @property
    def describes_dialogues(self) -> bool:
        """Whether it is a column that comes with a dialogue several times, and always says the same."""
        is_repeated = self.repeats or self.is_shared
        return self.is_guess and is_repeated and not (self.varies or self.differs_by_annotator)

    def split_lists(self, separator: str) -> None:
        """Makes a column's question a multi one if its cells are lists, which shows in parts that recur."""
        if not self.is_column or self.kinds != {""} or separator == NO_SEPARATOR:
            return
        for mark in [separator] if separator else SEPARATORS:
            lists = [[part for part in label.split(mark) if part.strip()] for label in self.labels.values()]
            counts = Counter(name for parts in lists for name in set(map(folded, parts)))
            is_decimal = mark == "," and all(re.fullmatch(r"-?\d+(,\d+)?", label) for label in self.labels)
            if all(len(parts) < 2 for parts in lists) or (is_decimal and not separator):
                continue
            if not separator and not _are_short(counts):
                continue
            if not separator and (mark == "," or max(counts.values()) == 1):
                if mark == "," and max(counts.values()) == 1:
                    continue
                raise NeedsChoice(
                    f"Cells of the column {quoted(self.name)} hold {quoted(mark)}. Are they lists of options?",
                    "separator",
                    {mark: "yes, several options can apply", NO_SEPARATOR: "no, each cell is one label"},
                )
            self.kinds.add("multi")
            self.labels = {}
            for parts in lists:
                for part in parts:
                    self._add_label(part)
            return

    def looks_like_labels(self) -> bool:
        """Ids, years, times, and numbers that lie on no usual scale are metadata, however few values they take."""
        labels = list(self.labels.values())
        return (
            (len(labels) > 1 or self.names_replies)
            and _are_short(labels)
            and not ID_NAME.search(self.name)
            and not all(map(YEAR_OR_TIME.fullmatch, labels))
            and not all(CODE.fullmatch(label) and not NUMBERED_LABEL.fullmatch(label) for label in labels)
            and not (all(map(str.isdecimal, labels)) and _is_off_scale(list(map(int, labels))))
        )

    def question(self) -> InferredQuestion | None:
        """Returns None for a table's column that looks like metadata."""
        options = sorted(self.labels.values(), key=str.casefold)
        max_length = max(map(len, options), default=0)
        if (
            self.is_guess
            and "span" not in self.kinds
            and (self.describes_dialogues or not self.looks_like_labels())
        ):
            return None
        about = "item" if self.about == "turn" and self.is_constant_in_dialogue else self.about
        question = InferredQuestion(
            name=f"{self.name} label" if folded(self.name) in codebook_files.RESERVED else self.name,
            about=about,
            role=next(iter(self.sides)) if len(self.sides) == 1 and about == self.about else None,
            kind="choice",
        )
        if "preference" in self.kinds or self.names_replies:
            return question | {"kind": "preference", "about": "item", "role": None}
        if "text" in self.kinds or len(options) > MAX_OPTIONS or max_length > MAX_OPTION_LENGTH:
            return question | {"kind": "text", "optional": True}
        for kind in ("span", "multi"):
            if kind in self.kinds:
                return question | {"kind": kind, "options": options or ["Marked"], "optional": True}
        with suppress(Refused):
            points = [whole_number(option) for option in options]
            if "choice" not in self.kinds and max(points) - min(*points, 1) <= MAX_SCALE_WIDTH:
                lowest = min(*points, 1)
                return question | {"kind": "rating", "scale": [lowest, max(*points, lowest + 1)]}
        return question | {"options": options if len(options) > 1 else [*options, FILLER_OPTION]}


def _is_off_scale(numbers: list[int]) -> bool:
    """Such as ages, which begin far above a scale's lowest point."""
    return max(numbers) > MAX_SCALE_WIDTH or min(numbers) > MAX_LOWEST_RATING


def _are_short(labels: Collection[str]) -> bool:
    return len(labels) <= MAX_COLUMN_OPTIONS and all(
        len(label) <= MAX_COLUMN_OPTION_LENGTH for label in labels
    )


def _gather_evidence(files: list[Source], mapping: Mapping, limit: int | None = None) -> list[_Evidence]:
    evidence_by_name: dict[str, _Evidence] = {}
    problems: list[Problem] = []
    named_columns = set(map(folded, [*mapping.questions.values(), *mapping.columns]))
    for _, record in mapped_records.read_mapped(files, Context(None, mapping, limit)):
        if isinstance(record, Problem):
            if len(problems) < MAX_PROBLEMS:
                problems.append(record)
            continue
        for entry in record.entries:
            if entry.value is None:
                continue
            name = folded(entry.question)
            if name not in evidence_by_name:
                evidence_by_name[name] = _Evidence(
                    composed(entry.question),
                    is_column=", column " in entry.place,
                    is_guess=entry.place.endswith(f", column {entry.question}") and name not in named_columns,
                )
            evidence_by_name[name].add(entry, record)
    if problems and not evidence_by_name:
        raise Refused.listing("The file cannot be read:", problem_lines(problems))
    all_evidence = list(evidence_by_name.values())
    # Annotators gave something, so the one column that could be labels is that, even if they always agreed.
    likely = [evidence for evidence in all_evidence if not evidence.is_guess or evidence.looks_like_labels()]
    if len(likely) == 1 and likely[0].is_shared:
        likely[0].is_guess = False
    for evidence in all_evidence:
        if not evidence.describes_dialogues:
            evidence.split_lists(mapping.separator)
    return all_evidence


def infer_questions(
    files: list[Source], mapping: Mapping, limit: int | None = None
) -> list[InferredQuestion]:
    return [
        question for evidence in _gather_evidence(files, mapping, limit) if (question := evidence.question())
    ]


def infer_codebook(files: list[Source], mapping: Mapping) -> Codebook:
    with sources.expanded(files) as data_files:
        return codebook_files.from_data(_drawn_spec(data_files, mapping))


def _drawn_spec(files: list[Source], mapping: Mapping, limit: int | None = None) -> object:
    all_evidence = _gather_evidence(files, mapping, limit)
    if questions := [question for evidence in all_evidence if (question := evidence.question())]:
        by_turn = all(question["about"] == "turn" for question in questions)
        return {"unit": "turn" if by_turn else "dialogue", "questions": questions}
    advice = "Pick a built-in codebook, and import it then."
    if names := [evidence.name for evidence in all_evidence if evidence.looks_like_labels()]:
        raise NeedsChoice(
            f"No column changes within a dialogue. Does one hold answers about the whole of it? If not: {advice}",
            "questions",
            {f"{name}={name}": "a question about each dialogue" for name in names},
        )
    raise Refused(f"The file holds no labels to draw a codebook from. {advice}")


def revised_codebook(
    study: Study, files: list[Source], mapping: Mapping, limit: int | None = None
) -> Codebook:
    """The study's codebook with the file's questions, if the mapping asks for them. Nothing is stored. `limit` is
    how many rows are enough, for a preview."""
    if mapping.draw_codebook:
        if study.dialogue_count:
            raise Refused("The study has dialogues, so its codebook cannot be replaced. Use --add-questions.")
        spec = _drawn_spec(files, mapping, limit)
    elif mapping.add_questions:
        spec = with_inferred_questions(study.codebook, infer_questions(files, mapping, limit))
    else:
        return study.codebook
    return codebook_files.from_data(spec, earlier=study.codebook)


def revise_codebook(study: Study, files: list[Source], mapping: Mapping) -> None:
    if mapping.draw_codebook or mapping.add_questions:
        spec = revised_codebook(study, files, mapping).model_dump(mode="json")
        editing.revise(study=study, data=spec, version=study.codebook_version)


def with_inferred_questions(codebook: Codebook, inferred: Iterable[InferredQuestion]) -> object:
    """Returns the codebook as data for `editing.revise`, with the inferred questions and options that it lacks."""
    spec = codebook.model_dump(mode="json")
    question_by_name = {folded(question["name"]): question for question in spec["questions"]}
    for question in inferred:
        if (existing := question_by_name.get(folded(question["name"]))) is None:
            spec["questions"].append(question)
        elif existing["options"]:
            names = (name for option in existing["options"] for name in (option["name"], *option["aliases"]))
            skipped = set(map(folded, [*names, FILLER_OPTION]))
            existing["options"] += [
                name for name in question.get("options", []) if folded(name) not in skipped
            ]
    return spec

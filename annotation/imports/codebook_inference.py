"""Draws a codebook from the labels in a file."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports import mapped_records, sources
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Problem, Record, listed
from annotation.imports.sources import Source
from annotation.schema import codebook_files
from annotation.schema.codebook import Codebook
from annotation.schema.kinds.base import whole_number
from annotation.schema.scenes import side

MOST_OPTIONS = 200
# A table's column with more values than this, or longer ones, is metadata.
MOST_IN_COLUMN, LONGEST_IN_COLUMN = 20, 60


@dataclass
class _Seen:
    """What a file says about one question."""

    name: str
    kinds: set[str] = field(default_factory=set)
    options: dict[str, str] = field(default_factory=dict)
    sides: set[str] = field(default_factory=set)
    about: str = "item"
    is_column: bool = False
    # Whether it was ever given twice in one dialogue, and whether it then differed.
    repeats: bool = False
    varies: bool = False
    first: dict[str, Any] = field(default_factory=dict)

    def add(self, entry: Entry, record: Record) -> None:
        value, self.is_column = entry.value, ", column " in entry.place
        if isinstance(value, str) and value.strip().startswith("[") and entry.kind != "text":
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                value = ast.literal_eval(value.strip())
        values = value if isinstance(value, list) else [value]
        is_span = any(isinstance(each, dict) for each in values)
        many = isinstance(value, list) and (len(value) != 1 or not entry.kind)
        self.kinds.add("span" if is_span or entry.kind == "span" else "multi" if many else entry.kind)
        for each in values if len(self.options) <= MOST_OPTIONS and entry.kind != "text" else []:
            label = " ".join(str(each.get("option") if isinstance(each, dict) else each).split())
            self.options.setdefault(folded(label), label)
        if entry.candidate is not None:
            self.about = "candidate"
        elif entry.turn is not None and 0 <= entry.turn < len(record.turns):
            self.about = "turn"
            self.sides.add(side(record.turns[entry.turn]["role"]))
        elif entry.more and "message" in entry.more:
            self.about = "turn"
        if self.is_column and not self.varies:
            self.repeats |= record.key in self.first
            self.varies = self.first.setdefault(record.key, value) != value

    def question(self) -> dict[str, Any] | None:
        options = sorted(self.options.values(), key=str.casefold)
        unlike_labels = not 1 < len(options) <= MOST_IN_COLUMN or max(map(len, options)) > LONGEST_IN_COLUMN
        if (
            self.is_column
            and "span" not in self.kinds
            and (unlike_labels or (self.repeats and not self.varies))
        ):
            return None
        name = f"{self.name} label" if folded(self.name) in codebook_files.RESERVED else self.name
        found = {
            "name": name,
            "about": self.about,
            "role": next(iter(self.sides)) if len(self.sides) == 1 else None,
        }
        if "text" in self.kinds or len(options) > MOST_OPTIONS or max(map(len, options), default=0) > 100:
            return found | {"kind": "text", "optional": True}
        if kind := next((kind for kind in ("span", "multi") if kind in self.kinds), None):
            return found | {"kind": kind, "options": options or ["Marked"], "optional": True}
        with suppress(Refused):
            points = [whole_number(option) for option in options]
            if "choice" not in self.kinds and max(points) - min(points) <= 100:
                return found | {
                    "kind": "rating",
                    "scale": [min(*points, 1), max(*points, min(*points, 1) + 1)],
                }
        return found | {"kind": "choice", "options": options + ["Something else"] * (len(options) < 2)}


def infer_questions(found: list[Source], mapping: Mapping) -> list[dict[str, Any]]:
    seen: dict[str, _Seen] = {}
    problems: list[Problem] = []
    for _, record in mapped_records.read_mapped(found, Context(None, mapping)):
        if isinstance(record, Problem):
            problems += [record] * (len(problems) < 100)
            continue
        for entry in record.entries:
            if entry.value is not None:
                seen.setdefault(folded(entry.question), _Seen(entry.question)).add(entry, record)
    if problems and not seen:
        raise Refused.listing("The file cannot be read:", listed(problems))
    return [question for each in seen.values() if (question := each.question())]


def infer_codebook(given: list[Source], mapping: Mapping) -> Codebook:
    with sources.expanded(given) as found:
        drawn = infer_questions(found, mapping)
    if not drawn:
        raise Refused(
            "The file holds no labels to draw a codebook from. Pick a built-in codebook, and import it then."
        )
    by_turn = all(question["about"] == "turn" for question in drawn)
    return codebook_files.from_data({"unit": "turn" if by_turn else "dialogue", "questions": drawn})


def with_inferred_questions(present: Codebook, drawn: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The codebook's data, with whichever questions and options it lacks."""
    spec = present.model_dump(mode="json")
    known = {folded(question["name"]): question for question in spec["questions"]}
    for question in drawn:
        if (own := known.get(folded(question["name"]))) is None:
            spec["questions"].append(question)
        elif own["options"]:
            names = {folded(option["name"]) for option in own["options"]}
            own["options"] += [
                name for name in question.get("options", []) if folded(name) not in {*names, "something else"}
            ]
    return spec

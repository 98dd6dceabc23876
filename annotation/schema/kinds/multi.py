import ast
import re
from collections.abc import Mapping
from contextlib import suppress

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.schema.codebook import Question
from annotation.schema.kinds.base import JsonSchema, WithOptions
from annotation.schema.scenes import Scene


class Multi(WithOptions):
    """Any number of options. Stored as their sorted ids."""

    level = "set"
    many = True
    min_options = 1
    picks_options = True

    def clean(self, question: Question, raw: object, scene: Scene) -> list[int]:
        if not isinstance(raw, list):
            raise Refused(f"{quoted(raw)} is not a list of options")
        chosen = sorted({question.option(raw_id).id for raw_id in raw})
        for option in map(question.option, chosen):
            if option.exclusive and len(chosen) > 1:
                raise Refused(f"{option.name} cannot go with another option")
        return chosen

    def read(self, question: Question, raw: object, scene: Scene) -> list[int]:
        names = raw if isinstance(raw, list) else _names(question, str(raw))
        return self.clean(question, [question.option_named(name).id for name in names], scene)

    def schema(self, question: Question, scene: Scene) -> JsonSchema:
        return {"type": "array", "items": super().schema(question, scene)}

    def instruction(self, question: Question) -> str:
        return "Give every option that applies:"

    def combine(self, question: Question, first: list[int], second: list[int]) -> list[int]:
        return self.clean(question, first + second, Scene([], {}))

    def parse_judge_output(self, question: Question, raw: object, scene: Scene) -> list[int]:
        if not (chosen := self.read(question, raw, scene)) and (raw != [] or not question.optional):
            raise Refused("it needs an answer")
        return chosen

    def write(self, question: Question, value: list[int]) -> list[str]:
        return [question.option(option_id).name for option_id in self.current(question, value)]

    def current(self, question: Question, value: list[int]) -> list[int]:
        return sorted({question.option(option_id).id for option_id in value})

    def unmerged(self, question: Question, value: list[int], earlier: list[int]) -> list[int]:
        kept = [option for option in earlier if question.option(option).id in value]
        added = set(value) - set(self.current(question, kept))
        return sorted({*kept, *added})

    def without_retired(self, question: Question, value: list[int]) -> list[int] | None:
        offered = [option for option in value if not question.option(option).retired]
        return None if value and not offered else offered

    def distance(self, question: Question, a: list[int], b: list[int]) -> float:
        return len({*a} ^ {*b}) / max(len({*a, *b}), 1)

    def describe(self, question: Question, value: list[int], scene: Scene) -> str:
        return ", ".join(self.write(question, value)) or "(none of them)"

    def marked(self, value: list[int]) -> list[int]:
        return value

    def category(self, value: list[int]) -> frozenset[int]:
        return frozenset(value)

    def pick(self, question: Question, probabilities: Mapping[int, float]) -> list[int]:
        best = max(probabilities, key=probabilities.__getitem__)
        chosen = [
            option_id
            for option_id, probability in probabilities.items()
            if probability >= 0.5 and not question.option(option_id).exclusive
        ]
        if any(option.exclusive for option in question.offered) and (
            question.option(best).exclusive or not chosen
        ):
            chosen = [best]
        return sorted(chosen)


def _names(question: Question, cell: str) -> list[object]:
    """The option names in a table's cell, which holds one name, a Python list, or names with separators."""
    if folded(cell) in question.by_name:
        return [cell]
    if (names := bracketed(cell)) is not None:
        return names
    parts = re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else ",", cell)
    return [part for part in parts if part.strip()]


def bracketed(cell: str) -> list[object] | None:
    """The elements of a list in square brackets, whether or not they are quoted. None for any other text."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    # NumPy leaves out the commas, and Python would read the strings as one.
    if re.fullmatch(r"\[('[^']*'\s+)+'[^']*'\]", cell):
        return list(re.findall(r"'([^']*)'", cell))
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return list(ast.literal_eval(cell))
    return [part.strip() for part in re.split(r"[,;|]", cell[1:-1]) if part.strip()]

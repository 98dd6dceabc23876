"""An item's answers side by side: a column for each person, and a row for each thing asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from annotation.models import Answer, Item
from annotation.schema.cells import Cell, cell_of
from annotation.schema.codebook import Codebook
from annotation.schema.kinds import kind_of


@dataclass
class Row:
    key: str
    name: str
    # None where that person gave nothing.
    said: list[str | None]
    differ: bool


def cell_name(codebook: Codebook, cell: Cell) -> str:
    name = codebook.by_id[cell.question].name
    if cell.candidate is not None:
        return f"{name}, reply {chr(ord('A') + cell.candidate)}"
    return name if cell.turn is None else f"{name}, turn {cell.turn + 1}"


def rows(codebook: Codebook, item: Item, columns: Sequence[Mapping[str, Any]]) -> list[Row]:
    order, scene = [question.id for question in codebook.questions], item.scene
    cells = {cell_of(key) for values in columns for key in values}
    found = []
    for cell in sorted(
        cells,
        key=lambda c: (c.turn or 0, -1 if c.candidate is None else c.candidate, order.index(c.question)),
    ):
        question = codebook.by_id[cell.question]
        kind = kind_of(question)
        said = [
            kind.describe(question, values[cell.key], scene) if cell.key in values else None
            for values in columns
        ]
        differ = bool(kind.level) and len({*said} - {None}) > 1
        found.append(Row(cell.key, cell_name(codebook, cell), said, differ))
    return found


def standing(answer: Answer) -> str:
    """Why an answer is not among the headline figures, if it is not."""
    if answer.slot_id is None:
        return "not counted"
    if answer.clean_values == answer.values:
        return ""
    return "changed after seeing others" if answer.clean_values else "not clean"

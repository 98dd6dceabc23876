"""What a rater says about one cell, and which such cells may be used."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict


class SuggestedCell(TypedDict):
    # In the stored form of the question's kind.
    value: Any
    confidence: float | None
    # By label id, as text.
    probabilities: NotRequired[dict[str, float]]
    # A judge's own words.
    reason: NotRequired[str]
    # For measuring position bias: the order in which a judge met the candidates, or this one's place in it.
    order: NotRequired[list[int]]
    place: NotRequired[int]
    # The rater was trained on this very cell. Only this module reads or writes it.
    seen: NotRequired[bool]


# By cell key.
SuggestedCells = dict[str, SuggestedCell]


class Prelabel(TypedDict):
    """A suggested cell as a lease stores it."""

    value: Any
    confidence: float | None
    # The rater's id.
    rater: int


def mark_trained_on(cell: SuggestedCell) -> None:
    cell["seen"] = True


def unleaked(cells: Mapping[str, SuggestedCell]) -> SuggestedCells:
    """Leaves out the cells that the rater was trained on. What it says of those is only an annotator's answer again,
    so they must be neither shown as pre-labels nor scored."""
    return {key: cell for key, cell in cells.items() if "seen" not in cell}


def unleaked_sql(cell: str) -> str:
    """The same test, as a condition on an SQL expression for one cell."""
    return f"NOT {cell} ? 'seen'"

"""What pages of figures and the report are made of. Blocks are plain data, so that they can be stored."""

from collections.abc import Iterable, Sequence
from typing import Literal, NotRequired, TypedDict

from annotation.core.formatting import fields_of, interval, point
from reviews.statistics.estimate import Estimate, StoredEstimate


class Cell(TypedDict):
    text: str
    link: NotRequired[str]
    # An estimate's interval and n, as they are printed under it.
    bounds: NotRequired[str]
    n: NotRequired[str]
    # What the CSV holds, in full precision: "value", and for an estimate also "low", "high" and "n".
    numbers: NotRequired[dict[str, float | None]]


class Download(TypedDict):
    """A table or chart as a file, which the report offers beside it."""

    name: str
    label: str
    url: str


class PartBlock(TypedDict):
    """The title of one of the report's parts."""

    type: Literal["part"]
    text: str


class HeadingBlock(TypedDict):
    type: Literal["heading"]
    text: str


class TextBlock(TypedDict):
    type: Literal["text"]
    text: str
    style: str


class ChartBlock(TypedDict):
    type: Literal["chart"]
    title: str
    svg: str
    files: NotRequired[list[Download]]


class TableBlock(TypedDict):
    type: Literal["table"]
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str
    folded: bool
    files: NotRequired[list[Download]]
    # A table of single dialogues lists their ids, because it may give away people's answers on them.
    dialogues: NotRequired[list[int]]


Block = PartBlock | HeadingBlock | TextBlock | ChartBlock | TableBlock
Row = Sequence[Cell | str]


def part(text: str) -> PartBlock:
    return {"type": "part", "text": text}


def heading(text: str) -> HeadingBlock:
    return {"type": "heading", "text": text}


def text(words: str, style: str = "") -> TextBlock:
    """A paragraph. The style is "lead", "quiet", "note" or empty."""
    return {"type": "text", "text": words, "style": style}


def chart(title: str, svg: str) -> ChartBlock:
    return {"type": "chart", "title": title, "svg": str(svg)}


def table(
    title: str, header: Sequence[str], rows: Iterable[Row], note: str = "", *, folded: bool = False
) -> TableBlock:
    """A cell is plain text, or comes from a function below. The first cell of a row is the row's name."""
    return {
        "type": "table",
        "title": title,
        "header": list(header),
        "rows": [[cell if isinstance(cell, dict) else {"text": cell} for cell in row] for row in rows],
        "note": note,
        "folded": folded,
    }


def estimate(figure: Estimate | StoredEstimate, form: str = ".2f", link: str = "") -> Cell:
    fields = fields_of(figure)
    return {
        "text": point(fields, form),
        "bounds": interval(fields, form),
        "n": f"{fields['n']:,}",
        "numbers": {name: fields[name] for name in ("value", "low", "high", "n")},
        "link": link,
    }


def count(number: int, link: str = "") -> Cell:
    return {"text": f"{number:,}", "numbers": {"value": number}, "link": link if number else ""}


def p_value(p: float | None) -> Cell:
    if p is None:
        return {"text": "undefined", "numbers": {"value": None}}
    return {"text": "< 0.001" if p < 0.001 else f"{p:.3f}", "numbers": {"value": p}}

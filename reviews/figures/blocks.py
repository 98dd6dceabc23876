"""What pages of figures and the report are made of. Blocks are plain data, so that they can be stored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from annotation.core.formatting import fields_of, interval, point

Block = dict[str, Any]
Cell = dict[str, Any]


def part(text: str) -> Block:
    return {"type": "part", "text": text}


def heading(text: str) -> Block:
    return {"type": "heading", "text": text}


def text(words: str, style: str = "") -> Block:
    """The style is lead, quiet, note or none."""
    return {"type": "text", "text": words, "style": style}


def chart(title: str, svg: str) -> Block:
    return {"type": "chart", "title": title, "svg": str(svg)}


def table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    note: str = "",
    *,
    folded: bool = False,
) -> Block:
    """A cell is text, or comes from a function below. The first cell of a row names it."""
    cells = [[cell if isinstance(cell, Mapping) else {"text": cell} for cell in row] for row in rows]
    return {
        "type": "table",
        "title": title,
        "header": list(header),
        "rows": cells,
        "note": note,
        "folded": folded,
    }


def estimate(figure: Any, form: str = ".2f", link: str = "") -> Cell:
    fields = fields_of(figure)
    numbers = {name: fields[name] for name in ("value", "low", "high", "n")}
    bounds = interval(fields, form)
    return {
        "text": point(fields, form),
        "bounds": bounds,
        "n": f"{fields['n']:,}",
        "numbers": numbers,
        "link": link,
    }


def count(number: int, link: str = "") -> Cell:
    return {"text": f"{number:,}", "numbers": {"value": number}, "link": link if number else ""}


def p_value(p: float | None) -> Cell:
    return {
        "text": "undefined" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}",
        "numbers": {"value": p},
    }

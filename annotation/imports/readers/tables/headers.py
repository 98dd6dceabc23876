"""Finds the row that names a table's columns, and the row at which its data begins."""

from collections import Counter
from typing import NamedTuple

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports import masking, sources
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.columns import USUAL_NAMES
from annotation.imports.readers.context import Context
from annotation.imports.readers.tables import column_names, column_values
from annotation.imports.readers.tables.draft import Draft
from annotation.schema.scenes import SIDES

SHOWN_CELLS = 4


class Header(NamedTuple):
    names: list[str]
    # How many of the table's filled rows come before its data.
    rows_above: int


def find(top: list[list[str]], context: Context) -> Header:
    if context.mapping.header == "no":
        return Header([f"column {_letters(index)}" for index in range(max(map(len, top)))], 0)
    index = _header_index(top, context)
    below = top[index + 1 :]
    if not context.mapping.header and not as_header(top[index], context) and _is_data(top[index], below):
        cells = (
            masking.masked_message(cell[:10_000], context.mapping.masks) for cell in top[index][:SHOWN_CELLS]
        )
        raise NeedsChoice(
            "The table's first row looks like the rows below it. Does it name the columns? "
            f"It begins: {', '.join(map(quoted, cells))}.",
            "header",
            {"no": "no, it is data; call them column A, column B and so on", "yes": "yes, it names them"},
        )
    names = _with_names_above(top[index], top[index - 1]) if index else top[index]
    return Header(names, index + 1 + _count_survey_headers(top[index], below))


def _with_names_above(header: list[str], above: list[str]) -> list[str]:
    """Tells like-named columns apart by the merged cell above them, as in concern_Orla and concern_Bram."""
    counts = Counter(map(folded, header))
    spans = column_values.carried_on([*above, *[""] * len(header)])
    names = [
        f"{name.strip()}_{span}" if name.strip() and span and counts[folded(name)] > 1 else name
        for name, span in zip(header, spans, strict=False)
    ]
    filled = [folded(name) for name in names if name.strip()]
    return names if len(set(filled)) == len(filled) else header


def _letters(index: int) -> str:
    """As a spreadsheet names its columns."""
    rest, last = divmod(index, 26)
    return (_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a cell of the row comes again in its column, is a speaker or a number among others, or is a sentence."""
    others = [other for other in below if other != row]
    for index, cell in enumerate(map(folded, row)):
        cells = {folded(other[index]) for other in others if index < len(other)} - {""}
        is_like_others = bool(cells) and any(
            all(map(is_alike, {cell, *cells})) for is_alike in (SIDES.__contains__, str.isdecimal)
        )
        if cell in cells or (is_like_others and cell not in USUAL_NAMES["role"]):
            return True
    # A survey's columns are named by its questions, but also by words such as Timestamp.
    return bool(others) and all(column_values.is_prose([cell]) for cell in row)


def as_header(row: list[str], context: Context) -> Draft | None:
    if len(row) > sources.MAX_COLUMNS:
        return None
    try:
        draft = column_names.draft_for(
            [*row, *column_names.columns_of_joined_id(row, context.mapping)], context
        )
    except Refused:
        return None
    return draft if column_names.suggests_dialogues(draft) else None


def _header_index(top: list[list[str]], context: Context) -> int:
    """A title can happen to be a column's name, but the header has more of them. Where no row has usual names,
    the header is the first that is as wide as the table."""
    drafts = {index: draft for index, row in enumerate(top) if (draft := as_header(row, context))}
    widths = [max(number for number, cell in enumerate(row, 1) if cell.strip()) for row in top]
    first_wide = widths.index(max(widths))
    if not drafts:
        return first_wide
    best = max(drafts, key=lambda index: sum(part != "ignored" for part in drafts[index].parts.values()))
    # One cell of the data may happen to say "text" or "message".
    is_data = best > first_wide and len(drafts[best].parts) == 1 and widths[best] > 1
    return first_wide if is_data and sum(map(bool, top[first_wide])) >= widths[best] else best


def _count_survey_headers(header: list[str], below: list[list[str]]) -> int:
    """Under its header, Qualtrics puts each question's wording, and in a CSV file a row of its ids too."""
    for count, row in enumerate(below[:2], 1):
        if any(cell.startswith('{"ImportId"') for cell in row):
            return count
    spelt_out = zip(header, below[0], strict=False) if below else ()
    return int(
        any(" " in cell.strip() and folded(cell).replace(" ", "") == name.lower() for name, cell in spelt_out)
    )

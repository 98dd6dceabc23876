"""Finds a table's header, and hands its rows to the reader for its shape."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports import sources
from annotation.imports.readers import columns, dialogue_rows, turn_rows
from annotation.imports.readers.columns import Columns
from annotation.imports.readers.context import Context
from annotation.imports.readers.sheets import Row
from annotation.imports.records import LONGEST_TURN, Problem, Reading
from annotation.imports.sources import Source

# Gives the rows afresh each time.
Table = Callable[[], Iterator[Row]]
TITLE_ROWS = 30
# What an export puts before a cell that a spreadsheet would otherwise run as a formula.
FORMULA = re.compile(r"'*[=+\-@\t\r\n]")
ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")
READERS = {
    "turns": turn_rows.read,
    **dict.fromkeys(["pairs", "transcripts", "texts", "ratings"], dialogue_rows.read),
}

csv.field_size_limit(200 * LONGEST_TURN)


def of_text(source: Source, context: Context) -> Table:
    with source.text(context.mapping.encoding) as file:
        top = list(islice(sources.lines(file), TITLE_ROWS))

    def fit(delimiter: str) -> tuple[bool, int]:
        """The delimiter is the one under which a header appears, or else the one that splits a row most."""
        try:
            found = list(csv.reader(top, delimiter=delimiter))
        except csv.Error:
            return False, 0
        header = next((row for row in found if _as_header(row, context)), None)
        return bool(header), len(header or next(filter(None, found), []))

    delimiter = max(",;\t|", key=fit)

    def rows() -> Iterator[Row]:
        number = 0
        with source.text(context.mapping.encoding) as file:
            try:
                for number, row in enumerate(
                    csv.reader(sources.lines(file), delimiter=delimiter, strict=True), 1
                ):
                    yield number, row
            except csv.Error as error:
                raise Refused(
                    f"Row {number + 1} cannot be read ({error}). Look there for a stray or unclosed quotation mark."
                ) from None

    return rows


def has_header(rows: Iterable[Row], context: Context) -> bool:
    return any(_as_header(row, context) for _, row in islice(rows, TITLE_ROWS))


def _as_header(row: list[str], context: Context) -> Columns | None:
    try:
        found = columns.identify(_names(row), context)
    except Refused:
        return None
    return found if found.shape else None


def _names(row: list[str]) -> list[str]:
    return [cell.strip() or f"column {number}" for number, cell in enumerate(row, 1)]


def _filled(table: Table, context: Context) -> Iterator[Row]:
    return islice((row for row in table() if any(map(str.strip, row[1]))), context.limit)


def read(table: Table, context: Context) -> Reading:
    top = [row for _, row in islice(_filled(table, context), TITLE_ROWS)]
    fitting = [(place, found) for place, row in enumerate(top) if (found := _as_header(row, context))]
    if not fitting:
        if not top:
            return
        context.header = _names(max(top, key=lambda row: sum(map(bool, row))))
        columns.identify(context.header, context)
        raise Refused(
            "No dialogues were found in the table. It needs the columns dialogue_id, role and text; "
            "or a post and a reply; "
            "or a transcript; or an id and a question's answers. Name them if they are called something else. "
            + columns.listed(context.header)
        )
    # A title can happen to be a column's name, but the header has more of them.
    place, found = max(fitting, key=lambda each: len(each[1].found) + len(each[1].replies))
    context.header = found.header
    context.proposed = {name: found.header[index] for name, index in found.found.items()} | {
        "replies": [found.header[index] for index in found.replies],
        "questions": {question.name: found.header[index] for question, index in found.questions},
    }
    for name, count in Counter(map(folded, found.header)).items():
        if count > 1:
            raise Refused(f"Two columns are called {quoted(name)}.")
    problems: dict[int, Problem] = {}

    def body() -> Iterator[Row]:
        return _squared(
            islice(_filled(table, context), place + 1, None), top[place], found, context, problems
        )

    yield from READERS[found.shape or ""](body, found, context)
    yield from problems.values()


def _squared(
    rows: Iterator[Row], header: list[str], found: Columns, context: Context, problems: dict[int, Problem]
) -> Iterator[Row]:
    width, key = len(header), found.found.get("id")
    exported = context.format == "text table" and found.found.keys() >= {"reference", "clean"}
    for number, row in rows:
        if len(row) != width:
            if any(map(str.strip, row[width:])):
                problems[number] = Problem(
                    f"row {number}", f"it has {len(row)} cells, and the header has {width}"
                )
                continue
            row = row[:width] + [""] * (width - len(row))
        if key is not None and ROUNDED.fullmatch(row[key]):
            message = "a spreadsheet has rounded this id; save the column as text"
            problems[number] = Problem(f"row {number}, column {found.header[key]}", message)
        elif row != header:
            yield (
                number,
                [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in row]
                if exported
                else row,
            )

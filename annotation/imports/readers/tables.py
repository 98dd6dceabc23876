"""Finds a table's header, and hands its rows to the reader for its shape."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import cast

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports import sources
from annotation.imports.readers import columns, dialogue_rows, turn_rows
from annotation.imports.readers.columns import Columns
from annotation.imports.readers.context import Context, ProposedColumns
from annotation.imports.readers.sheets import Row
from annotation.imports.records import MAX_TURN_LENGTH, Problem, Records
from annotation.imports.sources import Source

# Each call reads the rows again from the start.
Table = Callable[[], Iterator[Row]]
# The header is looked for among this many rows, since a title may come before it.
TOP_ROWS = 30
# What an export puts before a cell that a spreadsheet would otherwise run as a formula.
FORMULA = re.compile(r"'*[=+\-@\t\r\n]")
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")
READER_BY_SHAPE = {
    "turns": turn_rows.read,
    **dict.fromkeys(["pairs", "transcripts", "texts", "ratings"], dialogue_rows.read),
}

csv.field_size_limit(200 * MAX_TURN_LENGTH)


def from_text(source: Source, context: Context) -> Table:
    with source.text(context.mapping.encoding) as file:
        top = list(islice(sources.lines(file), TOP_ROWS))

    def score(delimiter: str) -> tuple[bool, int]:
        """The best delimiter is the one under which a header appears, or else the one that splits a row most."""
        try:
            top_rows = list(csv.reader(top, delimiter=delimiter))
        except csv.Error:
            return False, 0
        header = next((row for row in top_rows if _as_header(row, context)), None)
        return bool(header), len(header or next(filter(None, top_rows), []))

    delimiter = max(",;\t|", key=score)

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
    return any(_as_header(row, context) for _, row in islice(rows, TOP_ROWS))


def _as_header(row: list[str], context: Context) -> Columns | None:
    try:
        layout = columns.identify(_column_names(row), context)
    except Refused:
        return None
    return layout if layout.shape else None


def _column_names(row: list[str]) -> list[str]:
    return [cell.strip() or f"column {number}" for number, cell in enumerate(row, 1)]


def _filled_rows(table: Table, context: Context) -> Iterator[Row]:
    return islice((numbered for numbered in table() if any(map(str.strip, numbered[1]))), context.limit)


def read(table: Table, context: Context) -> Records:
    top = [row for _, row in islice(_filled_rows(table, context), TOP_ROWS)]
    if not top:
        return
    layout_by_row = {index: layout for index, row in enumerate(top) if (layout := _as_header(row, context))}
    if not layout_by_row:
        context.header = _column_names(max(top, key=lambda row: sum(map(bool, row))))
        # If the mapping names a column that is missing, this raises the more useful refusal.
        columns.identify(context.header, context)
        raise Refused(
            "No dialogues were found in the table. It needs the columns dialogue_id, role and text; "
            "or a post and a reply; "
            "or a transcript; or an id and a question's answers. Name them if they are called something else. "
            + columns.describe_header(context.header)
        )
    # A title can happen to be a column's name, but the header has more of them.
    header_index = max(
        layout_by_row,
        key=lambda index: len(layout_by_row[index].by_field) + len(layout_by_row[index].replies),
    )
    layout = layout_by_row[header_index]
    context.header = layout.header
    context.proposed = _proposed_columns(layout)
    for name, count in Counter(map(folded, layout.header)).items():
        if count > 1:
            raise Refused(f"Two columns are called {quoted(name)}.")
    # By row number, so that a reader which goes through the rows twice reports each problem once.
    problems: dict[int, Problem] = {}

    def body() -> Iterator[Row]:
        rows = islice(_filled_rows(table, context), header_index + 1, None)
        return _cleaned_rows(rows, top[header_index], layout, context, problems)

    yield from READER_BY_SHAPE[layout.shape or ""](body, layout, context)
    yield from problems.values()


def _proposed_columns(layout: Columns) -> ProposedColumns:
    header = layout.header
    proposed = cast(ProposedColumns, {field: header[index] for field, index in layout.by_field.items()})
    proposed["replies"] = [header[index] for index in layout.replies]
    proposed["questions"] = {question.name: header[index] for question, index in layout.questions}
    return proposed


def _cleaned_rows(
    rows: Iterator[Row], header: list[str], layout: Columns, context: Context, problems: dict[int, Problem]
) -> Iterator[Row]:
    """Pads rows to the header's width, drops repeats of the header, and undoes an export's escaping of formulas.
    A row that is too long, or whose id was rounded, goes to `problems`."""
    width = len(header)
    id_column = layout.by_field.get("id")
    is_export = context.format == "text table" and layout.by_field.keys() >= {"reference", "clean"}
    for number, row in rows:
        if len(row) != width:
            if any(map(str.strip, row[width:])):
                problems[number] = Problem(
                    f"row {number}", f"it has {len(row)} cells, and the header has {width}"
                )
                continue
            row = row[:width] + [""] * (width - len(row))
        if id_column is not None and ROUNDED_NUMBER.fullmatch(row[id_column]):
            message = "a spreadsheet has rounded this id; save the column as text"
            problems[number] = Problem(f"row {number}, column {layout.header[id_column]}", message)
        elif row != header:
            if is_export:
                row = [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in row]
            yield number, row

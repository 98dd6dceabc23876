"""Reads a small file of plain records, such as questions or a word list, that is no part of any dialogue."""

import csv
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

from annotation.core.errors import Refused
from annotation.imports import sources
from annotation.imports.readers.containers import json_objects, sheets
from annotation.imports.readers.containers.json_objects import PlacedObject
from annotation.imports.records import Problem
from annotation.imports.sources import Source

MAX_BYTES = 200 * 1024**2
# The header is looked for among this many rows, since a title may come before it.
TOP_ROWS = 10


def read_records(source: Source, *, needs: str, unnamed: Sequence[str] = ()) -> Iterator[PlacedObject]:
    """Yields each record of a table, JSON, Parquet, or a zip of those, with its place and its keys in lower case.

    A table's header is the row that has the column `needs`. If no row has it, the columns are called `unnamed`.
    """
    if source.size > MAX_BYTES:
        raise Refused(f"{source.name} is over {MAX_BYTES // 1024**2} MB.")
    with sources.expanded([source]) as files:
        for file in files:
            for place, row in _read(file, needs, unnamed):
                yield (
                    f"{file.name}, {place}",
                    {str(name).strip().lower(): value for name, value in row.items()},
                )


def _read(source: Source, needs: str, unnamed: Sequence[str]) -> Iterator[PlacedObject]:
    if source.suffix == ".parquet":
        yield from sheets.parquet(source)
    elif source.suffix in json_objects.SUFFIXES:
        for parsed in json_objects.read(source, "utf-8"):
            if isinstance(parsed, Problem):
                raise Refused(f"{source.name}, {parsed.place}: {parsed.message}.")
            yield parsed
    elif source.suffix in sheets.WORKBOOK_SUFFIXES:
        first_sheet = next(iter(sheets.workbook(source).values()), [])
        yield from _table_records(source, iter(first_sheet), needs, unnamed)
    else:
        with source.text("utf-8") as file:
            lines = sources.lines(file)
            top = list(islice(lines, TOP_ROWS))
            try:
                delimiter = max(",;\t", key=partial(_table_width, top))
                rows = enumerate(csv.reader(chain(top, lines), delimiter=delimiter, strict=True), 1)
                yield from _table_records(source, rows, needs, unnamed)
            except csv.Error as error:
                raise Refused(f"{source.name} cannot be read as a table ({error}).") from None


def _table_width(lines: list[str], delimiter: str) -> int:
    """With three lines or more, the widest row is ignored, since it may be prose that holds the delimiter."""
    widths = sorted(map(len, csv.reader(lines or [""], delimiter=delimiter)))
    return widths[-2] if len(lines) > 2 else widths[-1]


def _table_records(
    source: Source, rows: Iterator[sheets.Row], needs: str, unnamed: Sequence[str]
) -> Iterator[PlacedObject]:
    filled = ((number, row) for number, row in rows if any(map(str.strip, row)))
    top = list(islice(filled, TOP_ROWS))
    sources.check_column_count(max((len(row) for _, row in top), default=0))
    body_start = next(
        (count for count, (_, row) in enumerate(top, 1) if needs in (cell.strip().lower() for cell in row)), 0
    )
    has_header = body_start > 0
    header = top[body_start - 1][1] if has_header else unnamed
    for number, row in chain(top[body_start:], filled):
        is_too_long = any(map(str.strip, row[len(header) :]))
        if has_header and is_too_long:
            raise Refused(f"{source.name}, row {number} has more cells than the header.")
        if not has_header and (is_too_long or len(row) < len(header)):
            raise Refused(f"{source.name}, row {number} comes under no header with a column called {needs}.")
        yield f"row {number}", dict(zip(header, row, strict=False))

"""Finds a table's header, and hands its rows to the reader for its shape."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from annotation.codebooks.spec import Codebook
from annotation.errors import Refused, quoted
from annotation.files import columns, shapes
from annotation.files.columns import Columns
from annotation.files.records import LONGEST_TURN, Mapping, Problem, Reading
from annotation.text import folded

Row = tuple[int, list[str]]
TITLE_ROWS = 30
# What an export puts before a cell that a spreadsheet would otherwise run as a formula.
FORMULA = re.compile(r"'*[=+\-@\t\r\n]")

csv.field_size_limit(20 * LONGEST_TURN)


def read_text(file: TextIO, codebook: Codebook, mapping: Mapping) -> Reading:
    top = list(islice(file, TITLE_ROWS))
    delimiter = max(",;\t|", key=lambda each: _fit(list(csv.reader(top, delimiter=each)), codebook, mapping))
    return read(_csv_rows(chain(top, file), delimiter), codebook, mapping)


def _fit(rows: list[list[str]], codebook: Codebook, mapping: Mapping) -> tuple[bool, int]:
    """The delimiter is the one under which a header appears, or else the one that splits the first row most."""
    header = any(_as_header(row, codebook, mapping) for row in rows)
    return header, len(next(filter(None, rows), []))


def _csv_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    number = 0
    try:
        for number, row in enumerate(csv.reader(lines, delimiter=delimiter, strict=True), 1):
            yield number, row
    except csv.Error as error:
        raise Refused(
            f"Row {number + 1} cannot be read ({error}). Look there for a stray or unclosed quotation mark."
        ) from None


def _as_header(row: list[str], codebook: Codebook, mapping: Mapping) -> Columns | None:
    try:
        found = columns.identify(_names(row), codebook, mapping)
    except Refused:
        return None
    return found if found.shape else None


def _names(row: list[str]) -> list[str]:
    return [cell.strip() or f"column {number}" for number, cell in enumerate(row, 1)]


def read(rows: Iterator[Row], codebook: Codebook, mapping: Mapping) -> Reading:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    above: list[list[str]] = []
    for _, header in islice(rows, TITLE_ROWS):
        if found := _as_header(header, codebook, mapping):
            break
        above.append(header)
    else:
        if not above:
            return
        likeliest = _names(max(above, key=lambda row: sum(map(bool, row))))
        columns.identify(likeliest, codebook, mapping)
        raise Refused(
            "The table needs the columns dialogue_id, role and text, or a column of posts and one of replies. "
            f"Name them if they are called something else. {columns.listed(likeliest)}"
        )
    for name, count in Counter(map(folded, found.header)).items():
        if count > 1:
            raise Refused(f"Two columns are called {quoted(name)}.")
    problems: list[Problem] = []
    yield from shapes.READERS[found.shape](_squared(rows, header, found, problems), found, codebook)
    yield from problems


def _squared(
    rows: Iterator[Row], header: list[str], found: Columns, problems: list[Problem]
) -> Iterator[Row]:
    exported, width = found.found.keys() >= {"reference", "clean"}, len(header)
    for number, row in rows:
        if any(map(str.strip, row[width:])):
            problems.append(Problem(f"row {number}", f"it has {len(row)} cells, and the header has {width}"))
        elif row != header:
            if exported:
                row = [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in row]
            yield number, row + [""] * (width - len(row))

"""Reads a small file of plain records, such as questions or a word list, that is no part of any dialogue."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from annotation.core.errors import Refused
from annotation.imports import sources
from annotation.imports.readers import json_objects, sheets
from annotation.imports.records import Problem
from annotation.imports.sources import Source

MOST_BYTES = 200 * 1024**2
TITLE_ROWS = 10
Record = tuple[str, dict[str, Any]]


def read_records(given: Source, *, needs: str, unnamed: Sequence[str] = ()) -> Iterator[Record]:
    """Each with its place, and its keys in lower case. From a table, JSON, Parquet, or a zip of those.

    A table's header is the row that names the column which it `needs`. Without one, its columns are the `unnamed`.
    """
    if given.size > MOST_BYTES:
        raise Refused(f"{given.name} is over {MOST_BYTES // 1024**2} MB.")
    with sources.expanded([given]) as found:
        for source in found:
            for place, row in _read(source, needs, unnamed):
                yield (
                    f"{source.name}, {place}",
                    {str(name).strip().lower(): value for name, value in row.items()},
                )


def _read(source: Source, needs: str, unnamed: Sequence[str]) -> Iterator[Record]:
    if source.suffix == ".parquet":
        yield from ((f"row {number}", row) for number, row in enumerate(sheets.parquet(source), 1))
    elif source.suffix in (".json", ".jsonl", ".ndjson"):
        for each in json_objects.read(source, "utf-8"):
            if isinstance(each, Problem):
                raise Refused(f"{source.name}, {each.place}: {each.message}.")
            yield each
    elif source.suffix == ".xlsx":
        yield from _named(source, iter(next(iter(sheets.workbook(source).values()), [])), needs, unnamed)
    else:
        with source.text("utf-8") as file:
            top = list(islice(lines := sources.lines(file), TITLE_ROWS))
            try:
                delimiter = max(
                    ",;\t",
                    key=lambda each: sorted(map(len, csv.reader(top or [""], delimiter=each)))[
                        -1 - (len(top) > 2)
                    ],
                )
                rows = enumerate(csv.reader(chain(top, lines), delimiter=delimiter, strict=True), 1)
                yield from _named(source, rows, needs, unnamed)
            except csv.Error as error:
                raise Refused(f"{source.name} cannot be read as a table ({error}).") from None


def _named(
    source: Source, rows: Iterator[sheets.Row], needs: str, unnamed: Sequence[str]
) -> Iterator[Record]:
    filled = ((number, row) for number, row in rows if any(map(str.strip, row)))
    top = list(islice(filled, TITLE_ROWS))
    start = next(
        (n for n, (_, row) in enumerate(top, 1) if needs in (cell.strip().lower() for cell in row)), 0
    )
    header = top[start - 1][1] if start else unnamed
    for number, row in chain(top[start:], filled):
        if any(map(str.strip, row[len(header) :])) or (not start and len(row) < len(header)):
            fault = (
                "has more cells than the header"
                if start
                else f"comes under no header with a column called {needs}"
            )
            raise Refused(f"{source.name}, row {number} {fault}.")
        yield f"row {number}", dict(zip(header, row, strict=False))

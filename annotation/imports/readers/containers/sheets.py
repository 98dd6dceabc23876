"""Rows of text from what is not a text table: workbooks, Parquet, and flat JSON objects."""

import os
import pickle
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain
from typing import Any

import orjson

from annotation.core.errors import Refused
from annotation.imports import sources
from annotation.imports.readers.containers import capped, workbook_process
from annotation.imports.readers.containers.json_objects import Objects, PlacedObject
from annotation.imports.records import Problem
from annotation.imports.sources import Source
from annotation.imports.summary import SummaryNote

# A row's number, as the user's spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
# A workbook is read whole.
MAX_WORKBOOK_BYTES = 200 * 1024**2
# A row's number, and its cells that are not empty by the index of their column.
SparseRow = tuple[int, dict[int, str]]
# In rows.
STRAY_DISTANCE = 1_000
MAX_STRAY_CELLS = 3
STRAY_CELLS = SummaryNote(
    "stray cell far below a sheet's table was left out", "stray cells far below a sheet's table were left out"
)
PARQUET_BATCH_ROWS = 200
# What a workbook's rows and cells take in memory, apart from their text.
HELD_ROW_BYTES = 400
HELD_CELL_BYTES = 64


def as_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    # Only NaN differs from itself.
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        # Past 15 digits a float has lost some. It is written so that an id column will refuse it.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.14E}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, list | dict | bool):
        return orjson.dumps(value, default=str).decode()
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def workbook(source: Source, notes: Counter[SummaryNote] | None = None) -> dict[str, list[Row]]:
    """Returns the rows that have anything, by their sheet's name. Stray cells are left out, and counted in `notes`."""
    if source.size > MAX_WORKBOOK_BYTES:
        raise Refused(f"A workbook may be {MAX_WORKBOOK_BYTES // 1024**2} MB at most. Save it as CSV.")
    try:
        rows_by_sheet = _parse_workbook(source)
    except capped.TooMuchMemory:
        raise Refused(
            f"{source.name} would take over {capped.max_bytes(source) // 1024**2:,} MB of memory to read. "
            "Delete any cells that lie far from its table, or save it as CSV."
        ) from None
    except (capped.Unreadable, *sources.ARCHIVE_ERRORS) as error:
        raise Refused(f"{source.name} cannot be opened as a workbook ({error}).") from None
    tables = {}
    for name, rows in rows_by_sheet.items():
        kept = _without_stray_cells(rows)
        if notes is not None and len(kept) < len(rows):
            notes[STRAY_CELLS] += len(rows) - len(kept)
        tables[name] = _padded(kept)
    return tables


def _parse_workbook(source: Source) -> dict[str, list[SparseRow]]:
    is_zip = zipfile.is_zipfile(source.path)
    if is_zip:
        # Refuses a workbook that would unpack to too much.
        sources.opened_zip(source).close()
    try:
        return _sparse_rows(source)
    except capped.TooMuchMemory:
        if not is_zip or source.suffix == ".ods":
            raise
    return _sparse_rows(source, workbook_process.CLOSE_GAPS)


def _sparse_rows(source: Source, *arguments: str) -> dict[str, list[SparseRow]]:
    rows_by_sheet: dict[str, list[SparseRow]] = {}
    with capped.output_of("workbook_process.py", source, *arguments) as output:
        output_bytes = os.fstat(output.fileno()).st_size
        allowance = source.allowance()
        allowance.spend(output_bytes)
        while output.tell() < output_bytes:
            name, number, values = pickle.load(output)
            allowance.spend(HELD_ROW_BYTES + len(values) * HELD_CELL_BYTES)
            cells = {index: as_cell(value) for index, value in values.items()}
            rows_by_sheet.setdefault(name, []).append((number, cells))
    return rows_by_sheet


def _without_stray_cells(rows: list[SparseRow]) -> list[SparseRow]:
    """Drops the single cells that lie far below a table, where a slip of the keyboard leaves them."""
    last_wide = next((index for index in reversed(range(len(rows))) if len(rows[index][1]) > 1), None)
    for index in range(max((last_wide or 0) + 1, len(rows) - MAX_STRAY_CELLS), len(rows)):
        if rows[index][0] - rows[index - 1][0] > STRAY_DISTANCE:
            # In a table of one column, a cell of that column is a whole row.
            is_aside = all(cells.keys() != rows[index - 1][1].keys() for _, cells in rows[index:])
            if last_wide is not None or is_aside:
                return rows[:index]
    return rows


def _padded(rows: list[SparseRow]) -> list[Row]:
    """Gives every row the same columns. Those that are empty throughout are dropped, unless they are among A to Z."""
    used = {column for _, cells in rows for column in cells}
    columns = sorted(used.union(range(min(max(used), 26))))
    sources.check_column_count(len(columns))
    return [(number, [cells.get(column, "") for column in columns]) for number, cells in rows]


def parquet(source: Source) -> Iterator[PlacedObject]:
    _check_decoded_size(source)

    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(source.path) as file:
            sources.check_column_count(file.metadata.num_columns)
            rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(PARQUET_BATCH_ROWS))
            for number, row in enumerate(rows, 1):
                yield f"row {number}", row
    except (pyarrow.ArrowException, OSError) as error:
        raise _unreadable_parquet(source, error) from None


def _unreadable_parquet(source: Source, error: Exception) -> Refused:
    return Refused(f"{source.name} cannot be read as Parquet ({error}).")


def _check_decoded_size(source: Source) -> None:
    """Parquet stores a repeated value once, so the sizes that a file declares say nothing of what its rows take."""
    allowance = source.allowance()
    if source.decoded_bytes is None:
        try:
            arguments = map(str, (allowance.bytes_left, PARQUET_BATCH_ROWS))
            with capped.output_of("parquet_process.py", source, *arguments) as output:
                source.decoded_bytes = int(output.read())
        except capped.TooMuchMemory:
            raise allowance.refusal() from None
        except capped.Unreadable as error:
            raise _unreadable_parquet(source, error) from None
    allowance.spend(source.decoded_bytes)


def rows_of_objects(objects: Objects, header: list[str]) -> Iterator[Row]:
    sources.check_column_count(len(header))
    yield 0, header
    for number, parsed in enumerate(objects, 1):
        if isinstance(parsed, Problem):
            raise Refused(f"{parsed.place.capitalize()}: {parsed.message}.")
        _, fields = parsed
        yield number, [as_cell(fields.get(name)) for name in header]

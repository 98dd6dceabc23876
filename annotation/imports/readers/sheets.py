"""Rows of text from what is not a text table: workbooks, Parquet, and flat JSON objects."""

import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain
from typing import Any

import orjson
import python_calamine

from annotation.core.errors import Refused
from annotation.imports import sources
from annotation.imports.readers.json_objects import Objects, PlacedObject
from annotation.imports.records import Problem
from annotation.imports.sources import Source

# A row's number, as the user's spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
# A workbook is read whole.
MAX_WORKBOOK_BYTES = 200 * 1024**2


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


def workbook(source: Source) -> dict[str, list[Row]]:
    """Returns the rows of each sheet that has any, by the sheet's name."""
    if source.size > MAX_WORKBOOK_BYTES:
        raise Refused(f"A workbook may be {MAX_WORKBOOK_BYTES // 1024**2} MB at most. Save it as CSV.")
    if zipfile.is_zipfile(source.path):
        # Refuses a workbook that would unpack to too much.
        sources.opened_zip(source).close()
    try:
        with source.path.open("rb") as file:
            book = python_calamine.CalamineWorkbook.from_filelike(file)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except python_calamine.CalamineError as error:
        raise Refused(f"{source.name} cannot be opened as a workbook ({error}).") from None
    return {
        name: [(number, list(map(as_cell, row))) for number, row in enumerate(rows, 1)]
        for name, rows in sheets.items()
        if rows
    }


def parquet(source: Source) -> Iterator[PlacedObject]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(source.path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            source.allowance().spend(sum(group.total_byte_size for group in groups))
            rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(1_000))
            for number, row in enumerate(rows, 1):
                yield f"row {number}", row
    except (pyarrow.ArrowException, OSError) as error:
        raise Refused(f"{source.name} cannot be read as Parquet ({error}).") from None


def rows_of_objects(objects: Objects, header: list[str]) -> Iterator[Row]:
    yield 0, header
    for number, parsed in enumerate(objects, 1):
        if isinstance(parsed, Problem):
            raise Refused(f"{parsed.place.capitalize()}: {parsed.message}.")
        _, fields = parsed
        yield number, [as_cell(fields.get(name)) for name in header]

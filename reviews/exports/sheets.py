"""Tables as CSV, as a workbook and as Parquet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.tables.tables import FORMULA
from reviews.exports import dialogues
from reviews.exports.dialogues import Export
from reviews.exports.long_tables import TABLES, LongTable
from reviews.exports.native_table import NativeTable
from reviews.exports.streams import ROWS_PER_CHUNK, Sink, chunks

FORMULA_STARTS = set("'=+-@\t\r\n")
# It begins as a formula does, but a spreadsheet can read it only as a number.
NEGATIVE_NUMBER = re.compile(r"-(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", re.ASCII)
ROW_GROUP_SIZE = 20_000
MAX_SHEET_ROWS = 1_048_576
# Excel counts UTF-16 code units.
MAX_CELL_LENGTH = 32_767
NATIVE_COLUMN_TYPES = {"turn": int, "candidate": int, "reference": bool, "clean": bool}


def _table(export: Export, name: str) -> NativeTable | LongTable:
    return NativeTable(export.study) if name == "answers" else TABLES[name]


def _header_and_rows(export: Export) -> Iterator[Sequence[object]]:
    table = _table(export, export.table)
    yield list(table.columns)
    for dialogue in dialogues.native_dialogues(export):
        yield from table.rows(dialogue, export.study.codebook)


def as_text(cell: object) -> object:
    """A cell for CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    if type(cell) is str:
        is_formula = cell[:1] in FORMULA_STARTS and FORMULA.match(cell)
        return f"'{cell}" if is_formula and not NEGATIVE_NUMBER.fullmatch(cell) else cell
    return str(cell).lower() if type(cell) is bool else cell


def as_csv(export: Export) -> Iterator[bytes]:
    # Without a byte order mark, Excel reads UTF-8 as something else.
    prefix = "\ufeff"
    rows = (list(map(as_text, row)) for row in _header_and_rows(export))
    while batch := list(islice(rows, ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text).writerows(batch)
        yield (prefix + text.getvalue()).encode()
        prefix = ""


def as_workbook(export: Export) -> Iterator[bytes]:
    """A sheet for each table. A workbook's index comes last, so it is built on disk before any of it is sent."""
    import xlsxwriter

    with TemporaryFile() as file, TemporaryDirectory() as folder:
        no_conversions = dict.fromkeys(
            ["strings_to_formulas", "strings_to_urls", "strings_to_numbers"], False
        )
        with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, **no_conversions}) as book:
            names = ("answers", "shares", "decisions", "suggestions")
            sheets = [(_table(export, name), book.add_worksheet(name), count(1)) for name in names]
            for table, sheet, _ in sheets:
                sheet.freeze_panes(1, 0)
                _write_row(sheet, 0, table.columns)
            for dialogue in dialogues.native_dialogues(export):
                for table, sheet, row_numbers in sheets:
                    for row in table.rows(dialogue, export.study.codebook):
                        _write_row(sheet, next(row_numbers), row)
        yield from chunks(file)


def _write_row(sheet: Any, row_number: int, row: Iterable[Any]) -> None:
    for column, cell in enumerate(row):
        is_text = type(cell) is str
        is_long = (
            is_text and len(cell) > MAX_CELL_LENGTH // 2 and len(cell.encode("utf-16")) > 2 * MAX_CELL_LENGTH
        )
        if is_long or row_number == MAX_SHEET_ROWS:
            raise Refused(
                f"Excel holds {MAX_SHEET_ROWS:,} rows, and {MAX_CELL_LENGTH:,} characters in a cell. "
                "Export CSV or Parquet."
            )
        if cell is not None:
            # The general method takes "{=...}" for a formula, whatever it is told.
            (sheet.write_string if is_text else sheet.write)(row_number, column, cell)


class ParquetWriter:
    """Takes rows one at a time, and writes them in groups."""

    def __init__(self, file: Any, columns: dict[str, type]) -> None:
        import pyarrow
        import pyarrow.parquet

        arrow_types = {
            str: pyarrow.string(),
            int: pyarrow.int64(),
            float: pyarrow.float64(),
            bool: pyarrow.bool_(),
        }
        self.schema = pyarrow.schema(
            [(name, arrow_types[column_type]) for name, column_type in columns.items()]
        )
        self.writer = pyarrow.parquet.ParquetWriter(file, self.schema, compression="zstd")
        self.column_types = list(columns.values())
        self.pending_rows: list[list[object]] = []
        self.row_count = 0

    def add(self, row: Sequence[object]) -> None:
        """A column has one type, so a rating in a column of answers is written as text."""
        cells = zip(row, self.column_types, strict=True)
        self.pending_rows.append(
            [str(cell) if column_type is str and cell is not None else cell for cell, column_type in cells]
        )
        self.row_count += 1
        if len(self.pending_rows) == ROW_GROUP_SIZE:
            self._flush()

    def _flush(self) -> None:
        import pyarrow

        if self.pending_rows:
            columns = list(map(list, zip(*self.pending_rows, strict=True)))
            self.writer.write_table(pyarrow.table(columns, schema=self.schema))
        self.pending_rows = []

    def close(self) -> None:
        self._flush()
        self.writer.close()


def as_parquet(export: Export) -> Iterator[bytes]:
    rows = _header_and_rows(export)
    header = map(str, next(rows))
    if export.table in TABLES:
        columns = TABLES[export.table].columns
    else:
        columns = {name: NATIVE_COLUMN_TYPES.get(name, str) for name in header}
    sink = Sink()
    writer = ParquetWriter(sink, columns)
    for row in rows:
        writer.add(row)
        if not writer.pending_rows:
            yield from sink.drain()
    writer.close()
    yield from sink.drain()

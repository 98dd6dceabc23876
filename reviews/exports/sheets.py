"""Tables as CSV, as a workbook and as Parquet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import count, islice
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.tables import FORMULA
from reviews.exports import dialogues
from reviews.exports.dialogues import Export
from reviews.exports.long_tables import TABLES, Table
from reviews.exports.native_table import NativeTable
from reviews.exports.streams import Sink, chunks

AT_ONCE = 500
FORMULA_STARTS = set("'=+-@\t\r\n")
# It begins as a formula does, but a spreadsheet can read it only as a number.
NEGATIVE_NUMBER = re.compile(r"-(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", re.ASCII)
ROW_GROUP = 20_000
MOST_IN_SHEET, LONGEST_CELL = 1_048_576, 32_767


def _table(export: Export, name: str) -> NativeTable | Table:
    return NativeTable(export.study) if name == "answers" else TABLES[name]


def _rows(export: Export, name: str) -> Iterator[list[Any]]:
    yield list((table := _table(export, name)).columns)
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
    mark, rows = "\ufeff", (list(map(as_text, row)) for row in _rows(export, export.table))
    while batch := list(islice(rows, AT_ONCE)):
        csv.writer(text := io.StringIO()).writerows(batch)
        yield (mark + text.getvalue()).encode()
        mark = ""


def as_workbook(export: Export) -> Iterator[bytes]:
    """A sheet for each table. A workbook's index comes last, so it is built on disk before any of it is sent."""
    import xlsxwriter

    with TemporaryFile() as file, TemporaryDirectory() as folder:
        plain = dict.fromkeys(["strings_to_formulas", "strings_to_urls", "strings_to_numbers"], False)
        with xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, **plain}) as book:
            names = ("answers", "shares", "decisions", "suggestions")
            sheets = [(_table(export, name), book.add_worksheet(name), count(1)) for name in names]
            for table, sheet, _ in sheets:
                sheet.freeze_panes(1, 0)
                _write_row(sheet, 0, table.columns)
            for dialogue in dialogues.native_dialogues(export):
                for table, sheet, numbers in sheets:
                    for row in table.rows(dialogue, export.study.codebook):
                        _write_row(sheet, next(numbers), row)
        yield from chunks(file)


def _write_row(sheet: Any, number: int, row: Iterable[Any]) -> None:
    for column, cell in enumerate(row):
        is_text = type(cell) is str
        is_long = is_text and len(cell) > LONGEST_CELL // 2 and len(cell.encode("utf-16")) > 2 * LONGEST_CELL
        if is_long or number == MOST_IN_SHEET:
            raise Refused(
                f"Excel holds {MOST_IN_SHEET:,} rows, and {LONGEST_CELL:,} characters in a cell. Export CSV or Parquet."
            )
        if cell is not None:
            # The general method takes "{=...}" for a formula, whatever it is told.
            (sheet.write_string if is_text else sheet.write)(number, column, cell)


class Parquet:
    """Takes rows one at a time, and writes them in groups."""

    def __init__(self, file: Any, columns: dict[str, type]) -> None:
        import pyarrow
        import pyarrow.parquet

        types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
        self.schema = pyarrow.schema([(name, types[kind]) for name, kind in columns.items()])
        self.writer = pyarrow.parquet.ParquetWriter(file, self.schema, compression="zstd")
        self.kinds = list(columns.values())
        self.rows: list[list[Any]] = []
        self.count = 0

    def add(self, row: list[Any]) -> None:
        """A column has one type, so a rating in a column of answers is written as text."""
        cells = zip(row, self.kinds, strict=True)
        self.rows.append([str(cell) if kind is str and cell is not None else cell for cell, kind in cells])
        self.count += 1
        if len(self.rows) == ROW_GROUP:
            self._flush()

    def _flush(self) -> None:
        import pyarrow

        if self.rows:
            self.writer.write_table(
                pyarrow.table(list(map(list, zip(*self.rows, strict=True))), schema=self.schema)
            )
        self.rows = []

    def close(self) -> None:
        self._flush()
        self.writer.close()


def as_parquet(export: Export) -> Iterator[bytes]:
    rows, sink = _rows(export, export.table), Sink()
    typed = {"turn": int, "candidate": int, "reference": bool, "clean": bool}
    header = next(rows)
    columns = (
        TABLES[export.table].columns
        if export.table in TABLES
        else {name: typed.get(name, str) for name in header}
    )
    writer = Parquet(sink, columns)
    for row in rows:
        writer.add(row)
        if not writer.rows:
            yield from sink.drain()
    writer.close()
    yield from sink.drain()

"""Tables as CSV, as a workbook and as Parquet."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from annotation.errors import Refused
from annotation.files.readers.tables import FORMULA
from reviews.exports import dialogues, table
from reviews.exports.dialogues import Export
from reviews.exports.long import TABLES
from reviews.exports.streams import Sink, chunks

AT_ONCE = 500
FORMULA_STARTS = set("'=+-@\t\r\n")
ROW_GROUP = 20_000
MOST_IN_SHEET, LONGEST_CELL = 1_048_576, 32_767


def _rows(export: Export, name: str) -> Iterator[list[Any]]:
    if name == "answers":
        yield from table.rows(export)
        return
    yield list(TABLES[name].columns)
    for dialogue in dialogues.of(export):
        yield from TABLES[name].rows(dialogue, export.study.codebook)


def as_text(cell: object) -> object:
    if type(cell) is str:
        return f"'{cell}" if cell[:1] in FORMULA_STARTS and FORMULA.match(cell) else cell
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
            for name in ("answers", "shares", "decisions", "suggestions"):
                sheet = book.add_worksheet(name)
                sheet.freeze_panes(1, 0)
                for number, row in enumerate(_rows(export, name)):
                    if number == MOST_IN_SHEET or any(
                        isinstance(c, str)
                        and len(c) > LONGEST_CELL // 2
                        and len(c.encode("utf-16")) > 2 * LONGEST_CELL
                        for c in row
                    ):
                        raise Refused(
                            f"Excel holds {MOST_IN_SHEET:,} rows, "
                            f"and {LONGEST_CELL:,} characters in a cell. Export CSV or Parquet."
                        )
                    for column, cell in enumerate(row):
                        # The general method takes "{=...}" for a formula, whatever it is told.
                        (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
        yield from chunks(file)


class Parquet:
    """Takes rows one at a time, and writes them in groups."""

    def __init__(self, file: Any, columns: dict[str, type]) -> None:
        import pyarrow
        import pyarrow.parquet

        types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
        self.schema = pyarrow.schema([(name, types[kind]) for name, kind in columns.items()])
        self.writer = pyarrow.parquet.ParquetWriter(file, self.schema, compression="zstd")
        self.rows: list[list[Any]] = []
        self.count = 0

    def add(self, row: list[Any]) -> None:
        self.rows.append(row)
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
        writer.add(
            [
                str(cell) if kind is str and cell is not None else cell
                for cell, kind in zip(row, columns.values(), strict=True)
            ]
        )
        if not writer.rows:
            yield from sink.drain()
    writer.close()
    yield from sink.drain()

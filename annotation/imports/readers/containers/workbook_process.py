"""A script for `capped`: reads a workbook, and writes each row that has anything as a pickled `FilledRow`.

It imports nothing of Congruence, so that it starts at once.
"""

import io
import os
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import IO

import python_calamine

# The sheet's name, the row's number from 1, and its values by the index of their column.
FilledRow = tuple[str, int, dict[int, object]]
# A cell of an .xlsx sheet that has content, from the start of its tag to the end of its address.
FILLED_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["'])([A-Z]{1,3})(\d+)(?=["'][^<>]*(?<!/)>)""")
CELL_WITHOUT_ADDRESS = re.compile(rb"<(?:\w+:)?c(?=[\s>])(?![^<>]*\sr=)")
CLOSE_GAPS = "--close-gaps"


def filled_rows(file: IO[bytes]) -> Iterator[FilledRow]:
    book = python_calamine.CalamineWorkbook.from_filelike(file)
    for name in book.sheet_names:
        yield from _sheet_rows(book, name)


def _sheet_rows(book: python_calamine.CalamineWorkbook, name: str) -> Iterator[FilledRow]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return
    for number, row in enumerate(sheet.iter_rows(), 1):
        if row.count("") < len(row):
            yield name, number, {index: cell for index, cell in enumerate(row, sheet.start[1]) if cell != ""}


def rows_with_gaps_closed(file: IO[bytes]) -> Iterator[FilledRow]:
    """The parser fills the whole rectangle around a sheet's cells, so one stray cell can cost gigabytes. This gives it
    a copy of an .xlsx file without the rows and columns that no sheet uses, and then puts the addresses back."""
    copy = io.BytesIO()
    with (
        zipfile.ZipFile(file) as archive,
        zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as closed,
    ):
        sheet_names = {name for name in archive.namelist() if "worksheets/" in name}
        used_columns = set()
        used_rows = set()
        for name in sheet_names:
            part = archive.read(name)
            if CELL_WITHOUT_ADDRESS.search(part):
                # Such a cell follows the one before it, so moving that one would misplace it.
                raise python_calamine.CalamineError("it would take too much memory to read; save it as CSV")
            for cell in FILLED_CELL.finditer(part):
                used_columns.add(cell[2])
                used_rows.add(int(cell[3]))
        columns = sorted(used_columns, key=_column_index)
        row_numbers = sorted(used_rows)
        new_columns = {letters: _column_letters(index) for index, letters in enumerate(columns)}
        new_rows = {number: b"%d" % new_number for new_number, number in enumerate(row_numbers, 1)}
        for name in archive.namelist():
            part = archive.read(name)
            if name in sheet_names:
                part = FILLED_CELL.sub(
                    lambda cell: cell[1] + new_columns[cell[2]] + new_rows[int(cell[3])], part
                )
            closed.writestr(name, part)
    copy.seek(0)
    column_indexes = list(map(_column_index, columns))
    for name, number, values in filled_rows(copy):
        yield name, row_numbers[number - 1], {column_indexes[index]: value for index, value in values.items()}


def _column_index(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _column_letters(index: int) -> bytes:
    earlier, last = divmod(index, 26)
    return (_column_letters(earlier - 1) if earlier else b"") + bytes([ord("A") + last])


def main() -> int:
    output = sys.stdout.buffer
    read = rows_with_gaps_closed if CLOSE_GAPS in sys.argv else filled_rows
    try:
        for row in read(sys.stdin.buffer):
            pickle.dump(row, output)
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        # The parser's own limit is far above ours, and means the same.
        if str(error).startswith("Cell limit exceeded"):
            return os.EX_OSERR
        output.seek(0)
        output.truncate()
        output.write(str(error).encode())
        return os.EX_DATAERR
    return 0


if __name__ == "__main__":
    sys.exit(main())

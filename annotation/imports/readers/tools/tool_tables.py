"""The rows of a table that another tool exported, as the objects that its JSON export would hold."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from annotation.imports.readers.containers.json_objects import DECODER, Objects
from annotation.imports.readers.containers.sheets import Row
from annotation.imports.records import MAX_TURN_LENGTH, Problem


def objects(rows: Iterator[Row]) -> Objects:
    """The header is the first row with several cells filled, since someone may have put a title above it."""
    header = next((row for _, row in rows if sum(bool(cell.strip()) for cell in row) > 1), [])
    names = [name.strip() for name in header]
    for number, row in rows:
        if any(map(str.strip, row[len(names) :])):
            yield Problem(f"row {number}", f"it has {len(row)} cells, and the header has {len(names)}")
        elif any(map(str.strip, row)) and row != header:
            cells = row + [""] * (len(names) - len(row))
            yield (
                f"row {number}",
                {name: _value(cell) for name, cell in zip(names, cells, strict=False) if name},
            )


def _value(cell: str) -> object:
    """Tools write a list or an object as JSON, and pandas writes it as Python."""
    if cell.startswith(('{"', "{'", "[{", "[\n", '["', "['", "[[", "[]")) or (
        cell[:1] == "[" and cell[1:2].isdigit()
    ):
        with suppress(ValueError, RecursionError):
            return DECODER.decode(cell)
        if len(cell) <= MAX_TURN_LENGTH:
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return ast.literal_eval(cell)
    return cell

"""Each format streams a study as bytes."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice

import orjson

from annotation.files.tables import FORMULA
from annotation.models import Study
from reviews.exports import dialogues, table

AT_ONCE = 500


def jsonl(study: Study) -> Iterator[bytes]:
    lines = (orjson.dumps(dialogue, option=orjson.OPT_APPEND_NEWLINE) for dialogue in dialogues.of(study))
    while chunk := b"".join(islice(lines, AT_ONCE)):
        yield chunk


def native_table(study: Study) -> Iterator[bytes]:
    # Without a byte order mark, Excel reads UTF-8 as something else.
    yield "\ufeff".encode()
    rows = ([as_text(cell) for cell in row] for row in table.rows(study))
    while batch := list(islice(rows, AT_ONCE)):
        csv.writer(text := io.StringIO()).writerows(batch)
        yield text.getvalue().encode()


def as_text(cell: object) -> object:
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


FORMATS: dict[str, Callable[[Study], Iterator[bytes]]] = {"jsonl": jsonl, "csv": native_table}

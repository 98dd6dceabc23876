"""Each format streams a study as bytes."""

from collections.abc import Callable, Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import NamedTuple

import orjson
from django.db import connection, transaction

from annotation.db import sql
from reviews.exports import archive, dialogues, pairs, sheets, streams, training
from reviews.exports.dialogues import Export
from reviews.exports.long_tables import TABLES


def _jsonl(export: Export) -> Iterator[bytes]:
    lines = (
        orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE)
        for each in dialogues.native_dialogues(export, parsed=False)
    )
    while chunk := b"".join(islice(lines, sheets.AT_ONCE)):
        yield chunk


class Format(NamedTuple):
    write: Callable[[Export], Iterator[bytes]]
    suffix: str
    about: str


FORMATS = {
    "jsonl": Format(
        _jsonl,
        ".jsonl",
        "JSON Lines: each dialogue with its answers, decisions and suggestions. It imports again.",
    ),
    "csv": Format(sheets.as_csv, ".csv", "CSV: one table."),
    "parquet": Format(sheets.as_parquet, ".parquet", "Parquet: one table."),
    "xlsx": Format(
        sheets.as_workbook, ".xlsx", "Excel: answers, vote shares, decisions and suggestions, a sheet each."
    ),
    "dataset": Format(
        training.as_dataset,
        "-dataset.zip",
        "A folder for Hugging Face datasets, with splits and a data card.",
    ),
    "pairs": Format(
        pairs.write, "-pairs.jsonl", "Chosen and rejected replies for TRL, without reference dialogues."
    ),
    "archive": Format(archive.write, "-archive.zip", "The whole study, to restore on another server."),
}
REFUSABLE = {"xlsx", "dataset", "pairs"}
TABLE_NAMES = ["answers", *TABLES]


def stream(export: Export, format: str, *, actor: str = "") -> Iterator[bytes]:
    chunks = _of_one_moment(export, format)
    if format in REFUSABLE:
        # These are written out first, so that a refusal comes before the download has begun.
        (file := TemporaryFile()).writelines(chunks)  # noqa: SIM115
        chunks = streams.chunks(file)
    detail = f"{format}, with {'names' if export.names else 'pseudonyms'}"
    export.study.events.create(actor=actor, action="export", detail=detail)
    return chunks


def _of_one_moment(export: Export, format: str) -> Iterator[bytes]:
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            sql.rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        export.study.refresh_from_db()
        yield from FORMATS[format].write(export)

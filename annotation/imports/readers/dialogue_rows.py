"""Makes a dialogue of each row of a table: a post and its replies, a transcript, a text, or only ratings."""

from collections.abc import Callable, Iterator
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers import transcripts
from annotation.imports.readers.columns import Columns
from annotation.imports.readers.context import Context
from annotation.imports.readers.sheets import Row
from annotation.imports.records import Entry, Problem, Reading, Record, key_of, yes_or_no
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.kinds.base import whole_number

NO_ANSWER = {"n/a", "na", "#n/a", "nan", "null", "-"}


def read(body: Callable[[], Iterator[Row]], columns: Columns, context: Context) -> Reading:
    subjects = {question.about for question in context.codebook.questions} if context.codebook else set()
    as_candidates = len(columns.replies) > 1 or ("candidate" in subjects and "turn" not in subjects)
    for number, row in body():
        record = Record(f"row {number}", columns.get(row, "id").strip(), [], meta=meta_of(row, columns))
        try:
            record.reference = yes_or_no(columns.get(row, "reference"), "reference")
            record.entries = list(entries_of(number, row, columns))
            if columns.shape == "ratings":
                _join(record, row, columns)
            else:
                _fill(record, row, columns, context, as_candidates=as_candidates)
        except Refused as refusal:
            yield Problem(record.place, str(refusal))
        else:
            yield record


def _join(record: Record, row: list[str], columns: Columns) -> None:
    if not record.key:
        raise Refused(f"the column {columns.header[columns.found['id']]} is empty")
    record.joins = True
    for entry in record.entries:
        entry.turn, entry.candidate = (
            whole_number(cell) if (cell := columns.get(row, name).strip()) else None
            for name in ("turn", "candidate")
        )


def _fill(record: Record, row: list[str], columns: Columns, context: Context, *, as_candidates: bool) -> None:
    if columns.shape == "transcripts":
        record.turns = transcripts.turns(columns.get(row, "transcript"))
    elif columns.shape == "texts":
        role = columns.get(row, "role").strip() or context.mapping.speaker
        record.turns = [{"role": role.lower(), "text": columns.get(row, "text")}]
    else:
        record.turns = [{"role": "seeker", "text": columns.get(row, "post")}]
        replies = [(columns.header[index], row[index]) for index in columns.replies if row[index].strip()]
        if as_candidates:
            record.candidates = [{"source": name, "after": 0, "text": text} for name, text in replies]
        else:
            record.turns += ({"role": "supporter", "text": text} for _, text in replies)
        for entry in record.entries:
            if context.codebook and not context.codebook.named(entry.question).role:
                entry.turn = len(record.turns) - 1
    # Several people's rows on one text differ in their other columns, and must still meet.
    if not record.key and ("annotator_column" in columns.found or not context.codebook):
        record.key = key_of(record.turns, record.candidates, {})


def meta_of(row: list[str], columns: Columns) -> dict[str, Any]:
    meta = {columns.header[index]: value for index in columns.meta if (value := row[index].strip())}
    if group := columns.get(row, "group").strip():
        meta["group"] = group
    return meta


def entries_of(number: int, row: list[str], columns: Columns) -> Iterator[Entry]:
    for question, index in columns.questions:
        if _is_answer(question, row[index]):
            yield Entry(
                place=f"row {number}, column {columns.header[index]}",
                annotator=columns.get(row, "annotator_column"),
                question=question.name,
                value=row[index],
                clean=yes_or_no(columns.get(row, "clean"), "clean") is not False,
                round=columns.get(row, "round").strip(),
            )


def _is_answer(question: Question, cell: str) -> bool:
    text = cell.strip().lower()
    return bool(text) and (
        text not in NO_ANSWER or folded(text) in question.by_name or kind_of(question).level is None
    )

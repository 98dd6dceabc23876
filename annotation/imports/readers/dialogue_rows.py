"""Makes a dialogue of each row of a table: a post and its replies, a transcript, a text, or only ratings."""

from collections.abc import Callable, Iterator

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers import transcripts
from annotation.imports.readers.columns import Columns
from annotation.imports.readers.context import Context
from annotation.imports.readers.sheets import Row
from annotation.imports.records import Entry, Problem, Record, Records, content_key, yes_or_no
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.kinds.base import whole_number

NO_ANSWER = {"n/a", "na", "#n/a", "nan", "null", "-"}


def read(body: Callable[[], Iterator[Row]], columns: Columns, context: Context) -> Records:
    subjects = {question.about for question in context.codebook.questions} if context.codebook else set()
    as_candidates = len(columns.replies) > 1 or ("candidate" in subjects and "turn" not in subjects)
    for number, row in body():
        record = Record(f"row {number}", columns.cell(row, "id").strip(), [], meta=meta_of(row, columns))
        try:
            record.reference = yes_or_no(columns.cell(row, "reference"), "reference")
            record.entries = list(entries_of(number, row, columns))
            if columns.shape == "ratings":
                _locate_entries(record, row, columns)
            else:
                _add_turns(record, row, columns, context, as_candidates=as_candidates)
        except Refused as refusal:
            yield Problem(record.place, str(refusal))
        else:
            yield record


def _locate_entries(record: Record, row: list[str], columns: Columns) -> None:
    """For a row that has only ratings, and names the dialogue, turn and candidate that they are about."""
    if not record.key:
        raise Refused(f"the column {columns.header[columns.by_field['id']]} is empty")
    record.entries_only = True
    for entry in record.entries:
        entry.turn = _number_or_none(columns.cell(row, "turn"))
        entry.candidate = _number_or_none(columns.cell(row, "candidate"))


def _number_or_none(cell: str) -> int | None:
    return whole_number(text) if (text := cell.strip()) else None


def _add_turns(
    record: Record, row: list[str], columns: Columns, context: Context, *, as_candidates: bool
) -> None:
    if columns.shape == "transcripts":
        record.turns = transcripts.turns(columns.cell(row, "transcript"))
    elif columns.shape == "texts":
        role = columns.cell(row, "role").strip() or context.mapping.speaker
        record.turns = [{"role": role.lower(), "text": columns.cell(row, "text")}]
    else:
        record.turns = [{"role": "seeker", "text": columns.cell(row, "post")}]
        replies = [(columns.header[index], row[index]) for index in columns.replies if row[index].strip()]
        if as_candidates:
            record.candidates = [{"source": name, "after": 0, "text": text} for name, text in replies]
        else:
            record.turns += ({"role": "supporter", "text": text} for _, text in replies)
        for entry in record.entries:
            if context.codebook and not context.codebook.named(entry.question).role:
                entry.turn = len(record.turns) - 1
    # Several people's rows on one text differ in their other columns, and must still get the same id.
    if not record.key and ("annotator_column" in columns.by_field or not context.codebook):
        record.key = content_key(record.turns, record.candidates, {})


def meta_of(row: list[str], columns: Columns) -> dict[str, str]:
    meta = {columns.header[index]: value for index in columns.meta if (value := row[index].strip())}
    if group := columns.cell(row, "group").strip():
        meta["group"] = group
    return meta


def entries_of(number: int, row: list[str], columns: Columns) -> Iterator[Entry]:
    for question, index in columns.questions:
        if _is_answer(question, row[index]):
            yield Entry(
                place=f"row {number}, column {columns.header[index]}",
                annotator=columns.cell(row, "annotator_column"),
                question=question.name,
                value=row[index],
                clean=yes_or_no(columns.cell(row, "clean"), "clean") is not False,
                round=columns.cell(row, "round").strip(),
            )


def _is_answer(question: Question, cell: str) -> bool:
    """A cell such as "n/a" is blank, unless it names an option or the question takes free text."""
    text = cell.strip().lower()
    return bool(text) and (
        text not in NO_ANSWER or folded(text) in question.by_name or kind_of(question).level is None
    )

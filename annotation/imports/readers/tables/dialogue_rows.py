"""Makes a record of each row of a table: a post and its replies, a transcript, a text, or only answers."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import orjson

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.columns import Columns
from annotation.imports.readers.containers.sheets import Row
from annotation.imports.readers.context import Context
from annotation.imports.readers.tables.answer_columns import NO_SEPARATOR, is_json_list
from annotation.imports.readers.tables.draft import NO_ANSWER
from annotation.imports.readers.transcripts import transcripts
from annotation.imports.records import Entry, Problem, Record, Records, content_key, yes_or_no
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.kinds.base import whole_number
from annotation.schema.scenes import letter

QUOTE_SEPARATOR = "|"


def read(body: Callable[[], Iterator[Row]], columns: Columns, context: Context) -> Records:
    subjects = {question.about for question in context.codebook.questions} if context.codebook else set()
    has_lists = context.format == "table of objects" and any(
        len(_listed_replies(row[index]) or ()) > 1 for _, row in body() for index in columns.replies
    )
    as_candidates = (
        len(columns.replies) > 1 or has_lists or ("candidate" in subjects and "turn" not in subjects)
    )
    for number, row in body():
        record = Record(f"row {number}", columns.cell(row, "id").strip(), [], meta=meta_of(row, columns))
        try:
            if "reference" in columns.by_part:
                record.reference = yes_or_no(columns.cell(row, "reference"), "reference")
            if columns.answers:
                record.entries = list(entries_of(number, row, columns))
            if columns.plan.row_is == "answers":
                _locate_entries(record, row, columns, context)
            else:
                _add_turns(record, row, columns, context, as_candidates=as_candidates)
        except NeedsChoice:
            raise
        except Refused as refusal:
            yield Problem(record.place, str(refusal))
        else:
            yield record


def _locate_entries(record: Record, row: list[str], columns: Columns, context: Context) -> None:
    """For a row that adds to a dialogue, and names the turn and candidate that its answers are about."""
    if not record.key:
        raise columns.refuse_empty("id")
    record.entries_only = True
    if columns.occasions:
        record.meta = _at_occasion(record.meta, row, columns)
    record.candidates = [
        {"source": source, "after": -1, "text": text} for source, text in _replies(row, columns, context)
    ]
    for entry in record.entries:
        entry.turn = _position(columns.cell(row, "turn"), columns.plan.turns_from)
        entry.candidate = _position(columns.cell(row, "candidate"), columns.plan.replies_from)


def _at_occasion(meta: dict[str, str], row: list[str], columns: Columns) -> dict[str, str]:
    """Names each field as in "phq9 (week 4)" or "phq9 (baseline)"."""
    occasions = []
    for index in columns.occasions:
        if not (cell := row[index].strip()):
            raise Refused(f"the column {columns.header[index]} is empty")
        occasions.append(f"{columns.header[index]} {cell}" if cell.isdecimal() else cell)
    return {f"{name} ({', '.join(occasions)})": value for name, value in meta.items()}


def _position(cell: str, first_number: str) -> int | None:
    return whole_number(text) - int(first_number or 0) if (text := cell.strip()) else None


def _add_turns(
    record: Record, row: list[str], columns: Columns, context: Context, *, as_candidates: bool
) -> None:
    if columns.plan.row_is == "transcript":
        record.turns = transcripts.turns(columns.cell(row, "transcript"), context)
    elif columns.plan.row_is == "text":
        role = columns.cell(row, "role").strip() or columns.plan.speaker
        record.turns = [{"role": role.lower(), "text": columns.cell(row, "text")}]
    else:
        if not (post := columns.cell(row, "post")).strip():
            raise columns.refuse_empty("post")
        record.turns = [{"role": "seeker", "text": post}]
        if as_candidates or context.format == "table of objects":
            replies = _replies(row, columns, context)
            if as_candidates:
                record.candidates = [{"source": source, "after": 0, "text": text} for source, text in replies]
            else:
                record.turns += ({"role": "supporter", "text": text} for _, text in replies)
        elif (reply := row[columns.replies[0]]).strip():
            record.turns.append({"role": "supporter", "text": reply})
        for entry in record.entries:
            if context.codebook and not context.codebook.named(entry.question).role:
                entry.turn = len(record.turns) - 1
        # The same words from two sources are two dialogues.
        if not record.key and "source" in columns.by_part:
            record.key = content_key(
                record.turns, record.candidates, {"source": columns.cell(row, "source").strip()}
            )


def _replies(row: list[str], columns: Columns, context: Context) -> list[tuple[str, str]]:
    """Returns each reply's source and text."""
    replies = []
    for index in columns.replies:
        source = (len(columns.replies) == 1 and columns.cell(row, "source").strip()) or columns.header[index]
        if index in columns.source_by_reply:
            source = row[columns.source_by_reply[index]].strip() or source
        texts = _listed_replies(row[index]) if context.format == "table of objects" else None
        if texts is None:
            replies.append((source, row[index]))
        else:
            replies += [(f"{source} {number}", text) for number, text in enumerate(texts, 1)]
    return [(source, text) for source, text in replies if text.strip()]


def _listed_replies(cell: str) -> list[str] | None:
    """The texts in a JSON list of replies, or None for any other cell. An object's text is its longest string."""
    if cell.startswith("["):
        with suppress(orjson.JSONDecodeError):
            return [
                max((text for text in reply.values() if isinstance(text, str)), key=_word_count, default="")
                if isinstance(reply, dict)
                else str(reply)
                for reply in orjson.loads(cell)
            ]
    return None


def _word_count(text: str) -> tuple[int, int]:
    return len(text.split()), len(text)


def meta_of(row: list[str], columns: Columns) -> dict[str, str]:
    return {name: value for name, index in columns.meta.items() if (value := row[index].strip())}


def entries_of(number: int, row: list[str], columns: Columns) -> Iterator[Entry]:
    for index, question, annotator in columns.answers:
        if _is_answer(question, row[index]):
            yield Entry(
                place=f"row {number}, column {columns.header[index]}",
                annotator=annotator or columns.cell(row, "annotator"),
                question=question.name,
                value=_value(question, row[index], row, columns) if question.kind else row[index],
                clean=yes_or_no(columns.cell(row, "clean"), "clean") is not False,
                round=columns.cell(row, "round").strip(),
            )


def _is_answer(question: Question, cell: str) -> bool:
    """A cell such as "n/a" is blank, unless it names an option or the question takes free text."""
    text = cell.strip().lower()
    return bool(text) and (
        text not in NO_ANSWER
        or (bool(question.kind) and (folded(text) in question.by_name or kind_of(question).level is None))
    )


def _value(question: Question, cell: str, row: list[str], columns: Columns) -> object:
    kind = kind_of(question)
    plan = columns.plan
    if kind.compares_candidates:
        return _preferred(cell, row, columns)
    if kind.marks_text and not is_json_list(cell):
        option = plan.span_option or question.offered[0].name
        return [
            {"quote": quote, "option": option} for quote in _split(cell, plan.separator or QUOTE_SEPARATOR)
        ]
    is_list = kind.many and kind.picks_options and folded(cell) not in question.by_name
    has_separator = plan.separator and plan.separator in cell and not cell.strip().startswith("[")
    if is_list and (has_separator or plan.separator == NO_SEPARATOR):
        return _split(cell, plan.separator)
    return cell


def _split(cell: str, separator: str) -> list[str]:
    parts = [cell] if separator == NO_SEPARATOR else cell.split(separator)
    return [part.strip() for part in parts if part.strip()]


def _preferred(cell: str, row: list[str], columns: Columns) -> object:
    """Returns the position of the candidate that a cell names by its number, its column or its letter."""
    names = [folded(columns.header[index]) for index in columns.replies]
    endings = [name.rpartition(" ")[2] for name in names]
    letters = [letter(position).lower() for position in range(len(names))]
    try:
        position = whole_number(cell) - int(columns.plan.replies_from or 0)
    except Refused:
        spellings = next(
            (spellings for spellings in (names, endings, letters) if folded(cell) in spellings), None
        )
        if spellings is None or spellings.count(folded(cell)) > 1:
            return cell
        position = spellings.index(folded(cell))
    if position < 0 or (len(names) > 1 and position >= len(names)):
        raise Refused(f"{quoted(cell)} is not the number of a reply")
    if len(names) < 2:
        return position
    # An empty reply is no candidate, so those after it move up.
    is_filled = [bool(row[index].strip()) for index in columns.replies]
    if not is_filled[position]:
        raise Refused(f"the preferred reply, {columns.header[columns.replies[position]]}, is empty")
    return sum(is_filled[:position])

"""Notices a column of numbers or times that puts a table's turns in another order than its rows do."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from annotation.core.errors import quoted
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.tables.draft import NO_ANSWER, Draft

NUMBER = re.compile(r"-?\d{1,20}([.,]\d+)?")
CLOCK_TIME = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):(\d\d(?:[.,]\d+)?)")
DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
# The date parser would also take "May" or "3rd".
TIME_OR_YEAR = re.compile(r"\d:\d\d|\d ?[ap]\.?m\b|\b\d{4}\b", re.IGNORECASE)
MAX_TIME_LENGTH = 50
# Any day will do for times that have no date.
SOME_DAY = datetime(2000, 1, 1)
# From here on, a number is a count of seconds since 1970.
MIN_TIMESTAMP = 1e9
DAY_FIRST = "day-first"
MONTH_FIRST = "month-first"


def sort_key(cell: str, dates: str = "") -> float | None:
    """Reads a number, a time such as 10:07, 0:10:07.5 or 2:05 pm, or a date. Returns None for anything else."""
    text = cell.strip()
    if NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    if match := CLOCK_TIME.fullmatch(text):
        return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
    moment = _moment(text, dates)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None


def _moment(text: str, dates: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    has_day_and_month = bool(DAY_AND_MONTH.search(text))
    if len(text) <= MAX_TIME_LENGTH and (has_day_and_month or TIME_OR_YEAR.search(text)):
        with suppress(ValueError, OverflowError):
            return parser.parse(
                text, default=SOME_DAY, dayfirst=has_day_and_month and dates == DAY_FIRST, ignoretz=True
            )
    return None


def check(draft: Draft) -> None:
    if draft.plan.row_is not in ("turn", "exchange"):
        return
    if (index := draft.column("order")) is not None:
        _propose_dates(draft, index)
    elif not any(map(draft.has, ("turn", "id and turn", "candidate"))):
        for index in draft.free_columns():
            if _could_order_turns(draft, index):
                _check_order(draft, index)


def _check_order(draft: Draft, index: int) -> None:
    """Rows that are in order by either reading of their dates are left as they are."""
    numbers = [_first_row_out_of_order(draft, index, dates) for dates in _possible_dates(draft, index)]
    if all(numbers):
        cells = (row[index].strip() for _, row in draft.body())
        part = "turn" if draft.plan.row_is == "turn" and all(map(_is_turn_number, cells)) else "order"
        raise NeedsChoice(
            f"By the column {quoted(draft.header[index])}, row {numbers[0]} comes before an earlier row of its "
            "dialogue. Does that column give the order of the turns?",
            "columns",
            {},
            draft.as_part(index, part, "yes, sort the turns by it"),
            draft.as_part(index, "metadata", "no, keep the order of the rows"),
        )


def _is_turn_number(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 10


def _possible_dates(draft: Draft, index: int) -> list[str]:
    """How the column's dates can be written. It is [""] if none has its day and month as numbers."""
    possible = [""]
    for cell in draft.cells(index):
        if match := DAY_AND_MONTH.search(cell):
            if draft.plan.dates:
                draft.context.used_options.add("dates")
                return [draft.plan.dates]
            if max(int(match[1]), int(match[3])) > 12:
                return [DAY_FIRST if int(match[1]) > 12 else MONTH_FIRST]
            possible = [DAY_FIRST, MONTH_FIRST]
    return possible


def _propose_dates(draft: Draft, index: int) -> None:
    possible = _possible_dates(draft, index)
    if len(possible) == 1:
        draft.plan.dates = possible[0] or draft.plan.dates
        return
    cells_by_dialogue = defaultdict(set)
    for _, owner, cell in _cells_with_owners(draft, index):
        cells_by_dialogue[owner].add(cell)
    for cells in cells_by_dialogue.values():
        day_first, month_first = (
            sorted((sort_key(cell, dates) or 0, cell) for cell in cells) for dates in possible
        )
        for (_, cell), (_, other_cell) in zip(day_first, month_first, strict=True):
            if cell != other_cell:
                raise NeedsChoice(
                    f"In the column {quoted(draft.header[index])}, is the day or the month first in {quoted(cell)}? "
                    "The order of the turns depends on it.",
                    "dates",
                    {DAY_FIRST: "the day", MONTH_FIRST: "the month"},
                )


def _could_order_turns(draft: Draft, index: int) -> bool:
    """Some turns may have no time. Two may share a time, but not a number."""
    rows = [row for row in draft.sample if row[index].strip().lower() not in {"", *NO_ANSWER}]
    cells = [row[index].strip() for row in rows]
    if len(rows) <= len(draft.sample) / 2 or any(sort_key(cell) is None for cell in cells):
        return False
    key_columns = [*draft.columns("id"), *draft.columns("annotator"), index]
    keys = {tuple(row[column].strip() for column in key_columns) for row in rows}
    has_numbers = any(NUMBER.fullmatch(cell) and (sort_key(cell) or 0) < MIN_TIMESTAMP for cell in cells)
    return len(keys) == len(cells) or not has_numbers


def _cells_with_owners(draft: Draft, index: int) -> Iterator[tuple[int, tuple[str, str], str]]:
    """Yields each row's number, its dialogue and annotator, and its cell."""
    id_column = draft.column("id")
    annotator_column = draft.column("annotator")
    for number, row in draft.body():
        # With no id, a table of turns is one dialogue, and each exchange is its own.
        no_id = "" if draft.plan.row_is == "turn" or draft.plan.repeats == "join" else str(number)
        dialogue_id = no_id if id_column is None else row[id_column].strip()
        annotator = "" if annotator_column is None else row[annotator_column].strip()
        yield number, (dialogue_id, annotator), row[index]


def _first_row_out_of_order(draft: Draft, index: int, dates: str) -> int | None:
    latest_by_owner: dict[tuple[str, str], float] = {}
    previous_id = ""
    for number, owner, cell in _cells_with_owners(draft, index):
        if owner[0] != previous_id and draft.plan.repeats != "join":
            latest_by_owner.clear()
        previous_id = owner[0]
        if (position := sort_key(cell, dates)) is not None:
            if position < latest_by_owner.get(owner, position):
                return number
            latest_by_owner[owner] = position
    return None

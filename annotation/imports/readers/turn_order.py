"""Notices a column of numbers or times that puts a table's turns in another order than its rows do."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from annotation.core.errors import quoted
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.draft import Draft

NUMBER = re.compile(r"-?\d{1,20}(\.\d+)?")
CLOCK_TIME = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):(\d\d(?:\.\d+)?)")


def sort_key(cell: str) -> float | None:
    """Reads a number, a time such as 10:07 or 0:10:07.5, or an ISO 8601 date. Returns None for anything else."""
    text = cell.strip()
    if NUMBER.fullmatch(text):
        return float(text)
    if match := CLOCK_TIME.fullmatch(text):
        return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3])
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def check(draft: Draft) -> None:
    if draft.plan.row_is != "turn" or any(map(draft.has, ("turn", "id and turn", "order", "candidate"))):
        return
    for index in draft.free_columns():
        if _could_order_turns(draft, index) and (number := _first_row_out_of_order(draft, index)):
            part = "turn" if all(map(str.isdecimal, draft.cells(index))) else "order"
            raise NeedsChoice(
                f"By the column {quoted(draft.header[index])}, row {number} comes before an earlier row of its "
                "dialogue. Does that column give the order of the turns?",
                "columns",
                {},
                draft.as_part(index, part, "yes, sort the turns by it"),
                draft.as_part(index, "metadata", "no, keep the order of the rows"),
            )


def _could_order_turns(draft: Draft, index: int) -> bool:
    """Two turns may share a time, but not a number."""
    cells = [row[index].strip() for row in draft.sample]
    if any(sort_key(cell) is None for cell in cells):
        return False
    key_columns = [*draft.columns("id"), *draft.columns("annotator"), index]
    keys = {tuple(row[column].strip() for column in key_columns) for row in draft.sample}
    return len(keys) == len(cells) or not any(map(NUMBER.fullmatch, cells))


def _first_row_out_of_order(draft: Draft, index: int) -> int | None:
    id_column = draft.column("id")
    annotator_column = draft.column("annotator")
    latest_by_owner: dict[tuple[str, str], float] = {}
    previous_id = ""
    for number, row in draft.body():
        dialogue_id = "" if id_column is None else row[id_column].strip()
        if dialogue_id != previous_id and draft.plan.repeats != "join":
            latest_by_owner.clear()
        previous_id = dialogue_id
        owner = (dialogue_id, "" if annotator_column is None else row[annotator_column].strip())
        if (position := sort_key(row[index])) is not None:
            if position < latest_by_owner.get(owner, position):
                return number
            latest_by_owner[owner] = position
    return None

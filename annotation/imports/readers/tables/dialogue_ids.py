"""Proposes which rows of a table belong to one dialogue."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import fmean

from annotation.core.errors import quoted
from annotation.core.text import folded
from annotation.imports.choices import Alternative, NeedsChoice
from annotation.imports.readers import likely_ids
from annotation.imports.readers.columns import ID_JOINER, ROLE_BY_PART
from annotation.imports.readers.containers.sheets import Row
from annotation.imports.readers.tables import column_names, column_values
from annotation.imports.readers.tables.draft import SAMPLE_ROWS, Draft
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import SIDES

ID_AND_TURN = re.compile(r"(.*[^\W_])[\W_]+[^\W\d_]*(\d{1,6})")
SESSION = re.compile(r"(session|visit|appointment|meeting|call|week|day)( (id|no|nr|num|number))?")
WRITER = re.compile(r"(author|sender|from|who|by|user|writer|poster|name)( ?(id|name))?")
SEPARATE_TEXTS = Alternative(option="row_is", value="text", meaning="each row is a text that stands alone")
FILLED_DOWN = SummaryNote(
    "table has each id on a dialogue's first row only, and the rows below it were taken for that dialogue's",
    "tables have each id on a dialogue's first row only, and the rows below it were taken for that dialogue's",
)


def turns_or_texts(draft: Draft) -> str:
    """For a table that has a speaker and a text."""
    # Beside those, a column called "dialogue" or "conversation" holds an id.
    draft.propose(draft.column("transcript"), "id")
    role = draft.column("role")
    assert role is not None
    has_speakers = len(set(map(folded, draft.sampled(role)))) > 1
    id_column = draft.column("id")
    if id_column is None:
        unnamed = (*draft.columns("turn"), *draft.free_columns())
        draft.propose(
            next((index for index in unnamed if holds_ids_and_turns(draft, index)), None), "id and turn"
        )
    if draft.has("id and turn") or draft.is_stated("id"):
        return "turn"
    if id_column is None:
        if len(indexes := _dialogue_columns(draft)) == 1 and _is_plainly_id(draft, indexes[0]):
            draft.propose(indexes[0], "id")
            return "turn"
        if has_speakers and not draft.is_stated("text") and not indexes:
            return "turn"
        question = "No column is named as the dialogue's id. Which rows belong together?"
    else:
        is_row_number = (
            draft.names[id_column] == "id"
            and has_speakers
            and column_values.are_distinct(draft.cells(id_column))
            and not _is_on_first_rows_only(draft, id_column)
        )
        if not is_row_number or holds_ids_and_turns(draft, id_column):
            return "turn"
        question = (
            f"Each row has an id of its own in {quoted(draft.header[id_column])}. Which rows belong together?"
        )
    one_dialogue = "the whole file is one dialogue"
    raise NeedsChoice(
        question,
        "id",
        _possible_ids(draft),
        Alternative(option="row_is", value="turn", meaning=one_dialogue)
        if id_column is None
        else draft.as_part(id_column, "metadata", f"{one_dialogue}, and this numbers its rows"),
        SEPARATE_TEXTS,
    )


def complete(draft: Draft) -> None:
    """For a table whose dialogues take several rows each."""
    draft.propose(draft.column("transcript"), "id")
    if draft.plan.row_is == "exchange" and not draft.has("id"):
        _check_exchanges_stand_alone(draft)
    if (index := draft.column("id")) is None:
        return
    parts = column_names.columns_of_joined_id(draft.header[:index], draft.context.mapping).get(
        draft.header[index]
    )
    if merged := [part for part in parts or [index] if _is_on_first_rows_only(draft, part)]:
        _fill_down(draft, merged, parts)
    elif draft.plan.row_is == "turn" and not draft.has("turn") and holds_ids_and_turns(draft, index):
        draft.propose(index, "id and turn")
        return
    _check_sessions(draft, index)


def propose_likely_id(draft: Draft) -> None:
    """For a table whose rows are whole dialogues, and may have ids under a name such as `post_id` or `case`."""
    named = [index for index in draft.free_columns() if likely_ids.ID_NAME.fullmatch(draft.names[index])]
    if draft.has("id") or len(named) != 1 or len(draft.sampled(named[0])) < len(draft.sample):
        return
    if column_values.are_distinct(draft.cells(named[0])) and _can_be_ids(draft, named[0]):
        draft.propose(named[0], "id")


def _is_plainly_id(draft: Draft, index: int) -> bool:
    name = draft.names[index]
    return (
        name.endswith("id") and bool(likely_ids.DIALOGUE_NAME.fullmatch(name)) and _can_be_ids(draft, index)
    )


def _can_be_ids(draft: Draft, index: int) -> bool:
    words_by_id: dict[str, str] = {}
    for _, row in filled_down(enumerate(draft.sample), index):
        words_by_id[row[index]] = " ".join([words_by_id.get(row[index], ""), *row])
    if len(draft.sample) == SAMPLE_ROWS and len(words_by_id) > 1:
        # The last dialogue may go on below.
        words_by_id.popitem()
    return likely_ids.can_be_ids(draft.header[index], words_by_id, draft.context)


def thread_column(draft: Draft) -> int | None:
    """A free column whose runs make dialogues of the first rows: it is named so, or a writer comes back in a run."""
    writers = [index for index in draft.free_columns() if WRITER.fullmatch(draft.names[index])]
    is_conversation = any(draft.names[index] in SIDES for index in draft.columns("post"))
    for index in draft.free_columns():
        cells = column_values.carried_on(row[index] for row in draft.sample)
        cells_and_rows = zip(cells, draft.sample, strict=True)
        runs = [[row for _, row in run] for _, run in groupby(cells_and_rows, key=itemgetter(0))]
        if not (1 < len(runs) <= 0.7 * len(draft.sample)) or not draft.sample[0][index]:
            continue
        name = draft.names[index]
        if (
            likely_ids.DIALOGUE_NAME.fullmatch(name)
            or (is_conversation and name.endswith("id"))
            or any(
                fmean(map(_takes_turns, ([row[writer] for row in run] for run in runs))) >= 0.5
                for writer in writers
            )
        ):
            return index
    return None


def _takes_turns(writers: list[str]) -> bool:
    return any(
        first == third != second
        for first, second, third in zip(writers, writers[1:], writers[2:], strict=False)
    )


def _check_exchanges_stand_alone(draft: Draft) -> None:
    """A row of many turns is likelier to be a whole dialogue than a row of two is."""
    if draft.plan.repeats:
        return
    turn_columns = [index for part in ROLE_BY_PART for index in draft.columns(part)]
    indexes = _dialogue_columns(draft) if len(turn_columns) <= 2 or thread_column(draft) is not None else []
    if indexes:
        raise NeedsChoice(
            "No column is named as the dialogue's id. Which rows belong together?",
            "id",
            _possible_ids(draft),
            draft.as_part(indexes[0], "metadata", "this column does not join rows"),
        )
    turn_counts = [sum(bool(row[index].strip()) for index in turn_columns) for row in draft.sample]
    if 2 * turn_counts.count(1) > len(turn_counts) > 1:
        raise NeedsChoice(
            "Most rows hold one turn, and no column is named as the dialogue's id. Is the file one dialogue?",
            "repeats",
            {"join": "yes, each row goes on from the one above", "separate": "no, each row is a dialogue"},
        )


def _is_on_first_rows_only(draft: Draft, index: int) -> bool:
    """As merged cells are read. Where rows repeat their id, an empty one is a slip."""
    is_filled = [bool(row[index].strip()) for row in draft.sample]
    if all(is_filled) or not is_filled[0]:
        return False
    ids = (row[index].strip() for _, row in draft.body())
    return not any(previous and previous == current for previous, current in pairwise(ids))


def filled_down(rows: Iterable[Row], index: int) -> Iterator[Row]:
    cell = ""
    for number, row in rows:
        cell = row[index].strip() or cell
        yield number, [*row[:index], cell, *row[index + 1 :]]


def with_joined_id(rows: Iterable[Row], indexes: list[int]) -> Iterator[Row]:
    """Adds a cell such as P1+2, which is empty if any of its parts is."""
    for number, row in rows:
        parts = [row[index].strip() for index in indexes]
        yield number, [*row, ID_JOINER.join(parts) if all(parts) else ""]


def _fill_down(draft: Draft, indexes: list[int], id_parts: list[int] | None) -> None:
    """An id that is made of several columns is the last, and is joined again once they are filled."""
    body = draft.body

    def filled_rows() -> Iterator[Row]:
        rows = body()
        for index in indexes:
            rows = filled_down(rows, index)
        return with_joined_id(((number, row[:-1]) for number, row in rows), id_parts) if id_parts else rows

    draft.body = filled_rows
    del draft.sample
    draft.context.notes[FILLED_DOWN] += 1


def _check_sessions(draft: Draft, id_column: int) -> None:
    """A column that is only called `id` may name a person, who has several sessions."""
    if id_column in draft.stated or draft.names[id_column] != "id":
        return
    for index in draft.free_columns():
        if SESSION.fullmatch(draft.names[index]) and _changes_within(draft, index, id_column):
            raise NeedsChoice(
                f"The column {quoted(draft.header[index])} changes among rows that have one id. "
                "Which rows belong together?",
                "id",
                {
                    _joined_name(draft, id_column, index): "those that share both values",
                    draft.header[id_column]: "all that share the id",
                },
            )


def _changes_within(draft: Draft, index: int, id_column: int) -> bool:
    first_cells: dict[str, str] = {}
    return any(
        (cell := row[index].strip()) and first_cells.setdefault(row[id_column], cell) != cell
        for _, row in filled_down(draft.body(), id_column)
    )


def _joined_name(draft: Draft, first: int, second: int) -> str:
    return draft.header[first] + ID_JOINER + draft.header[second]


def _possible_ids(draft: Draft) -> dict[str, str]:
    indexes = _dialogue_columns(draft)
    meaning_by_name = {draft.header[index]: "those that share this column's value" for index in indexes}
    for first, second in pairwise(indexes):
        if _changes_within(draft, second, first) and _changes_within(draft, first, second):
            meaning_by_name[_joined_name(draft, first, second)] = "those that share both values"
    return meaning_by_name


def holds_ids_and_turns(draft: Draft, index: int) -> bool:
    """Whether every row has an id such as 8_2, which a run of neighbours continues."""
    ids = [key for key, _ in groupby(draft.sampled(index))]
    matches = [match for key in ids if (match := ID_AND_TURN.fullmatch(key))]
    if len(ids) < 2 or len(matches) < len(ids):
        return False
    # In post_1, post_2 the first part names no dialogue, and in P1_S2 the second may be a session.
    stems = {match[1] for match in matches}
    if len(stems) == 1 and not any(map(str.isdigit, matches[0][1])):
        return False
    text = draft.column("text")
    if text is None or len({(row[index], row[text]) for row in draft.sample}) > len(set(ids)):
        return False
    steps = [(a[1] == b[1] and int(b[2]) == int(a[2]) + 1) for a, b in pairwise(matches)]
    return fmean(steps) >= 0.5 and all(map(ID_AND_TURN.fullmatch, draft.cells(index)))


def _dialogue_columns(draft: Draft) -> list[int]:
    """The free columns that could be a dialogue's id: their values come in runs, or they are named as ids."""
    likely = []
    for index in draft.free_columns():
        cells = draft.sampled(index)
        runs = [key for key, _ in groupby(cells)]
        repeats = len(set(cells)) if draft.names[index].endswith(" id") or draft.has("turn") else len(runs)
        is_always_filled = len(cells) == len(draft.sample)
        is_filled_down = not is_always_filled and _is_on_first_rows_only(draft, index)
        if ((is_always_filled and 0 < repeats <= 0.7 * len(cells)) or is_filled_down) and any(
            cell != cells[0] for cell in draft.cells(index)
        ):
            likely.append(index)
    return likely

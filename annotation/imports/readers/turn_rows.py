"""Makes dialogues of a table that has a row for each turn, or for each turn and annotator."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers.columns import Columns
from annotation.imports.readers.context import Context
from annotation.imports.readers.dialogue_rows import entries_of, meta_of
from annotation.imports.readers.sheets import Row
from annotation.imports.records import Problem, Record, Records, yes_or_no
from annotation.schema.kinds.base import whole_number
from annotation.schema.scenes import Candidate, Turn

# Stands for the candidate's number in a row that is the turn itself, so that turns sort before candidates.
NO_CANDIDATE = -1


def read(body: Callable[[], Iterator[Row]], columns: Columns, context: Context) -> Records:
    """A first pass finds the dialogues whose rows lie scattered. Only those have to be kept in memory."""
    import numpy as np

    id_column = columns.by_field["id"]

    def runs() -> Iterator[tuple[str, Iterator[Row]]]:
        """Returns each run of consecutive rows that have one id."""
        return groupby(body(), key=lambda row: row[1][id_column].strip())

    hashes, counts = np.unique(array("q", (hash(key) for key, _ in runs())), return_counts=True)
    runs_left = dict(zip(hashes[counts > 1].tolist(), counts[counts > 1].tolist(), strict=True))
    unfinished: dict[str, list[Row]] = {}
    for key, rows in runs():
        if not key:
            for number, _ in rows:
                yield Problem(f"row {number}", f"the column {columns.header[id_column]} is empty")
            continue
        unfinished.setdefault(key, []).extend(rows)
        if runs_left.get(hash(key), 1) > 1:
            runs_left[hash(key)] -= 1
        else:
            yield _dialogue(key, unfinished.pop(key), columns)
    yield from (_dialogue(key, rows, columns) for key, rows in unfinished.items())


def _dialogue(key: str, rows: list[Row], columns: Columns) -> Record | Problem:
    record = Record(f"row {rows[0][0]}", key, [])
    # A position is a candidate's number and a turn's, as the table gives them.
    rows_by_position: dict[tuple[int, int], list[Row]] = defaultdict(list)
    turns_by_annotator: Counter[str] = Counter()
    # The row in hand, which a refusal will name.
    number = 0
    try:
        for number, row in rows:
            position = _position(row, columns, turns_by_annotator)
            same_rows = rows_by_position[position]
            if same_rows:
                first_number, first_row = same_rows[0]
                if _wording(row, columns, position[0]) != _wording(first_row, columns, position[0]):
                    raise Refused(f"it is the same turn as row {first_number}, with another role or text")
            same_rows.append((number, row))
            if (reference := yes_or_no(columns.cell(row, "reference"), "reference")) is not None:
                record.reference = reference

        meta_by_row = {number: meta_of(row, columns) for number, row in rows}
        record.meta = _shared_meta(list(meta_by_row.values()))
        index_by_turn = {}
        for position in sorted(rows_by_position):
            candidate, turn = position
            same_rows = rows_by_position[position]
            number, row = same_rows[0]
            speaker, text = _wording(row, columns, candidate)
            part: Turn | Candidate
            if candidate <= NO_CANDIDATE:
                candidate_index = None
                index_by_turn[turn] = len(record.turns)
                record.turns.append({"role": speaker, "text": text})
                part = record.turns[-1]
            elif turn in index_by_turn:
                candidate_index = len(record.candidates)
                record.candidates.append({"source": speaker, "text": text, "after": index_by_turn[turn]})
                part = record.candidates[-1]
            else:
                raise Refused("the candidate comes after a turn that the dialogue does not have")
            if meta := _turn_meta(same_rows, meta_by_row, record.meta, columns):
                part["meta"] = meta
            for number, row in same_rows:
                for entry in entries_of(number, row, columns):
                    entry.turn = index_by_turn[turn]
                    entry.candidate = candidate_index
                    record.entries.append(entry)
    except Refused as refusal:
        return Problem(f"row {number}", str(refusal))
    return record


def _position(row: list[str], columns: Columns, turns_by_annotator: Counter[str]) -> tuple[int, int]:
    """Without a turn column, each annotator's rows give the turns in order."""
    annotator = folded(columns.cell(row, "annotator_column"))
    candidate = columns.cell(row, "candidate").strip()
    if not candidate:
        turns_by_annotator[annotator] += 1
    try:
        is_numbered = "turn" in columns.by_field
        turn = whole_number(columns.cell(row, "turn")) if is_numbered else turns_by_annotator[annotator]
        return (whole_number(candidate) if candidate else NO_CANDIDATE), turn
    except Refused as refusal:
        raise Refused(f"turns and candidates are numbered, and {refusal}") from None


def _wording(row: list[str], columns: Columns, candidate: int) -> tuple[str, str]:
    """Returns a turn's role or a candidate's source, and the text."""
    if candidate > NO_CANDIDATE:
        return columns.cell(row, "source"), columns.cell(row, "text")
    if not (role := columns.cell(row, "role").strip().lower()):
        raise Refused(f"the column {columns.header[columns.by_field['role']]} is empty")
    return role, columns.cell(row, "text")


def _shared_meta(metas: list[dict[str, str]]) -> dict[str, str]:
    """Returns the first row's values that no other row contradicts."""
    return {
        name: value
        for name, value in metas[0].items()
        if all(meta.get(name, value) == value for meta in metas)
    }


def _turn_meta(
    rows: list[Row], meta_by_row: dict[int, dict[str, str]], dialogue_meta: dict[str, str], columns: Columns
) -> dict[str, Any]:
    """Returns the metadata of one turn's rows that the whole dialogue does not share. A value that differs between
    those rows is given by annotator."""
    shared = _shared_meta([meta_by_row[number] for number, _ in rows])
    turn_meta: dict[str, Any] = {}
    for number, row in rows:
        for name, value in meta_by_row[number].items():
            if name in dialogue_meta:
                continue
            if name in shared:
                turn_meta[name] = value
            else:
                turn_meta.setdefault(name, {})[columns.cell(row, "annotator_column").strip()] = value
    return turn_meta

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
from annotation.imports.records import Problem, Reading, Record, yes_or_no
from annotation.schema.kinds.base import whole_number
from annotation.schema.scenes import Turn


def read(body: Callable[[], Iterator[Row]], columns: Columns, context: Context) -> Reading:
    """A first pass finds the dialogues whose rows lie scattered. Only those have to be kept in memory."""
    import numpy as np

    index = columns.found["id"]

    def runs() -> Iterator[tuple[str, Iterator[Row]]]:
        return groupby(body(), key=lambda row: row[1][index].strip())

    hashes, counts = np.unique(array("q", (hash(key) for key, _ in runs())), return_counts=True)
    left = dict(zip(hashes[counts > 1].tolist(), counts[counts > 1].tolist(), strict=True))
    waiting: dict[str, list[Row]] = {}
    for key, rows in runs():
        if not key:
            yield from (
                Problem(f"row {number}", f"the column {columns.header[index]} is empty") for number, _ in rows
            )
            continue
        waiting.setdefault(key, []).extend(rows)
        if left.get(hash(key), 1) > 1:
            left[hash(key)] -= 1
        else:
            yield _dialogue(key, waiting.pop(key), columns)
    yield from (_dialogue(key, rows, columns) for key, rows in waiting.items())


def _dialogue(key: str, rows: list[Row], columns: Columns) -> Record | Problem:
    record = Record(f"row {rows[0][0]}", key, [])
    # By (turn, candidate) as the table numbers them, with -1 for the turn itself.
    parts: dict[tuple[int, int], list[Row]] = defaultdict(list)
    seen: Counter[str] = Counter()
    number = 0
    try:
        for number, row in rows:
            parts[place := _position(row, columns, seen)].append((number, row))
            if len(parts[place]) > 1 and _part(row, columns, place[1]) != _part(
                parts[place][0][1], columns, place[1]
            ):
                raise Refused(f"it is the same turn as row {parts[place][0][0]}, with another role or text")
            if (reference := yes_or_no(columns.get(row, "reference"), "reference")) is not None:
                record.reference = reference

        metas = {number: meta_of(row, columns) for number, row in rows}
        record.meta = _shared(list(metas.values()))
        placed = {}
        for place in sorted(parts, key=lambda place: (place[1], place[0])):
            turn, candidate = place
            number, row = parts[place][0]
            part = _part(row, columns, candidate)
            if candidate < 0:
                placed[turn] = len(record.turns)
            elif turn in placed:
                part["after"] = placed[turn]
            else:
                raise Refused("the candidate comes after a turn that the dialogue does not have")
            if meta := _own_meta(parts[place], metas, record.meta, columns):
                part["meta"] = meta
            for number, row in parts[place]:
                for entry in entries_of(number, row, columns):
                    entry.turn, entry.candidate = (
                        placed[turn],
                        None if candidate < 0 else len(record.candidates),
                    )
                    record.entries.append(entry)
            (record.turns if candidate < 0 else record.candidates).append(part)
    except Refused as refusal:
        return Problem(f"row {number}", str(refusal))
    return record


def _position(row: list[str], columns: Columns, seen: Counter[str]) -> tuple[int, int]:
    """Without a turn column, each annotator's rows give the turns in order."""
    annotator, candidate = folded(columns.get(row, "annotator_column")), columns.get(row, "candidate").strip()
    seen[annotator] += not candidate
    try:
        turn = whole_number(columns.get(row, "turn")) if "turn" in columns.found else seen[annotator]
        return turn, whole_number(candidate) if candidate else -1
    except Refused as refusal:
        raise Refused(f"turns and candidates are numbered, and {refusal}") from None


def _part(row: list[str], columns: Columns, candidate: int) -> Turn:
    if candidate >= 0:
        return {"source": columns.get(row, "source"), "text": columns.get(row, "text")}
    if not (role := columns.get(row, "role").strip().lower()):
        raise Refused(f"the column {columns.header[columns.found['role']]} is empty")
    return {"role": role, "text": columns.get(row, "text")}


def _shared(metas: list[dict[str, Any]]) -> dict[str, Any]:
    """The first row's values that no other row contradicts."""
    return {
        name: value for name, value in metas[0].items() if all(m.get(name, value) == value for m in metas)
    }


def _own_meta(
    rows: list[Row], metas: dict[int, dict[str, Any]], above: dict[str, Any], columns: Columns
) -> Turn:
    """What differs within the dialogue belongs to the turn, and by annotator where it differs between them."""
    shared = _shared([metas[number] for number, _ in rows])
    own: Turn = {}
    for number, row in rows:
        for name, value in metas[number].items():
            if name in shared and name not in above:
                own[name] = value
            elif name not in above:
                own.setdefault(name, {})[columns.get(row, "annotator_column").strip()] = value
    return own

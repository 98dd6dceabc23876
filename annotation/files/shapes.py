"""Makes dialogues of a table's rows: a row for each turn, or a row for each post and its replies."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from annotation.codebooks.spec import Codebook, Question
from annotation.errors import Refused
from annotation.files.columns import Columns
from annotation.files.records import Entry, Problem, Reading, Record, key_of, yes_or_no
from annotation.kinds.base import whole_number
from annotation.scenes import Turn
from annotation.text import folded

Row = tuple[int, list[str]]
NO_ANSWER = {"n/a", "na", "#n/a", "nan", "null", "-"}


def pairs(rows: Iterator[Row], columns: Columns, codebook: Codebook) -> Reading:
    subjects = {question.about for question in codebook.questions}
    as_candidates = len(columns.replies) > 1 or ("candidate" in subjects and "turn" not in subjects)
    for number, row in rows:
        turns = [{"role": "seeker", "text": columns.get(row, "post")}]
        replies = [(columns.header[index], row[index]) for index in columns.replies if row[index].strip()]
        record = Record(f"row {number}", columns.get(row, "id").strip(), turns, meta=_meta(row, columns))
        if as_candidates:
            record.candidates = [{"source": name, "after": 0, "text": text} for name, text in replies]
        else:
            turns.extend({"role": "supporter", "text": text} for _, text in replies)
        if not record.key and "annotator_column" in columns.found:
            record.key = key_of(record.turns, record.candidates, {})
        try:
            record.reference = yes_or_no(columns.get(row, "reference"), "reference")
            record.entries = list(_entries(number, row, columns))
        except Refused as refusal:
            yield Problem(record.place, str(refusal))
            continue
        for entry in record.entries:
            if not codebook.named(entry.question).role:
                entry.turn = len(turns) - 1
        yield record


def turns(rows: Iterator[Row], columns: Columns, codebook: Codebook) -> Reading:
    dialogues: dict[str, list[Row]] = defaultdict(list)
    for number, row in rows:
        if key := columns.get(row, "id").strip():
            dialogues[key].append((number, row))
        else:
            yield Problem(f"row {number}", f"the column {columns.header[columns.found['id']]} is empty")
    for key, own in dialogues.items():
        yield _dialogue(key, own, columns)


def _dialogue(key: str, rows: list[Row], columns: Columns) -> Record | Problem:
    record = Record(f"row {rows[0][0]}", key, [])
    # By (turn, candidate) as the table numbers them, with -1 for the turn itself.
    parts: dict[tuple[int, int], list[Row]] = defaultdict(list)
    seen: Counter[str] = Counter()
    number = 0
    try:
        for number, row in rows:
            parts[place := _position(row, columns, seen)].append((number, row))
            if _part(row, columns, place[1]) != _part(parts[place][0][1], columns, place[1]):
                raise Refused(f"it is the same turn as row {parts[place][0][0]}, with another role or text")
            if (reference := yes_or_no(columns.get(row, "reference"), "reference")) is not None:
                record.reference = reference

        metas = {number: _meta(row, columns) for number, row in rows}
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
                for entry in _entries(number, row, columns):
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


def _meta(row: list[str], columns: Columns) -> dict[str, Any]:
    meta = {columns.header[index]: value for index in columns.meta if (value := row[index].strip())}
    if group := columns.get(row, "group").strip():
        meta["group"] = group
    return meta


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


def _entries(number: int, row: list[str], columns: Columns) -> Iterator[Entry]:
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
        text not in NO_ANSWER or folded(text) in question.by_name or question.kind == "text"
    )


READERS: dict[str | None, Callable[[Iterator[Row], Columns, Codebook], Reading]] = {
    "pairs": pairs,
    "turns": turns,
}

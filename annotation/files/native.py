"""The native file: JSON Lines, a dialogue on each line."""

import json
from collections.abc import Iterable
from typing import Any

from annotation.errors import Refused, quoted
from annotation.files.records import Entry, Problem, Reading, Record, yes_or_no
from annotation.kinds.base import whole_number
from annotation.scenes import Turn

DECODER = json.JSONDecoder(
    # A long number is an id, and would lose digits in a browser or a spreadsheet.
    parse_int=lambda digits: int(digits) if len(digits) < 16 else digits,
    parse_constant=lambda _: None,
)


def read(lines: Iterable[str]) -> Reading:
    for number, line in enumerate(lines, 1):
        if line.strip():
            place = f"line {number}"
            try:
                yield record(place, DECODER.decode(line))
            except json.JSONDecodeError as error:
                yield Problem(place, f"not valid JSON ({error.msg}, at character {error.pos + 1})")
            except RecursionError:
                yield Problem(place, "the JSON is nested too deeply")
            except Refused as refusal:
                yield Problem(place, str(refusal))


def record(place: str, raw: object) -> Record:
    fields = _fields(raw, "a dialogue", {"id", "turns", "candidates", "meta", "reference", "answers"})
    if "turns" not in fields:
        raise Refused("a dialogue needs `turns`, a list of objects with a role and a text")
    key, meta = fields.pop("id", None), fields.pop("meta", None) or {}
    if not isinstance(meta, dict):
        raise Refused("`meta` must be an object")
    if isinstance(key, list | dict):
        raise Refused("`id` must be text or a number")
    turns = [_turn(each) for each in _list(fields, "turns")]
    return Record(
        place=place,
        key="" if key is None else str(key).strip(),
        turns=turns,
        candidates=[_candidate(each, len(turns) - 1) for each in _list(fields, "candidates")],
        reference=yes_or_no(fields.pop("reference", None), "`reference`"),
        entries=[_entry(place, each) for each in _list(fields, "answers")],
        meta=fields | meta,
    )


def _fields(raw: object, what: str, known: set[str]) -> dict[str, Any]:
    if not isinstance(raw, dict):
        raise Refused(f"{what} must be a JSON object, not {quoted(raw)}")
    if raw.keys() <= known:
        return raw
    return {tidy if (tidy := name.strip().lower()) in known else name: value for name, value in raw.items()}


def _list(fields: dict[str, Any], name: str) -> list[Any]:
    value = fields.pop(name, None) or []
    if not isinstance(value, list):
        raise Refused(f"`{name}` must be a list")
    return value


def _with_rest(part: Turn, fields: dict[str, Any], what: str) -> Turn:
    if not isinstance(text := fields.pop("text", None), str):
        raise Refused(f"{what} needs a `text`")
    meta = fields.pop("meta", None) or {}
    meta = fields | (meta if isinstance(meta, dict) else {"meta": meta})
    return part | {"text": text} | ({"meta": meta} if meta else {})


def _turn(raw: object) -> Turn:
    fields = _fields(raw, "a turn", {"role", "text", "meta"})
    if not isinstance(role := fields.pop("role", None), str) or not role.strip():
        raise Refused("a turn needs a `role`")
    return _with_rest({"role": role.strip().lower()}, fields, "a turn")


def _candidate(raw: object, last: int) -> Turn:
    fields = _fields(
        {"text": raw} if isinstance(raw, str) else raw, "a candidate", {"source", "text", "after", "meta"}
    )
    after = _index(fields.pop("after", None))
    part = {"source": str(fields.pop("source", None) or ""), "after": last if after is None else after}
    return _with_rest(part, fields, "a candidate")


def _index(raw: object) -> int | None:
    return None if raw is None else whole_number(raw)


def _entry(place: str, raw: object) -> Entry:
    fields = _fields(raw, "an answer", {"annotator", "question", "value", "turn", "candidate", "clean"})
    if "question" not in fields or "value" not in fields:
        raise Refused("an answer needs a `question` and a `value`")
    seconds, annotator = fields.get("seconds"), fields.get("annotator")
    return Entry(
        place=place,
        annotator="" if annotator is None else str(annotator),
        question=str(fields["question"]),
        value=fields["value"],
        turn=_index(fields.get("turn")),
        candidate=_index(fields.get("candidate")),
        clean=yes_or_no(fields.get("clean"), "`clean`") is not False,
        clean_value=fields.get("clean_value"),
        round=str(fields.get("round") or ""),
        seconds=seconds if type(seconds) in (int, float) else None,
        answered_at=fields.get("answered_at"),
    )

"""The native file: JSON Lines, a dialogue on each line."""

from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import id_of
from annotation.imports.records import Entry, Record, yes_or_no
from annotation.schema.kinds.base import whole_number
from annotation.schema.scenes import SIDES, Turn

# Each list of entries, with the key that says whose they are.
PARTS = {
    "answers": "annotator",
    "kept_aside": "annotator",
    "checks": "annotator",
    "decisions": "by",
    "suggestions": "rater",
}
MORE = {"score", "rule", "ambiguous", "votes", "confidence", "probabilities", "reason"}
OF_ENTRY = {"annotator", "question", "value", "turn", "candidate", "clean", "round", "seconds", "answered_at"}
USUAL_ROLES = tuple(SIDES)
SHOWN, MEASURED = "candidates_by_round", "measured"
KNOWN = {"id", "turns", "candidates", "meta", "reference", "split", SHOWN, *PARTS}


def record(context: Context, place: str, raw: object) -> Record:
    fields = _fields(raw, "a dialogue", KNOWN)
    key, meta = id_of(fields.pop("id", None)), fields.pop("meta", None) or {}
    joins = "turns" not in fields
    if joins and not (key and fields.keys() & PARTS.keys()):
        raise Refused("a dialogue needs `turns`, a list of objects with a role and a text")
    if not isinstance(meta, dict):
        raise Refused("`meta` must be an object")
    # An export works the split out from `reference`, and measures are run again. Anyone else's are metadata.
    if "reference" in fields:
        fields.pop("split", None)
        fields.pop(MEASURED, None)
    turns = [_turn(each) for each in _list(fields, "turns")]
    return Record(
        place=place,
        key=key,
        turns=turns,
        candidates=[_candidate(each, len(turns) - 1) for each in _list(fields, "candidates")],
        reference=yes_or_no(fields.pop("reference", None), "`reference`"),
        entries=[
            _entry(place, part, each) for part in PARTS if part in fields for each in _list(fields, part)
        ],
        shown=_shown(fields.pop(SHOWN, None)),
        meta=fields | meta,
        joins=joins,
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
    # Nearly every turn is already as it is stored.
    if (
        type(raw) is dict
        and len(raw) == 2
        and type(raw.get("text")) is str
        and raw.get("role") in USUAL_ROLES
    ):
        return raw
    fields = _fields(raw, "a turn", {"role", "text", "meta"})
    if not isinstance(speaker := fields.pop("role", None), str) or not speaker.strip():
        raise Refused("a turn needs a `role`")
    return _with_rest({"role": speaker.strip().lower()}, fields, "a turn")


def _candidate(raw: object, last: int) -> Turn:
    fields = _fields(
        {"text": raw} if isinstance(raw, str) else raw, "a candidate", {"source", "text", "after", "meta"}
    )
    after = _index(fields.pop("after", None))
    part = {"source": str(fields.pop("source", None) or ""), "after": last if after is None else after}
    return _with_rest(part, fields, "a candidate")


def _shown(raw: object) -> dict[str, list[int]] | None:
    if raw is None:
        return None
    if not isinstance(raw, dict) or not all(isinstance(own, list) for own in raw.values()):
        raise Refused(f"`{SHOWN}` must give a list of candidates' numbers for each round")
    return {name.lower(): sorted(set(map(whole_number, own))) for name, own in raw.items()}


def _index(raw: object) -> int | None:
    return None if raw is None else whole_number(raw)


def _entry(place: str, part: str, raw: object) -> Entry:
    fields = _fields(raw, "an answer", OF_ENTRY)
    if "question" not in fields or "value" not in fields:
        raise Refused("an answer needs a `question` and a `value`")
    seconds, annotator = fields.get("seconds"), fields.get(PARTS[part])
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
        part=part,
        more=None if part == "answers" else {name: fields[name] for name in fields.keys() & MORE},
    )

"""The objects of a JSON file: one on each line, a list of them, or a single one."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.imports import sources
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.containers.json_arrays import ArrayReader
from annotation.imports.records import Problem, Record, Records
from annotation.imports.sources import Source
from annotation.schema.scenes import Turn

SUFFIXES = (".json", ".jsonl", ".ndjson")
MAX_DOCUMENT_LENGTH = 512 * 1024**2
ALWAYS_ALLOWED_VALUES = 500_000
# How much of a file is looked at to tell how it is laid out.
TOP_LENGTH = 1024**2
LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
DECODER = json.JSONDecoder(
    # A long number is an id, and would lose digits in a browser or a spreadsheet.
    parse_int=lambda digits: int(digits) if len(digits) < 16 else digits,
    parse_constant=lambda _: None,
)
# An object of the user's file, after its place there, such as "line 3".
PlacedObject = tuple[str, dict[str, Any]]
Objects = Iterator[PlacedObject | Problem]


def read(source: Source, encoding: str) -> Objects:
    with source.text(encoding) as file:
        top = file.read(TOP_LENGTH)
        # Each value takes far more memory than text. Only a compressed file can have more of them than it has bytes.
        max_values = max(ALWAYS_ALLOWED_VALUES, source.received_bytes)
        try:
            if top.lstrip().startswith("["):
                array = ArrayReader(
                    source.name, top, file, max_length=sources.MAX_LINE_LENGTH, max_values=max_values
                )
                for number, element in enumerate(array.elements(DECODER), 1):
                    yield _require_object(f"object {number}", element)
                return
            top += file.readline(sources.MAX_LINE_LENGTH)
            if _is_json_lines(top):
                lines = sources.checked_lines(chain(_lines_of(top), sources.raw_lines(file)), max_values)
                for number, line in enumerate(lines, 1):
                    if not line.isspace():
                        yield _decode_line(f"line {number}", line)
            else:
                yield from _read_document(source.name, top + file.read(MAX_DOCUMENT_LENGTH + 1), max_values)
        except RecursionError:
            raise Refused(f"{source.name} is nested too deeply.") from None


def _read_document(name: str, text: str, max_values: int) -> Objects:
    if len(text) > MAX_DOCUMENT_LENGTH or text.count(",") > max_values:
        raise Refused(
            f"{name} is too large for one JSON object, which may be {MAX_DOCUMENT_LENGTH // 1024**2} MB and have "
            f"{max_values:,} values at most. Save it as a list of objects, or with an object on each line."
        )
    if not text or text.isspace():
        return
    try:
        document = DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise Refused(
            f"{name} is not valid JSON ({error.msg}, line {error.lineno}, column {error.colno})."
        ) from None
    yield _require_object("object 1", document)


def _is_json_lines(top: str) -> bool:
    """Judges by the start of a file. Its second line counts too, in case the first is broken."""
    opening = [line.strip() for line in islice(_lines_of(top), 50) if line.strip()]
    first, second, *_ = [*opening, "", ""]
    # A document that is spread over lines opens its object on one and closes it on another.
    return first.startswith("{") and (
        first.endswith("}") or (second.startswith("{") and second.endswith("}") and not first.endswith("["))
    )


def _lines_of(text: str) -> Iterator[str]:
    """Unlike a `StringIO`, this does not copy the text at four bytes a character."""
    return (match[0] for match in LINE.finditer(text))


def _decode_line(place: str, line: str) -> PlacedObject | Problem:
    try:
        return _require_object(place, DECODER.decode(line))
    except json.JSONDecodeError as error:
        return Problem(place, f"not valid JSON ({error.msg}, at character {error.pos + 1})")
    except RecursionError:
        return Problem(place, "the JSON is nested too deeply")


def _require_object(place: str, value: object) -> PlacedObject | Problem:
    return (
        (place, value)
        if isinstance(value, dict)
        else Problem(place, f"a JSON object is needed, not {quoted(value)}")
    )


def to_records(
    objects: Objects, convert: Callable[[str, dict[str, Any]], Record | None], format_name: str
) -> Records:
    """Converts each object. Readers of other tools' files take their shape on trust, so an error in `convert` means
    that the object is malformed, and becomes a `Problem`."""
    for parsed in objects:
        if isinstance(parsed, Problem):
            yield parsed
            continue
        place, fields = parsed
        try:
            if record := convert(place, fields):
                yield record
        except NeedsChoice:
            raise
        except Refused as refusal:
            yield Problem(place, str(refusal))
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else "a value has the wrong type"
            yield Problem(place, f"it is not laid out as in {format_name}: {cause}")


def make_turn(role: object, text: object, **meta: object) -> Turn:
    if not isinstance(role, str) or not (role := role.strip(" :").lower()) or not isinstance(text, str):
        raise Refused("a turn needs a speaker and a text")
    turn: Turn = {"role": role, "text": text}
    if meta := {name: value for name, value in meta.items() if value not in (None, "", [], {})}:
        turn["meta"] = meta
    return turn


def flatten(fields: dict[str, object], prefix: str = "") -> dict[str, object]:
    """Turns nested objects into metadata that can be filtered by: {"a": {"b": 1}} becomes {"a.b": 1}."""
    flat: dict[str, object] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        elif value not in (None, "", []):
            flat[prefix + name] = value
    return flat


def id_of(raw: object) -> str:
    if isinstance(raw, list | dict):
        raise Refused("`id` must be text or a number")
    return "" if raw is None else str(raw).strip()

"""The objects of a JSON file: one on each line, a list of them, or a single one."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.imports import sources
from annotation.imports.records import Problem, Reading, Record
from annotation.imports.sources import Source

LARGEST_DOCUMENT = 512 * 1024**2
DECODER = json.JSONDecoder(
    # A long number is an id, and would lose digits in a browser or a spreadsheet.
    parse_int=lambda digits: int(digits) if len(digits) < 16 else digits,
    parse_constant=lambda _: None,
)
Objects = Iterator[tuple[str, dict[str, Any]] | Problem]


def read(source: Source, encoding: str) -> Objects:
    with source.text(encoding) as file:
        top = file.read(1024**2) + file.readline(sources.LONGEST_LINE)
        opening = [line.strip() for line in islice(_lines_of(top), 50) if line.strip()]
        first, *rest = opening + [""] * 2
        # A document that is spread over lines opens its object on one and closes it on another.
        if first.startswith("{") and (
            first.endswith("}") or (rest[0].startswith("{") and rest[0].endswith("}") and first[-1] != "[")
        ):
            numbered = enumerate(chain(_lines_of(top), sources.lines(file)), 1)
            yield from (_decoded(f"line {number}", line) for number, line in numbered if line.strip())
            return
        text = top + file.read(LARGEST_DOCUMENT)
        if file.read(1):
            raise Refused(
                f"JSON may be {LARGEST_DOCUMENT // 1024**2} MB at most, unless it has an object on each line."
            )
    try:
        document = DECODER.decode(text) if text.strip() else []
    except json.JSONDecodeError as error:
        raise Refused(
            f"{source.name} is not valid JSON ({error.msg}, line {error.lineno}, column {error.colno})."
        ) from None
    except RecursionError:
        raise Refused(f"{source.name} is nested too deeply.") from None
    for number, each in enumerate(document if isinstance(document, list) else [document], 1):
        yield _object(f"object {number}", each)


def _lines_of(text: str) -> Iterator[str]:
    return iter(io.StringIO(text, newline=""))


def _decoded(place: str, line: str) -> tuple[str, dict[str, Any]] | Problem:
    try:
        return _object(place, DECODER.decode(line))
    except json.JSONDecodeError as error:
        return Problem(place, f"not valid JSON ({error.msg}, at character {error.pos + 1})")
    except RecursionError:
        return Problem(place, "the JSON is nested too deeply")


def _object(place: str, value: object) -> tuple[str, dict[str, Any]] | Problem:
    return (
        (place, value)
        if isinstance(value, dict)
        else Problem(place, f"a JSON object is needed, not {quoted(value)}")
    )


def converted(
    objects: Iterable[Any], convert: Callable[[str, dict[str, Any]], Record | None], what: str
) -> Reading:
    """Readers of other tools' files take their shape on trust, and whatever breaks it is reported here."""
    for each in objects:
        try:
            if record := each if isinstance(each, Problem) else convert(*each):
                yield record
        except Refused as refusal:
            yield Problem(each[0], str(refusal))
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else "a value has the wrong type"
            yield Problem(each[0], f"it is not laid out as in {what}: {cause}")


def turn(role: object, text: object, **meta: object) -> dict[str, Any]:
    if not isinstance(role, str) or not (role := role.strip(" :").lower()) or not isinstance(text, str):
        raise Refused("a turn needs a speaker and a text")
    meta = {name: value for name, value in meta.items() if value not in (None, "", [], {})}
    return {"role": role, "text": text} | ({"meta": meta} if meta else {})


def flat(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects as metadata that can be filtered by: {"a": {"b": 1}} gives {"a.b": 1}."""
    found: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            found |= flat(value, f"{prefix}{name}.")
        elif value not in (None, "", []):
            found[prefix + name] = value
    return found


def id_of(raw: object) -> str:
    if isinstance(raw, list | dict):
        raise Refused("`id` must be text or a number")
    return "" if raw is None else str(raw).strip()

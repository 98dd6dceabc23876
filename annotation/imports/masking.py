"""Takes contact details out of a dialogue before it is stored. Spans keep to their words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.json_objects import DECODER
from annotation.imports.records import Record

PATTERNS = {
    "emails": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "links": r"\b(?:(?i:https?://|www\.)|(?<![.-])[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,3}\.(?:com|org|net|gg|me|ly|io|uk)/)[^\s<>()\[\]]*[^\s<>()\[\].,;:!?'\"]",
    "names": r"(?<![\w/@])(?:/?u/[\w-]{3,}|@[A-Za-z_]\w+(?:\.\w+)*)",
    "phones": r"(?<![\w$£€.,/-])(?:\+|\()?\d(?:[\d ().-]{5,20})\d(?![\w/])",
}
MARKS = {"emails": "[email]", "links": "[link]", "names": "[user]", "phones": "[phone]"}
# Dates, runs of years, and amounts with thousands marked off.
NO_PHONE = re.compile(
    r"(?:(?:19|20)\d\d[ "
    r".-]*){2,}|(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b.*|\d\d?[.-]\d\d?[.-](?:19|20)\d\d\b.*|\d+\.\d+|\d{1,2}(?:[. ]000)+"
)
# Every pattern needs one of these, and most texts have none. Looking for them first is many times quicker.
HINT = re.compile(r"[@/]|[wW]{3}\.|\d[\d ().-]{5}")
# A message quotes a cell with escapes for its line breaks, and may cut it short in the middle of a contact detail.
ESCAPE = re.compile(r"(\\(?:[nrt]|x\w\w|u\w{4}))")
CUT_SHORT = re.compile(r"""[+(\d][\d ().-]{0,60}\.\.\.|[^\s'"]{1,60}\.\.\.""")


class Masker:
    def __init__(self, kinds: Sequence[str], notes: Counter[str]) -> None:
        self.pattern = re.compile(
            "|".join(f"(?P<{kind}>{PATTERNS[kind]})" for kind in PATTERNS if kind in kinds)
        )
        self.notes = notes

    def mask(self, record: Record) -> None:
        edits: dict[int, list[tuple[int, int, int]]] = {}
        for number, part in enumerate((*record.turns, *record.candidates)):
            part["text"] = self._text(part["text"], edits.setdefault(number, []))
            if "meta" in part:
                part["meta"] = self._anything(part["meta"])
        record.meta = {
            name: value if name == "group" else self._anything(value) for name, value in record.meta.items()
        }
        for entry in record.entries if any(edits.values()) else []:
            entry.value, entry.clean_value = (
                _moved(value, edits) for value in (entry.value, entry.clean_value)
            )

    def text(self, text: str) -> str:
        return self._text(text, [])

    def message(self, message: str) -> str:
        """For words about a file, which may quote any of its cells."""
        return "".join(map(self.text, ESCAPE.split(CUT_SHORT.sub("...", message))))

    def _anything(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._anything(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self._anything, value))
        # In metadata, bare digits are an id or a time.
        return self.text(value) if isinstance(value, str) and not value.isdigit() else value

    def _text(self, text: str, edits: list[tuple[int, int, int]]) -> str:
        def replace(match: re.Match[str]) -> str:
            kind, found = match.lastgroup or "", match[0]
            digits = sum(map(str.isdigit, found))
            if kind == "phones" and (
                not (9 if found.isdigit() else 7) <= digits <= 15 or NO_PHONE.fullmatch(found)
            ):
                return found
            self.notes[f"{MARKS[kind]} masks were put in"] += 1
            edits.append((*match.span(), len(MARKS[kind])))
            return MARKS[kind]

        return self.pattern.sub(replace, text) if HINT.search(text) else text


def masked_message(message: str, kinds: Sequence[str]) -> str:
    return Masker(kinds, Counter()).message(message) if kinds else message


@contextmanager
def masked_refusals(kinds: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Refused(masked_message(str(refusal), kinds)) from None


def _moved(value: Any, edits: dict[int, list[tuple[int, int, int]]]) -> Any:
    """A span that cuts into a mask takes in all of it. Anything that is no sound list of spans is left for the
    check."""

    def place(turn: int, at: int, *, is_end: bool) -> int:
        shift = 0
        for start, end, length in edits.get(turn, []):
            if start < at < end:
                return start + shift + length * is_end
            shift += (length - (end - start)) * (end <= at)
        return at + shift

    try:
        spans = DECODER.decode(value) if isinstance(value, str) and value.lstrip().startswith("[") else value
        return [
            s | {name: place(s["turn"], s[name], is_end=name == "end") for name in ("start", "end")}
            for s in spans
        ] or value
    except (TypeError, KeyError, ValueError):
        return value

"""Takes contact details out of a dialogue before it is stored. Spans are moved to stay on their words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from annotation.core.errors import Refused
from annotation.imports.readers.json_objects import DECODER
from annotation.imports.records import Record
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import Candidate, Turn

PATTERNS = {
    "emails": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "links": r"\b(?:(?i:https?://|www\.)|(?<![.-])[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,3}\.(?:com|org|net|gg|me|ly|io|uk)/)[^\s<>()\[\]]*[^\s<>()\[\].,;:!?'\"]",
    "names": r"(?<![\w/@])(?:/?u/[\w-]{3,}|@[A-Za-z_]\w+(?:\.\w+)*)",
    "phones": r"(?<![\w$£€.,/-])(?:\+|\()?\d(?:[\d ().-]{5,20})\d(?![\w/])",
}
MARKS = {"emails": "[email]", "links": "[link]", "names": "[user]", "phones": "[phone]"}
NOTES = {
    kind: SummaryNote(f"{mark} mask was put in", f"{mark} masks were put in") for kind, mark in MARKS.items()
}
# Dates, runs of years, and amounts with thousands marked off.
NOT_A_PHONE = re.compile(
    r"(?:(?:19|20)\d\d[ "
    r".-]*){2,}|(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b.*|\d\d?[.-]\d\d?[.-](?:19|20)\d\d\b.*|\d+\.\d+|\d{1,2}(?:[. ]000)+"
)
# Every pattern needs one of these, and most texts have none. Looking for them first is many times quicker.
HINT = re.compile(r"[@/]|[wW]{3}\.|\d[\d ().-]{5}")
# A message quotes a cell with escapes for its line breaks, and may cut it short in the middle of a contact detail.
ESCAPE = re.compile(r"(\\(?:[nrt]|x\w\w|u\w{4}))")
CUT_SHORT = re.compile(r"""[+(\d][\d ().-]{0,60}\.\.\.|[^\s'"]{1,60}\.\.\.""")
# The start and end of a masked stretch in the original text, and the length of the mark that replaced it.
Edit = tuple[int, int, int]


class Masker:
    def __init__(self, kinds: Sequence[str], notes: Counter[SummaryNote]) -> None:
        self.pattern = re.compile(
            "|".join(f"(?P<{kind}>{PATTERNS[kind]})" for kind in PATTERNS if kind in kinds)
        )
        self.notes = notes

    def mask(self, record: Record) -> None:
        edits_by_turn: dict[int, list[Edit]] = {}
        parts: tuple[Turn | Candidate, ...] = (*record.turns, *record.candidates)
        for index, part in enumerate(parts):
            part["text"] = self._substitute(part["text"], edits_by_turn.setdefault(index, []))
            if "meta" in part:
                part["meta"] = self._mask_json(part["meta"])
        record.meta = {
            name: value if name == "group" else self._mask_json(value) for name, value in record.meta.items()
        }
        if any(edits_by_turn.values()):
            for entry in record.entries:
                entry.value = _move_spans(entry.value, edits_by_turn)
                entry.clean_value = _move_spans(entry.clean_value, edits_by_turn)

    def mask_text(self, text: str) -> str:
        return self._substitute(text, [])

    def mask_message(self, message: str) -> str:
        """Masks a message about a file, which may quote any of its cells."""
        return "".join(map(self.mask_text, ESCAPE.split(CUT_SHORT.sub("...", message))))

    def _mask_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._mask_json(nested) for name, nested in value.items()}
        if isinstance(value, list):
            return list(map(self._mask_json, value))
        # In metadata, bare digits are an id or a time.
        return self.mask_text(value) if isinstance(value, str) and not value.isdigit() else value

    def _substitute(self, text: str, edits: list[Edit]) -> str:
        """Returns the masked text, and appends what it changed to `edits`."""

        def replace(match: re.Match[str]) -> str:
            kind = match.lastgroup or ""
            if kind == "phones" and not _is_phone_number(match[0]):
                return match[0]
            self.notes[NOTES[kind]] += 1
            edits.append((*match.span(), len(MARKS[kind])))
            return MARKS[kind]

        return self.pattern.sub(replace, text) if HINT.search(text) else text


def _is_phone_number(text: str) -> bool:
    min_digits = 9 if text.isdigit() else 7
    return min_digits <= sum(map(str.isdigit, text)) <= 15 and not NOT_A_PHONE.fullmatch(text)


def masked_message(message: str, kinds: Sequence[str]) -> str:
    return Masker(kinds, Counter()).mask_message(message) if kinds else message


@contextmanager
def masked_refusals(kinds: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Refused(masked_message(str(refusal), kinds)) from None


def _move_spans(value: Any, edits_by_turn: dict[int, list[Edit]]) -> Any:
    """A span that cuts into a mask grows to cover all of it. A value that is not a well-formed list of spans is
    returned as it is, to be checked against its question later."""

    def new_offset(turn: int, offset: int, *, is_end: bool) -> int:
        shift = 0
        for start, end, length in edits_by_turn.get(turn, []):
            if start < offset < end:
                return start + shift + (length if is_end else 0)
            if end <= offset:
                shift += length - (end - start)
        return offset + shift

    try:
        spans = DECODER.decode(value) if isinstance(value, str) and value.lstrip().startswith("[") else value
        return [
            span
            | {edge: new_offset(span["turn"], span[edge], is_end=edge == "end") for edge in ("start", "end")}
            for span in spans
        ] or value
    except (TypeError, KeyError, ValueError):
        return value

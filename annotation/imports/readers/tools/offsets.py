"""Turns a tool's offsets into code points. A browser counts UTF-16 units, and a Windows line break as one."""

import re

from annotation.imports.records import FileSpan


def from_utf16(text: str, units: int) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore"))


def _with_carriage_returns(text: str, offset: int) -> int:
    for line_break in re.finditer("\r\n", text):
        if line_break.start() >= offset:
            break
        offset += 1
    return offset


def _words(text: str) -> list[str]:
    # Label Studio quotes a line break as a backslash and an n.
    return text.replace("\\n", "\n").split()


def fitted(text: str, start: int, end: int, quote: str) -> tuple[int, int] | None:
    """Returns the offsets under the first way of counting that lands on the quoted words."""
    as_shown = text.replace("\r\n", "\n")
    starts, ends = (
        [
            offset,
            from_utf16(text, offset),
            _with_carriage_returns(text, offset),
            _with_carriage_returns(text, from_utf16(as_shown, offset)),
        ]
        for offset in (start, end)
    )
    stretches = list(zip(starts, ends, strict=True))
    exact = [(first, last) for first, last in stretches if text[first:last] == quote]
    loose = [(first, last) for first, last in stretches if _words(text[first:last]) == _words(quote)]
    return next(iter(exact + loose), None)


def span(text: str, turn: int, start: int, end: int, option: str, quote: str | None) -> FileSpan:
    """A quote that no way of counting lands on is passed on, for the import to look for or refuse."""
    if not quote:
        return FileSpan(turn=turn, start=start, end=end, option=option)
    if stretch := fitted(text, start, end, quote):
        start, end = stretch
        quote = text[start:end]
    return FileSpan(turn=turn, start=start, end=end, option=option, quote=quote)

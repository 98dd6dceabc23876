"""Reads a JSON array one element at a time, so that its size does not matter.

Python's own parser decodes each element. A value then reads exactly as it does in JSON Lines, NaN and long ids
included, and an error has its line and column.
"""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from annotation.core.errors import Refused

CHUNK_LENGTH = 1024**2
WHITESPACE = re.compile(r"[ \t\r\n]*")
# Longer than any token but a string or a number, so an error this far from the end is not due to a chunk's cut.
MARGIN = 16


class ArrayReader:
    def __init__(self, name: str, start: str, file: TextIO, *, max_length: int, max_values: int) -> None:
        """`start` is what has been read of the file already. The limits are on each element."""
        self.name = name
        self.file = file
        self.max_length = max_length
        self.max_values = max_values
        self.text = start
        self.position = 0
        # Where `text` begins in the file, counted from 0.
        self.line = 0
        self.column = 0

    def elements(self, decoder: json.JSONDecoder) -> Iterator[object]:
        self._take("[", "Expecting '['")
        if self._peek() == "]":
            self.position += 1
        else:
            yield self._element(decoder)
            while self._take(",]", "Expecting ',' delimiter") == ",":
                yield self._element(decoder)
        if self._peek():
            raise self._invalid("Extra data", self.position)

    def _peek(self) -> str:
        """Moves past white space, and returns the next character, or nothing at the end of the file."""
        while True:
            self.position = WHITESPACE.match(self.text, self.position).end()  # type: ignore[union-attr]
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def _take(self, expected: str, message: str) -> str:
        character = self._peek()
        if not character or character not in expected:
            raise self._invalid(message, self.position)
        self.position += 1
        return character

    def _element(self, decoder: json.JSONDecoder) -> object:
        self._peek()
        while True:
            try:
                element, end = decoder.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                may_be_cut = error.pos > len(self.text) - MARGIN or error.msg.startswith(
                    "Unterminated string"
                )
                if not (may_be_cut and self._read_more()):
                    raise self._invalid(error.msg, error.pos) from None
            else:
                # A number at the end of a chunk may go on in the next.
                if end <= len(self.text) - MARGIN or not self._read_more():
                    self.position = end
                    return element

    def _read_more(self) -> bool:
        """Drops what has been decoded, and doubles the rest. At the end of the file, it changes nothing."""
        pending_length = len(self.text) - self.position
        if pending_length >= self.max_length:
            raise self._too_large(f"be {self.max_length // 1024**2} MB")
        if self.text.count(",", self.position) > self.max_values:
            raise self._too_large(f"have {self.max_values:,} values")
        chunk = self.file.read(min(max(CHUNK_LENGTH, pending_length), self.max_length - pending_length))
        if not chunk:
            return False
        self.line, self.column = self._place(self.position)
        self.text = self.text[self.position :] + chunk
        self.position = 0
        return True

    def _place(self, position: int) -> tuple[int, int]:
        if line_count := self.text.count("\n", 0, position):
            return self.line + line_count, position - self.text.rindex("\n", 0, position) - 1
        return self.line, self.column + position

    def _invalid(self, message: str, position: int) -> Refused:
        line, column = self._place(position)
        return Refused(f"{self.name} is not valid JSON ({message}, line {line + 1}, column {column + 1}).")

    def _too_large(self, limit: str) -> Refused:
        line, column = self._place(self.position)
        return Refused(
            f"{self.name}, line {line + 1}, column {column + 1}: an object in a list may {limit} at most."
        )

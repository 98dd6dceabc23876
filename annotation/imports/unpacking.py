"""How far a compressed file may unpack, and the stream that holds it to that."""

import io
from typing import IO, Any

from annotation.core.errors import Refused

MAX_UNPACKED_BYTES = 50 * 1024**3
# Dialogues pack to about a fifth. Nothing real comes near this, and a bomb passes it within its first moments.
MAX_RATIO = 200
# Any file may unpack to this much, whatever its ratio.
ALWAYS_ALLOWED_BYTES = 100 * 1024**2
# A row or a cell takes time and memory even when it is empty, so each counts as at least this many bytes.
ROW_BYTES = 64
CELL_BYTES = 8
CELL_SEPARATORS = b",;\t|"
# In JSON, each object counts as a row.
ROW_MARKS = b"\r\n{"
CHUNK_BYTES = 1024**2
_TEXT_BYTES = bytes(byte for byte in range(256) if byte not in CELL_SEPARATORS + ROW_MARKS)


class Allowance:
    """What is left of the size to which one file, with all that is inside it, may unpack."""

    def __init__(self, name: str, packed_bytes: int) -> None:
        self.name = name
        self.bytes_left = min(MAX_UNPACKED_BYTES, max(packed_bytes * MAX_RATIO, ALWAYS_ALLOWED_BYTES))

    def spend(self, byte_count: int) -> None:
        self.bytes_left -= byte_count
        if self.bytes_left < 0:
            raise self.refusal()

    def spend_on_text(self, text: bytes) -> None:
        separators = text.translate(None, _TEXT_BYTES)
        rows = max(map(separators.count, ROW_MARKS))
        self.spend(max(len(text), rows * ROW_BYTES + len(separators) * CELL_BYTES))

    def refusal(self) -> Refused:
        return Refused(
            f"{self.name} unpacks to too much. A file may unpack to {MAX_RATIO} times its size, "
            f"and to {MAX_UNPACKED_BYTES // 1024**3} GB at most. Empty rows and cells count too."
        )


class LimitedReader(io.RawIOBase):
    """Refuses a compressed stream as soon as it has unpacked to too much."""

    def __init__(self, file: IO[bytes] | io.BufferedIOBase, allowance: Allowance) -> None:
        self.file = file
        self.allowance = allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self.file.read(len(buffer))
        self.allowance.spend_on_text(chunk)
        buffer[: len(chunk)] = chunk
        return len(chunk)

"""Sends files on as they are written, so that memory does not grow with them."""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, Any

ROWS_PER_CHUNK = 500


class Sink(io.RawIOBase):
    """A file that holds what is written to it only until `drain` is called."""

    def __init__(self) -> None:
        self.pending: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pending.append(bytes(data))
        return len(self.pending[-1])

    def drain(self) -> Iterator[bytes]:
        if self.pending:
            chunk = b"".join(self.pending)
            self.pending = []
            yield chunk

    def zipped(self, archive: zipfile.ZipFile, name: str, file: IO[bytes]) -> Iterator[bytes]:
        """Adds the file to an archive that writes here, and closes the file."""
        with archive.open(name, "w", force_zip64=True) as entry:
            for chunk in chunks(file):
                entry.write(chunk)
                yield from self.drain()


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Reads the file from its start, a megabyte at a time, and closes it."""
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1024**2), b"")

"""Sends files on as they are written, so that memory does not grow with them."""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, Any


class Sink(io.RawIOBase):
    """A file whose bytes are handed on as they come."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.parts.append(bytes(data))
        return len(self.parts[-1])

    def drain(self) -> Iterator[bytes]:
        if self.parts:
            data, self.parts = b"".join(self.parts), []
            yield data

    def zipped(self, archive: zipfile.ZipFile, name: str, file: IO[bytes]) -> Iterator[bytes]:
        """Adds the file to an archive that writes here, and closes the file."""
        with archive.open(name, "w", force_zip64=True) as entry:
            for chunk in chunks(file):
                entry.write(chunk)
                yield from self.drain()


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1024**2), b"")

"""The files of an import, taken out of folders, archives and compression."""

import codecs
import gzip
import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any, TextIO
from zlib import error as ZlibError

import zstandard

from annotation.core.errors import Refused, quoted

MAX_FILES = 1_000
MAX_FILE_BYTES = 10 * 1024**3
MAX_UNPACKED_BYTES = 50 * 1024**3
# Dialogues pack to about a fifth. Nothing real comes near this, and a bomb passes it within its first moments.
MAX_RATIO = 200
# Any file may unpack to this much, whatever its ratio.
ALWAYS_ALLOWED_BYTES = 100 * 1024**2
MAX_LINE_LENGTH = 64 * 1024**2
DATA_SUFFIXES = {
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".json",
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".parquet",
    ".zst",
    ".gz",
}
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zstandard.ZstdError,
    gzip.BadGzipFile,
    ZlibError,
    EOFError,
    NotImplementedError,
)


class _LimitedReader(io.RawIOBase):
    """Refuses a compressed stream as soon as it has unpacked to too much."""

    def __init__(self, file: Any, packed_bytes: int) -> None:
        self.file = file
        self.bytes_left = max_unpacked_bytes(packed_bytes)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self.file.readinto(buffer)
        self.bytes_left -= count
        if self.bytes_left < 0:
            raise too_large()
        return count


def max_unpacked_bytes(packed_bytes: int) -> int:
    return min(MAX_UNPACKED_BYTES, max(packed_bytes * MAX_RATIO, ALWAYS_ALLOWED_BYTES))


def too_large() -> Refused:
    return Refused(
        f"A file may unpack to {MAX_RATIO} times its size, and to {MAX_UNPACKED_BYTES // 1024**3} GB at most."
    )


@dataclass
class Source:
    # The name by which the user knows the file.
    name: str
    path: Path
    # Returns how much of the file the latest call of `text` has read, from 0 to 1.
    progress: Callable[[], float] = lambda: 0

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".zst").removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return PurePath(self.name.removesuffix(".zst").removesuffix(".gz")).stem

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        try:
            # utf-8-sig drops a byte order mark.
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            # Fails for a codec that is not for text, such as rot13.
            "".encode(codec)
        except (LookupError, ValueError):
            raise Refused(f"{quoted(encoding)} is not the name of an encoding.") from None
        try:
            with self.path.open("rb") as raw:
                self.progress = lambda: 1 if raw.closed else raw.tell() / max(self.size, 1)
                yield io.TextIOWrapper(self._unpacked(raw), encoding=codec, newline="")
        except UnicodeError:
            raise Refused(
                f"{self.name} is not {encoding} text. Give its encoding (such as windows-1252 or utf-16), "
                "or save it as UTF-8."
            ) from None
        except ARCHIVE_ERRORS as error:
            raise Refused(f"{self.name} is damaged or cut short ({error}).") from None

    def _unpacked(self, raw: IO[bytes]) -> Any:
        if self.name.lower().endswith(".zst"):
            # Reddit's dumps are packed with the largest window there is.
            reader: Any = zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(
                raw, read_across_frames=True
            )
        elif self.name.lower().endswith(".gz"):
            reader = gzip.GzipFile(fileobj=raw)
        else:
            return raw
        return io.BufferedReader(_LimitedReader(reader, self.size), 1024**2)


def lines(file: TextIO) -> Iterator[str]:
    for line in iter(partial(file.readline, MAX_LINE_LENGTH), ""):
        if len(line) == MAX_LINE_LENGTH:
            raise Refused(f"A line may be {MAX_LINE_LENGTH // 1024**2} MB at most.")
        yield line


@contextmanager
def expanded(sources: Sequence[Source]) -> Iterator[list[Source]]:
    """Replaces each folder and zip by the data files in it."""
    with TemporaryDirectory() as folder:
        try:
            files = [
                file
                for number, source in enumerate(sources)
                for file in _expand(source, Path(folder) / str(number))
            ]
        except OSError as error:
            raise Refused(f"Cannot read {error.filename}: {error.strerror}.") from None
        if not 0 < len(files) <= MAX_FILES:
            raise Refused(f"An import takes 1 to {MAX_FILES:,} data files, and this has {len(files):,}.")
        yield files


def _is_data(name: str) -> bool:
    path = PurePath(name)
    return path.suffix.lower() in DATA_SUFFIXES and not any(
        part.startswith((".", "__MACOSX", "~$")) for part in path.parts if part != ".."
    )


def _expand(source: Source, scratch: Path) -> Iterator[Source]:
    if source.path.is_dir():
        yield from (Source(path.name, path) for path in sorted(source.path.iterdir()) if _is_data(path.name))
    elif source.size > MAX_FILE_BYTES:
        raise Refused(f"A file may be {MAX_FILE_BYTES // 1024**3} GB at most. Import it in parts.")
    elif source.suffix == ".zip":
        try:
            with opened_zip(source) as archive:
                entries = [entry for entry in archive.infolist() if _is_data(entry.filename)]
                # One past the limit is enough for `expanded` to refuse the archive.
                for entry in entries[: MAX_FILES + 1]:
                    yield Source(PurePath(entry.filename).name, Path(archive.extract(entry, scratch)))
        except (*ARCHIVE_ERRORS, RuntimeError) as error:
            raise Refused(f"{source.name} cannot be unpacked ({error}).") from None
    else:
        # A file that cannot be opened is refused before any other is read.
        source.path.open("rb").close()
        yield source


def opened_zip(source: Source) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(source.path)
    if sum(entry.file_size for entry in archive.infolist()) > max_unpacked_bytes(source.size):
        archive.close()
        raise too_large()
    return archive

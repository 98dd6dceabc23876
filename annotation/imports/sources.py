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
from annotation.imports.records import MOST_BYTES

MOST_FILES = 1_000
MOST_UNPACKED = 50 * 1024**3
# Dialogues pack to about a fifth. Nothing real comes near this, and a bomb passes it within its first moments.
MOST_RATIO, RATIO_FROM = 200, 100 * 1024**2
LONGEST_LINE = 64 * 1024**2
DATA = {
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
DAMAGED = (
    zipfile.BadZipFile,
    zstandard.ZstdError,
    gzip.BadGzipFile,
    ZlibError,
    EOFError,
    NotImplementedError,
)


class _Limited(io.RawIOBase):
    def __init__(self, file: Any, packed: int) -> None:
        self.file, self.left = file, most_unpacked(packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self.file.readinto(buffer)
        self.left -= count
        if self.left < 0:
            raise too_large()
        return count


def most_unpacked(packed: int) -> int:
    return min(MOST_UNPACKED, max(packed * MOST_RATIO, RATIO_FROM))


def too_large() -> Refused:
    return Refused(
        f"A file may unpack to {MOST_RATIO} times its size, and to {MOST_UNPACKED // 1024**3} GB at most."
    )


@dataclass
class Source:
    # As its user knows it.
    name: str
    path: Path

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".zst").removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return PurePath(self.name.removesuffix(".zst").removesuffix(".gz")).stem

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    # How far the latest reading has come, from 0 to 1.
    progress: Callable[[], float] = lambda: 0

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        try:
            # The signature variant drops a byte order mark.
            codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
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
        except DAMAGED as error:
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
        return io.BufferedReader(_Limited(reader, self.size), 1024**2)


def lines(file: TextIO) -> Iterator[str]:
    for line in iter(partial(file.readline, LONGEST_LINE), ""):
        if len(line) == LONGEST_LINE:
            raise Refused(f"A line may be {LONGEST_LINE // 1024**2} MB at most.")
        yield line


@contextmanager
def expanded(given: Sequence[Source]) -> Iterator[list[Source]]:
    with TemporaryDirectory() as folder:
        try:
            found = [
                each
                for number, source in enumerate(given)
                for each in _expand(source, Path(folder) / str(number))
            ]
        except OSError as error:
            raise Refused(f"Cannot read {error.filename}: {error.strerror}.") from None
        if not 0 < len(found) <= MOST_FILES:
            raise Refused(f"An import takes 1 to {MOST_FILES:,} data files, and this has {len(found):,}.")
        yield found


def _is_data(name: str) -> bool:
    path = PurePath(name)
    return path.suffix.lower() in DATA and not any(
        part.startswith((".", "__MACOSX", "~$")) for part in path.parts if part != ".."
    )


def _expand(source: Source, scratch: Path) -> Iterator[Source]:
    if source.path.is_dir():
        yield from (Source(path.name, path) for path in sorted(source.path.iterdir()) if _is_data(path.name))
    elif source.size > MOST_BYTES:
        raise Refused(f"A file may be {MOST_BYTES // 1024**3} GB at most. Import it in parts.")
    elif source.suffix == ".zip":
        try:
            with opened_zip(source) as archive:
                for entry in [entry for entry in archive.infolist() if _is_data(entry.filename)][
                    : MOST_FILES + 1
                ]:
                    yield Source(PurePath(entry.filename).name, Path(archive.extract(entry, scratch)))
        except (*DAMAGED, RuntimeError) as error:
            raise Refused(f"{source.name} cannot be unpacked ({error}).") from None
    else:
        source.path.open("rb").close()
        yield source


def opened_zip(source: Source) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(source.path)
    if sum(entry.file_size for entry in archive.infolist()) > most_unpacked(source.size):
        archive.close()
        raise too_large()
    return archive

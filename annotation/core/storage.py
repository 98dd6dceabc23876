"""Files in Django's storage, which is a folder or a bucket, and their copies on this machine's disk."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import orjson
from django.core.files import File
from django.core.files.storage import default_storage

# In the folder of every rater and responder: what it learnt from, with no text.
SNAPSHOT = "snapshot.json"


def names(folder: str) -> Iterator[str]:
    """The path of every file under a folder, relative to that folder."""
    folders, files = default_storage.listdir(folder)
    yield from files
    yield from (f"{inner}/{name}" for inner in folders for name in names(f"{folder}/{inner}"))


def read(path: str) -> Any:
    with default_storage.open(path) as file:
        return orjson.loads(file.read())


def snapshot(folder: str) -> Any:
    return read(f"{folder}/{SNAPSHOT}")


def replace(path: str, file: IO[bytes]) -> None:
    """Stores a file under exactly this path. Saving alone would pick another name if the path is taken."""
    default_storage.delete(path)
    default_storage.save(path, File(file))


def fetch(path: str, local: Path) -> None:
    with default_storage.open(path) as stored, local.open("wb") as copy:
        shutil.copyfileobj(stored, copy)


def store(local: Path, folder: str) -> None:
    """Copies a local folder into the storage. If that fails, nothing of it is left there."""
    try:
        for path in (path for path in local.rglob("*") if path.is_file()):
            with path.open("rb") as file:
                replace(f"{folder}/{path.relative_to(local)}", file)
    except BaseException:
        delete(folder)
        raise


@contextmanager
def copied(folder: str) -> Iterator[Path]:
    """Yields a temporary local copy of a stored folder, which is empty if `folder` is."""
    with TemporaryDirectory() as local:
        if folder:
            for name in names(folder):
                path = Path(local) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                fetch(f"{folder}/{name}", path)
        yield Path(local)


def delete(folder: str) -> None:
    with suppress(FileNotFoundError):
        for name in list(names(folder)):
            default_storage.delete(f"{folder}/{name}")

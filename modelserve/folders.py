"""Moves a model's files between this machine's disk and the file storage, wherever that is."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files import File
from django.core.files.storage import default_storage

from annotation.raters import stored_files


def store(local: Path, folder: str) -> None:
    """All of it or, if that fails, none."""
    try:
        for path in (path for path in local.rglob("*") if path.is_file()):
            with path.open("rb") as file:
                default_storage.delete(name := f"{folder}/{path.relative_to(local)}")
                default_storage.save(name, File(file))
    except BaseException:
        delete(folder)
        raise


@contextmanager
def copied(folder: str) -> Iterator[Path]:
    """An empty name gives an empty folder."""
    with TemporaryDirectory() as local:
        for name in stored_files(folder) if folder else ():
            (path := Path(local) / name).parent.mkdir(parents=True, exist_ok=True)
            with default_storage.open(f"{folder}/{name}") as stored, path.open("wb") as copy:
                shutil.copyfileobj(stored, copy)
        yield Path(local)


def delete(folder: str) -> None:
    with suppress(FileNotFoundError):
        for name in list(stored_files(folder)):
            default_storage.delete(f"{folder}/{name}")

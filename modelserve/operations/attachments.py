"""What a user's file held, kept for the job that needs it. It is never a dialogue's text."""

import shutil
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from django.core.files import File
from django.core.files.storage import default_storage

from annotation.core import storage
from annotation.core.text import hash_of
from annotation.imports.sources import Source
from annotation.models import Study


def path_of(study: Study, token: str) -> str:
    return f"attachments/{study.pk}/{token}.json"


def parsed(upload: File[bytes], read: Callable[[Source], Any]) -> Any:
    with TemporaryDirectory() as folder:
        with (path := Path(folder) / "upload").open("wb") as copy:
            shutil.copyfileobj(upload, copy)
        return read(Source(Path(upload.name or "file").name, path))


def keep(study: Study, data: Any) -> str:
    """Gives a token that names it within the study."""
    content = orjson.dumps(data, default=list)
    token = f"{hash_of(content) % 2**64:016x}"
    # One that a full disk cut short is written again.
    if not default_storage.exists(path := path_of(study, token)) or default_storage.size(path) != len(
        content
    ):
        storage.replace(path, BytesIO(content))
    return token

"""Stores the parsed content of a user's file for the job that needs it. That content is never a dialogue's text."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import orjson
from django.core.files import File
from django.core.files.storage import default_storage

from annotation.core import scratch, storage
from annotation.core.text import hash_of
from annotation.imports.sources import Source
from annotation.models import Study


def path_of(study: Study, token: str) -> str:
    return f"attachments/{study.pk}/{token}.json"


def parse_upload(upload: File[bytes], parse: Callable[[Source], object]) -> object:
    with scratch.copy_of(upload) as path:
        return parse(Source(Path(upload.name or "file").name, path))


def store(study: Study, content: object) -> str:
    """Stores the content as JSON, and returns a token that names it within the study."""
    encoded = orjson.dumps(content, default=list)
    token = f"{hash_of(encoded) % 2**64:016x}"
    path = path_of(study, token)
    # A copy that a full disk cut short is written again.
    if not default_storage.exists(path) or default_storage.size(path) != len(encoded):
        storage.replace(path, BytesIO(encoded))
    return token

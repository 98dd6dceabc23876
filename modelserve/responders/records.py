"""What is on record about a responder."""

from typing import Any

import orjson
from django.core.files.storage import default_storage

from annotation.models import Responder, Study
from modelserve import versions


def key_of(responder: Responder, study: Study) -> str:
    """What this study's forms and commands call it."""
    return responder.name if responder.study_id == study.pk else f"{responder.study.slug}:{responder.name}"


def trained_on(responder: Responder) -> dict[str, Any]:
    """Hashes of the ids of its dialogues, and of their texts."""
    if not responder.folder:
        return {"dialogues": [], "texts": []}
    with default_storage.open(f"{responder.folder}/{versions.SNAPSHOT}") as file:
        return dict(orjson.loads(file.read()))

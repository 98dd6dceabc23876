"""What is on record about a responder."""

from typing import Any

from annotation.core import storage
from annotation.models import Responder, Study


def key_of(responder: Responder, study: Study) -> str:
    """What this study's forms and commands call it."""
    return responder.name if responder.study_id == study.pk else f"{responder.study.slug}:{responder.name}"


def trained_on(responder: Responder) -> dict[str, Any]:
    """Hashes of the ids of its dialogues, and of their texts."""
    return dict(storage.snapshot(responder.folder)) if responder.folder else {"dialogues": [], "texts": []}

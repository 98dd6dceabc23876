"""Which frozen encoders read a study's texts."""

from typing import NamedTuple

from django.conf import settings

from annotation.models import Study


class Encoders(NamedTuple):
    """Each is a Hugging Face name or a folder, or "" for none."""

    # Its lower layers read a whole turn, and tell how something is said.
    turn: str
    # All of it reads one sentence at a time, and tells what is said.
    sentence: str


def of(study: Study) -> Encoders:
    if study.learning.get("language") == "other":
        return Encoders(settings.MULTILINGUAL_ENCODER, settings.MULTILINGUAL_ENCODER)
    return Encoders(settings.ENCODER, settings.SENTENCE_ENCODER)


def ever_used(study: Study) -> set[str]:
    names = {settings.ENCODER, settings.SENTENCE_ENCODER, settings.MULTILINGUAL_ENCODER}
    for stored in study.raters.values_list("settings", flat=True):
        names |= {stored.get("encoder", ""), stored.get("sentence_encoder", "")}
    return names - {""}

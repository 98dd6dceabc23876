"""A version or an adapter as a zip: its safetensors weights, and what is needed to read its scores."""

import zipfile
from collections.abc import Iterator
from typing import Any

import orjson
from django.core.files.storage import default_storage
from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.text import slugify

from annotation.core import storage
from annotation.models import Rater, Responder
from annotation.schema.kinds import kind_of
from modelserve.training import scoreboard
from reviews.exports.streams import Sink


def of_rater(rater: Rater) -> HttpResponseBase:
    question = rater.study.codebook.by_id[rater.question]
    names = kind_of(question).labels(question)
    about = {name: value for name, value in rater.settings.items() if name != "probe"} | {
        "question": question.name,
        "labels": [names.get(label) for label in rater.settings["labels"]],
        "scores": scoreboard.of_one(rater),
    }
    return _response(f"{rater.study.slug}-{rater.question}-version-{rater.version}", rater.folder, about)


def of_responder(responder: Responder) -> HttpResponseBase:
    about = responder.settings | {"recipe": responder.recipe, "scores": responder.scores}
    return _response(f"{responder.study.slug}-{slugify(responder.name)}-adapter", responder.folder, about)


def _response(name: str, folder: str, about: dict[str, Any]) -> HttpResponseBase:
    headers = {"Content-Disposition": f'attachment; filename="{name}.zip"', "Content-Encoding": "identity"}
    return StreamingHttpResponse(_chunks(folder, about), "application/zip", headers=headers)


def _chunks(folder: str, about: dict[str, Any]) -> Iterator[bytes]:
    sink = Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr("congruence.json", orjson.dumps(about, option=orjson.OPT_INDENT_2))
        for name in sorted(set(storage.names(folder)) - {storage.SNAPSHOT}):
            yield from sink.zipped(archive, name, default_storage.open(f"{folder}/{name}"))
    yield from sink.drain()

"""A version as a zip: its safetensors weights, and what is needed to read its scores."""

import zipfile
from collections.abc import Iterator

import orjson
from django.core.files.storage import default_storage

from annotation import raters
from annotation.kinds import kind_of
from annotation.models import Rater
from modelserve import versions
from reviews.exports.sheets import Sink


def chunks(rater: Rater) -> Iterator[bytes]:
    question, sink = rater.study.codebook.by_id[rater.question], Sink()
    names = kind_of(question).labels(question)
    settings = {name: value for name, value in rater.settings.items() if name != "probe"}
    about = settings | {
        "question": question.name,
        "labels": [names.get(label) for label in settings["labels"]],
        "scores": rater.scores,
    }
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr("congruence.json", orjson.dumps(about, option=orjson.OPT_INDENT_2))
        for name in sorted(set(raters.stored_files(rater.folder)) - {versions.SNAPSHOT}):
            with (
                default_storage.open(f"{rater.folder}/{name}") as stored,
                archive.open(name, "w", force_zip64=True) as file,
            ):
                for chunk in stored.chunks():
                    file.write(chunk)
                    yield from sink.drain()
    yield from sink.drain()

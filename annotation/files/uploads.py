"""An import from the browser: the file waits in storage until a job reads it."""

import secrets
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from annotation.files import importer
from annotation.files.records import Mapping
from annotation.jobs import runner
from annotation.models import Job, Study


def start(*, study: Study, file: File[bytes], mapping: Mapping) -> Job:
    suffix = Path(file.name or "").suffix.lower()
    name = f"uploads/{secrets.token_hex(16)}{suffix if suffix[1:].isalnum() and len(suffix) < 10 else ''}"
    params = {"file": default_storage.save(name, file), "mapping": asdict(mapping)}
    return runner.start(study=study, kind="import", params=params)


def run(run: runner.Run) -> dict[str, Any]:
    name = run.job.params["file"]
    try:
        with transaction.atomic():
            counts = importer.import_file(
                study=run.job.study,
                path=Path(default_storage.path(name)),
                mapping=Mapping(**run.job.params["mapping"]),
                report=lambda count: run.report(f"Read {count:,} dialogues", 0),
            )
            run.confirm()
    finally:
        default_storage.delete(name)
    return {"message": importer.summary(counts), **counts}

"""Reads files as an import does, without a database."""

import json

from annotation.imports import formats
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.sources import Source
from annotation.schema import codebook_files
from tests.support import cast


def write(folder, name, content):
    if isinstance(content, list) and name.endswith(".jsonl"):
        content = cast.as_lines(content)
    elif not isinstance(content, str | bytes):
        content = json.dumps(content)
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, name, content, codebook=cast.CONCERN, **options):
    """Returns the file's records and problems, and the summary's notes as one text."""
    context = Context(codebook and codebook_files.from_yaml(codebook.encode()), Mapping(**options))
    files = [Source(name, write(folder, name, content))]
    records = [record for _, records in formats.read(files, context) for record in records]
    return records, " ".join(note.sentence(count) for note, count in context.notes.items() if count)


def spoken(record):
    return [(turn["role"], turn["text"]) for turn in record.turns]

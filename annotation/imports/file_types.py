"""Says what sort of file a source is, and refuses by name the sorts that cannot be read."""

import re
import zipfile
from typing import Literal, NamedTuple

from annotation.core.errors import Refused
from annotation.imports.readers.containers import json_objects, sheets
from annotation.imports.sources import Source

SAVE_AS_WORD = "Save it as .docx or as plain text."
UNREADABLE_BY_SUFFIX = {
    ".pdf": "a PDF, which does not keep a transcript's lines. Import the file that it was made from, or save its "
    "text as .txt or .docx.",
    ".doc": f"a Word document of the old kind. {SAVE_AS_WORD}",
    ".rtf": f"a Rich Text document. {SAVE_AS_WORD}",
    ".odt": f"an OpenDocument text. {SAVE_AS_WORD}",
    **dict.fromkeys(
        [".yaml", ".yml"], "YAML, such as a codebook or a saved plan. Import a file of dialogues or answers."
    ),
    **dict.fromkeys([".mp3", ".m4a", ".wav", ".mp4", ".mov"], "a recording. Import its transcript."),
}
SUFFIX_BY_SIGNATURE = {b"%PDF-": ".pdf", b"{\\rtf": ".rtf"}
JSON_ARRAY_START = re.compile(r"\[\s*\{")
START_LENGTH = 8_192


class FileType(NamedTuple):
    name: Literal["workbook", "parquet", "word", "json", "text"]
    # How a text file begins.
    start: str = ""


def identify(source: Source, encoding: str) -> FileType:
    with source.path.open("rb") as file:
        signature = file.read(5)
    if description := UNREADABLE_BY_SUFFIX.get(SUFFIX_BY_SIGNATURE.get(signature, source.suffix)):
        raise Refused(f"{source.name} is {description}")
    if source.suffix in sheets.WORKBOOK_SUFFIXES:
        return FileType("workbook")
    if source.suffix == ".parquet":
        return FileType("parquet")
    if source.suffix == ".docx":
        return FileType("word")
    if signature.startswith(b"PK\x03\x04") and zipfile.is_zipfile(source.path):
        raise Refused(
            f"{source.name} is a zip, a workbook or a Word file. Give it the ending .zip, .xlsx or .docx."
        )
    with source.text(encoding) as text_file:
        start = text_file.read(START_LENGTH).lstrip()
    if start.startswith("<"):
        raise Refused(f"{source.name} is XML or HTML, such as a labelling set-up, and holds no dialogues.")
    if "\0" in start[:200]:
        raise Refused(
            f"{source.name} is not {encoding} text. Give its encoding (such as utf-16), or save it as UTF-8."
        )
    if start.startswith("{") or JSON_ARRAY_START.match(start):
        return FileType("json")
    if source.suffix not in json_objects.SUFFIXES:
        return FileType("text", start)
    if re.match(r"[^\r\n{\[]*[,;\t][^\r\n{\[]*[\r\n]+[^{\[\r\n]", start):
        raise Refused(f"{source.name} is named as JSON, but it looks like a table. Give it the ending .csv.")
    return FileType("json")

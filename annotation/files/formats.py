"""Opens a file with the reader that fits it."""

import codecs
from pathlib import Path

from annotation.codebooks.spec import Codebook
from annotation.errors import Refused, quoted
from annotation.files import native, tables
from annotation.files.records import MOST_BYTES, Mapping, Reading


def read(path: Path, codebook: Codebook, mapping: Mapping) -> Reading:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Refused(f"A file may be {MOST_BYTES // 1024**3} GB at most. Import it in parts.")
        # The signature variant drops a byte order mark.
        encoding = "utf-8-sig" if codecs.lookup(mapping.encoding).name == "utf-8" else mapping.encoding
        file = path.open(encoding=encoding, newline="")
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except LookupError:
        raise Refused(f"{quoted(mapping.encoding)} is not the name of an encoding.") from None
    with file:
        try:
            is_json = file.read(4096).lstrip().startswith("{") or path.suffix.lower() in (".json", ".jsonl")
            file.seek(0)
            yield from native.read(file) if is_json else tables.read_text(file, codebook, mapping)
        except UnicodeError:
            raise Refused(
                f"The file is not {mapping.encoding} text. Give its encoding (such as windows-1252 or utf-16), "
                "or save it as UTF-8."
            ) from None

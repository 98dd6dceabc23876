"""How the body of a request is taken in: JSON within limits, and large uploads in files that have no name."""

from collections.abc import Mapping
from typing import IO, Any

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from rest_framework.parsers import JSONParser

from annotation.core import scratch
from annotation.core.errors import Refused, quoted

MAX_ENTRIES = 10_000
MAX_VALUES = 100_000


class LimitedJSONParser(JSONParser):
    """A serializer validates every entry of a list before it looks at the length, so lengths are checked here."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = super().parse(stream, media_type, parser_context)
        _check_lengths(body)
        return body


def _check_lengths(body: object) -> None:
    value_count = 0
    pending: list[tuple[str | None, object]] = [(None, body)]
    while pending:
        key, value = pending.pop()
        if not isinstance(value, list | dict):
            continue
        if len(value) > MAX_ENTRIES:
            raise Refused(
                f"A list or object in a request may have {MAX_ENTRIES:,} entries at most, "
                f"and {'the body' if key is None else quoted(key)} has {len(value):,}."
            )
        value_count += len(value)
        if value_count > MAX_VALUES:
            raise Refused(f"A request may hold {MAX_VALUES:,} values at most.")
        pending.extend(value.items() if isinstance(value, dict) else ((key, entry) for entry in value))


class NamelessFileUploadHandler(FileUploadHandler):
    """Django's own handler gives its files names, so a web process that is killed leaves them behind."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.file = scratch.nameless_file()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile[bytes]:
        self.file.seek(0)
        return UploadedFile(
            self.file, self.file_name, self.content_type, file_size, self.charset, self.content_type_extra
        )

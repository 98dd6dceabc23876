"""Opens each file of an import with the reader that fits it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from annotation.core.errors import Refused, quoted
from annotation.imports.readers import (
    chats,
    forums,
    json_objects,
    label_studio,
    native,
    other_tools,
    sheets,
    tables,
)
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import Objects
from annotation.imports.records import Problem, Record, Records
from annotation.imports.sources import Source


class JsonFormat(NamedTuple):
    # Says whether an object, with its keys in lower case, is in this format.
    matches: Callable[[dict[str, object]], object]
    # Makes a record of one object and its place. None for a forum, where a dialogue takes several objects.
    to_record: Callable[[Context, str, dict[str, Any]], Record] | None = None


# By the name that a preview shows. The first that matches is used.
JSON_FORMATS = {
    "native JSON Lines": JsonFormat(
        lambda fields: "turns" in fields or fields.keys() >= {"id", "answers"}, native.record
    ),
    "Labelbox": JsonFormat(
        lambda fields: fields.keys() & {"data_row", "datarow"} or "labelbox" in str(fields.get("type")),
        other_tools.labelbox,
    ),
    "OpenAI messages": JsonFormat(lambda fields: isinstance(fields.get("messages"), list), chats.openai),
    "ShareGPT": JsonFormat(lambda fields: isinstance(fields.get("conversations"), list), chats.sharegpt),
    "ESConv": JsonFormat(lambda fields: isinstance(fields.get("dialog"), list), chats.esconv),
    "Label Studio": JsonFormat(lambda fields: isinstance(fields.get("data"), dict), label_studio.record),
    "Prodigy": JsonFormat(lambda fields: fields.keys() & {"_input_hash", "_task_hash"}, other_tools.prodigy),
    "doccano": JsonFormat(
        lambda fields: (
            fields.keys() & {"text", "data"}
            and any(isinstance(fields.get(name), list) for name in other_tools.DOCCANO_LABEL_FIELDS)
        ),
        other_tools.doccano,
    ),
    "ConvoKit": JsonFormat(
        lambda fields: (
            "text" in fields
            and fields.keys() & {"reply-to", "reply_to"}
            and fields.keys() & {"conversation_id", "root"}
        )
    ),
    "Reddit posts": JsonFormat(lambda fields: fields.keys() >= {"subreddit", "title", "selftext"}),
    "Reddit comments": JsonFormat(lambda fields: fields.keys() >= {"link_id", "parent_id", "body"}),
}
# These tools number their users afresh in each installation, so the user may overrule the name.
WITH_LOCAL_USER_IDS = {"Label Studio", "Prodigy", "Labelbox"}
CONVOKIT_EXTRAS = {"conversations.json", "speakers.json", "users.json", "corpus.json", "index.json"}
# How many of a file's objects are looked at to detect its format.
SAMPLE_SIZE = 20


def read(files: list[Source], context: Context) -> Iterator[tuple[Source, Records]]:
    """Yields each file with its records. Files that only make sense together are read as one."""
    detected = [(source, _detect_format(source, context)) for source in files]
    if corpus := [source for source, format in detected if format == "ConvoKit"]:
        context.format = "ConvoKit"
        conversations = _convokit_conversations(files, context)
        for source in corpus:
            yield source, forums.convokit(context, _objects(source, context), conversations)
        detected = [
            (source, format)
            for source, format in detected
            if format != "ConvoKit" and source.name not in CONVOKIT_EXTRAS
        ]
    posts = [source for source, format in detected if format == "Reddit posts"]
    comments = [source for source, format in detected if format == "Reddit comments"]
    if dumps := posts + comments:
        context.format = "Reddit dump"
        objects = chain.from_iterable(_objects(source, context) for source in dumps)
        yield dumps[-1], forums.reddit(context, objects)
    for source, format in detected:
        if not format.startswith("Reddit"):
            context.format = format
            yield source, _read_file(source, format, context)


def _convokit_conversations(files: list[Source], context: Context) -> dict[str, Any]:
    """Returns a corpus's metadata by conversation id, which ConvoKit keeps in a file of its own."""
    source = next((source for source in files if source.name == "conversations.json"), None)
    if source is None:
        return {}
    parsed = next(_objects(source, context))
    return {} if isinstance(parsed, Problem) else parsed[1]


def _objects(source: Source, context: Context) -> Objects:
    if source.suffix == ".parquet":
        objects: Objects = sheets.parquet(source)
    else:
        objects = json_objects.read(source, context.mapping.encoding)
    with closing(objects):  # type: ignore[type-var]
        yield from islice(objects, context.limit)


def _detect_format(source: Source, context: Context) -> str:
    if source.suffix in sheets.WORKBOOK_SUFFIXES:
        return "workbook"
    if source.suffix != ".parquet":
        with source.text(context.mapping.encoding) as file:
            start = file.read(4096).lstrip()
        if start.startswith("<"):
            raise Refused(
                f"{source.name} is XML or HTML, such as a labelling set-up, and holds no dialogues."
            )
        if "\0" in start[:200]:
            raise Refused(
                f"{source.name} is not {context.mapping.encoding} text. "
                "Give its encoding (such as utf-16), or save it as UTF-8."
            )
        if not start.startswith("{") and source.suffix not in json_objects.SUFFIXES:
            return "text table"
    sample = [
        parsed[1]
        for parsed in islice(_objects(source, context), SAMPLE_SIZE)
        if not isinstance(parsed, Problem)
    ]
    for fields in sample:
        lowered = {name.strip().lower(): value for name, value in fields.items()}
        for name, json_format in JSON_FORMATS.items():
            if json_format.matches(lowered):
                return name
    return "table of objects" if sample else "native JSON Lines"


def _read_file(source: Source, format: str, context: Context) -> Records:
    if format in JSON_FORMATS and (to_record := JSON_FORMATS[format].to_record):
        return json_objects.to_records(
            _objects(source, context), partial(to_record, context), f"{format} files"
        )
    if format == "text table":
        return tables.read(tables.from_text(source, context), context)
    if format == "workbook":
        return tables.read(partial(iter, _choose_sheet(source, context)), context)
    keys = (
        name for parsed in _objects(source, context) if not isinstance(parsed, Problem) for name in parsed[1]
    )
    header = list(dict.fromkeys(keys))
    return tables.read(lambda: sheets.rows_of_objects(_objects(source, context), header), context)


def _choose_sheet(source: Source, context: Context) -> list[sheets.Row]:
    rows_by_sheet = sheets.workbook(source)
    if chosen := context.mapping.sheet:
        if chosen not in rows_by_sheet:
            raise Refused(
                f"{source.name} has no sheet {quoted(chosen)} with rows. It has: {', '.join(rows_by_sheet)}."
            )
        return rows_by_sheet[chosen]
    with_header = [name for name, rows in rows_by_sheet.items() if tables.has_header(rows, context)]
    if len(with_header) > 1:
        raise Refused(
            f"{source.name} has dialogues or answers on several sheets. Name one: {', '.join(with_header)}."
        )
    return rows_by_sheet[with_header[0]] if with_header else max(rows_by_sheet.values(), key=len, default=[])

"""Opens each file of an import with the reader that fits it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from annotation.core.errors import Refused, quoted
from annotation.imports import file_types
from annotation.imports.choices import NeedsChoice
from annotation.imports.file_types import FileType
from annotation.imports.mapping import Mapping
from annotation.imports.readers.chats import (
    chat_ids,
    chatgpt,
    chats,
    forums,
    native,
    native_keys,
    preferences,
    turn_lists,
)
from annotation.imports.readers.containers import json_objects, sheets
from annotation.imports.readers.containers.json_objects import Objects
from annotation.imports.readers.context import Context
from annotation.imports.readers.speakers import RoleAssigner
from annotation.imports.readers.tables import structured_cells, tables
from annotation.imports.readers.tools import (
    argilla,
    label_studio,
    label_studio_flat,
    other_tools,
    potato,
    tool_tables,
)
from annotation.imports.readers.transcripts import recordings, sessions
from annotation.imports.records import Problem, Record, Records
from annotation.imports.sources import Source
from annotation.imports.summary import SummaryNote


class JsonFormat(NamedTuple):
    # Says whether an object, with its keys in lower case, is in this format.
    matches: Callable[[dict[str, object]], object]
    # Makes a record of one object and its place. None where the reader must see more of the file than that.
    to_record: Callable[[Context, str, dict[str, Any]], Record] | None = None


class InputFile(NamedTuple):
    source: Source
    type: FileType
    format: str
    # The key under which the file's only object lists the others, if it does, or `turn_lists.EVERY_KEY`.
    wrapper_key: str = ""


def _first_keys(value: object) -> set[str]:
    """Returns the keys of a list's first object, in lower case."""
    first = value[0] if isinstance(value, list) and value else None
    return {name.strip().lower() for name in first} if isinstance(first, dict) else set()


def _has_messages(value: object) -> bool:
    keys = _first_keys(value)
    return keys >= {"from", "value"} or ("role" in keys and not keys.isdisjoint({"content", "tool_calls"}))


NATIVE = "native JSON Lines"
LABEL_STUDIO = "Label Studio"
FLAT_LABEL_STUDIO = "Label Studio's CSV or JSON-MIN"
PREFERENCES = "chosen and rejected replies"
TURN_LISTS = structured_cells.TURN_LISTS
WHISPER = "Whisper"
CHATGPT = "ChatGPT's export"
# By the name that a preview shows. The first that matches is used.
JSON_FORMATS = {
    NATIVE: JsonFormat(
        lambda fields: (
            _first_keys(fields.get("turns")) >= {"role", "text"}
            or ("turns" not in fields and "id" in fields and native.has_native_lists(fields))
        ),
        native_keys.record,
    ),
    "Labelbox": JsonFormat(
        lambda fields: fields.keys() & {"data_row", "datarow"} or "labelbox" in str(fields.get("type")),
        other_tools.labelbox,
    ),
    "Prodigy": JsonFormat(lambda fields: fields.keys() & {"_input_hash", "_task_hash"}, other_tools.prodigy),
    "Argilla": JsonFormat(argilla.matches, argilla.record),
    "Potato": JsonFormat(potato.matches, potato.record),
    FLAT_LABEL_STUDIO: JsonFormat(label_studio_flat.matches),
    PREFERENCES: JsonFormat(preferences.matches, preferences.record),
    "OpenAI messages": JsonFormat(
        lambda fields: _has_messages(fields.get("messages")) and "role" in _first_keys(fields["messages"]),
        chats.openai,
    ),
    "ShareGPT": JsonFormat(lambda fields: _has_messages(fields.get("conversations")), chats.sharegpt),
    "TRL prompts and completions": JsonFormat(
        lambda fields: _has_messages(fields.get("prompt")) and _has_messages(fields.get("completion")),
        chats.prompt_and_completion,
    ),
    "ESConv": JsonFormat(
        lambda fields: any(
            _first_keys(fields.get("dialog")) >= {"speaker", key} for key in ("content", "text")
        ),
        chats.esconv,
    ),
    CHATGPT: JsonFormat(chatgpt.matches, chatgpt.record),
    WHISPER: JsonFormat(recordings.is_whisper),
    LABEL_STUDIO: JsonFormat(label_studio.matches),
    "early doccano": JsonFormat(
        lambda fields: "text" in fields and _first_keys(fields.get("annotations")) >= {"label", "user"},
        other_tools.old_doccano,
    ),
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
    # This is the last resort, which `_detect_format` tries on the whole sample.
    TURN_LISTS: JsonFormat(lambda fields: False),
}
# The formats that also come as tables.
TOOLS_WITH_TABLES = ("Argilla", "Potato", FLAT_LABEL_STUDIO, PREFERENCES)
TABLE_FORMATS = ("text table", "workbook", "table of objects")
REDDIT = "Reddit dump"
# These tools number their users afresh in each installation, so the user may overrule the name.
WITH_LOCAL_USER_IDS = {LABEL_STUDIO, FLAT_LABEL_STUDIO, "Prodigy", "Labelbox", "early doccano"}
CHAT_OPTIONS = {"id", "group"}
# The options that name a key, which each format's reader always follows. Readers note the use of others themselves.
KEY_OPTIONS_BY_FORMAT = {
    **dict.fromkeys(
        [NATIVE, "OpenAI messages", "ShareGPT", "TRL prompts and completions", WHISPER], CHAT_OPTIONS
    ),
    **{name: {"id"} for name in (LABEL_STUDIO, FLAT_LABEL_STUDIO)},
    PREFERENCES: CHAT_OPTIONS | {"post"},
    TURN_LISTS: CHAT_OPTIONS | {"role", "text"},
}
CONVOKIT_EXTRAS = {"conversations.json", "speakers.json", "users.json", "corpus.json", "index.json"}
# How many of a file's objects are looked at to detect its format.
SAMPLE_SIZE = 20
# No sheet can have this name.
EVERY_SHEET = "*"
SHEET_LEFT_OUT = SummaryNote(
    "sheet has no such table, and was left out", "sheets have no such table, and were left out"
)


def read(files: list[Source], context: Context) -> Iterator[tuple[Source, Records]]:
    """Yields each file with its records, which must be read before the next file is asked for."""
    known_formats = [*JSON_FORMATS, *sessions.FORMATS, *TABLE_FORMATS, REDDIT]
    if context.mapping.format and context.mapping.format not in known_formats:
        raise Refused(f"{quoted(context.mapping.format)} is not a format ({'; '.join(known_formats)}).")
    roles = RoleAssigner(context)
    for source, records in _read_files(_input_files(files, context), context):
        yield source, roles.assign(records)
    roles.finish()


def _read_files(files: list[InputFile], context: Context) -> Iterator[tuple[Source, Records]]:
    """Files that only make sense together are read as one."""
    if context.mapping.turns_key and TURN_LISTS not in {
        context.mapping.format,
        *(file.format for file in files),
    }:
        raise Refused(f"A key for the list of turns is given, but the file is read as {files[0].format}.")
    if corpus := [file for file in files if file.format == "ConvoKit"]:
        context.format = "ConvoKit"
        conversations = _convokit_conversations(files, context)
        for file in corpus:
            yield file.source, forums.convokit(context, _objects(file, context), conversations)
        files = [file for file in files if file not in corpus and file.source.name not in CONVOKIT_EXTRAS]
    posts = [file for file in files if file.format == "Reddit posts"]
    comments = [file for file in files if file.format == "Reddit comments"]
    if dumps := posts + comments:
        context.format = REDDIT
        objects = chain.from_iterable(_objects(file, context) for file in dumps)
        yield dumps[-1].source, forums.reddit(context, objects)
    project = label_studio.survey(
        chain.from_iterable(_fields(_objects(file, context)) for file in files if file.format == LABEL_STUDIO)
    )
    for file in files:
        if not file.format.startswith("Reddit"):
            context.format = file.format
            yield file.source, _read_file(file, project, context)


def _convokit_conversations(files: list[InputFile], context: Context) -> dict[str, Any]:
    """Returns a corpus's metadata by conversation id, which ConvoKit keeps in a file of its own."""
    file = next((file for file in files if file.source.name == "conversations.json"), None)
    return {} if file is None else next(_fields(_objects(file, context)), {})


def _objects(file: InputFile, context: Context) -> Objects:
    if file.type.name == "parquet":
        objects: Objects = sheets.parquet(file.source)
    else:
        objects = json_objects.read(file.source, context.mapping.encoding)
    with closing(objects):  # type: ignore[type-var]
        yield from islice(
            _unwrapped(objects, file.wrapper_key) if file.wrapper_key else objects, context.limit
        )


def _unwrapped(objects: Objects, key: str) -> Objects:
    """What else the outer object says goes to each of the inner ones, apart from its id."""
    for wrapper in _fields(objects):
        if key == turn_lists.EVERY_KEY:
            chat_keys = [name for name, value in wrapper.items() if isinstance(value, list | dict)]
            chat_by_place = {f"key {name}": turn_lists.chat_under(name, wrapper[name]) for name in chat_keys}
        else:
            chat_keys = [key]
            chat_by_place = {f"object {number} of {key}": chat for number, chat in enumerate(wrapper[key], 1)}
        unshared_keys = {"id", *chat_keys}
        shared = {name: value for name, value in wrapper.items() if name not in unshared_keys}
        for place, fields in chat_by_place.items():
            yield place, shared | fields


def _fields(objects: Objects) -> Iterator[dict[str, Any]]:
    return (parsed[1] for parsed in objects if not isinstance(parsed, Problem))


def _sample(objects: Objects) -> list[dict[str, Any]]:
    return list(_fields(islice(objects, SAMPLE_SIZE)))


def _input_files(sources: list[Source], context: Context) -> list[InputFile]:
    """The other files of a ChatGPT export are not opened, since people upload all sorts."""
    files = [
        None if chatgpt.EXTRA_FILE.fullmatch(source.name) else _input_file(source, context)
        for source in sources
    ]
    if any(file and file.format == CHATGPT for file in files):
        context.notes[chatgpt.EXTRA_LEFT_OUT] += files.count(None)
        return list(filter(None, files))
    return [file or _input_file(source, context) for file, source in zip(files, sources, strict=True)]


def _input_file(source: Source, context: Context) -> InputFile:
    file = InputFile(source, file_types.identify(source, context.mapping.encoding), "")
    if file.type.name != "word":
        context.used_options.add("encoding")
    sample = _sample(_objects(file, context)) if file.type.name in ("json", "parquet") else []
    if not _matching_format(sample, list(JSON_FORMATS), context.mapping) and (
        key := turn_lists.wrapper_key(sample, context.mapping)
    ):
        file = file._replace(wrapper_key=key)
        sample = _sample(_objects(file, context))
    return file._replace(format=_detect_format(file, sample, context.mapping))


def _detect_format(file: InputFile, sample: list[dict[str, Any]], mapping: Mapping) -> str:
    """A format that the mapping names is used for those files that could be in it."""
    if file.type.name == "workbook":
        return "workbook"
    if file.type.name == "word":
        return sessions.WORD
    if file.type.name == "text":
        if mapping.format in (*sessions.TEXT_FORMATS, "text table"):
            return mapping.format
        return sessions.detect(file.source, file.type.start) or "text table"
    if mapping.format in (*JSON_FORMATS, "table of objects"):
        return mapping.format
    if mapping.turns_key or ((mapping.role or mapping.text) and _is_chat(sample, mapping)):
        return TURN_LISTS
    if format := _matching_format(sample, list(JSON_FORMATS), mapping):
        return format
    if turn_lists.has_turns(sample, mapping):
        return TURN_LISTS
    is_native = not sample or any(isinstance(fields.get("turns"), list) for fields in sample)
    return NATIVE if is_native else "table of objects"


def _is_chat(sample: list[dict[str, Any]], mapping: Mapping) -> bool:
    return bool(_matching_format(sample, ["OpenAI messages", "ShareGPT", "ESConv"], mapping))


def _matching_format(sample: list[dict[str, Any]], names: list[str], mapping: Mapping) -> str | None:
    for fields in sample:
        lowered = {name.strip().lower(): value for name, value in fields.items()}
        for name in names:
            # Replies that the user names are read as they are, with no preference between them.
            if JSON_FORMATS[name].matches(lowered) and not (name == PREFERENCES and mapping.replies):
                return name
    return None


def _read_file(file: InputFile, project: label_studio.Project, context: Context) -> Records:
    source = file.source
    if file.format in sessions.FORMATS:
        return sessions.read(source, file.format, context)
    if file.format == "text table":
        return _read_table(tables.from_text(source, context), context)
    if file.format == "workbook":
        return _read_workbook(source, context)
    objects = partial(_objects, file, context)
    if file.format == LABEL_STUDIO:
        return json_objects.to_records(
            objects(), partial(label_studio.record, project, context), "Label Studio"
        )
    if file.format == WHISPER:
        return json_objects.to_records(
            objects(), partial(recordings.whisper, source.stem, context), "Whisper"
        )
    if file.format in JSON_FORMATS:
        return _read_objects(objects, context)
    header = list(dict.fromkeys(chain.from_iterable(_fields(objects()))))
    return tables.read(lambda: sheets.rows_of_objects(objects(), header), context)


def _read_objects(objects: Callable[[], Objects], context: Context) -> Records:
    """Reads objects in the context's format. Each call of `objects` starts again."""
    description = f"{context.format} files"
    if context.format == FLAT_LABEL_STUDIO:
        kinds = label_studio_flat.kind_by_field(objects(), context)
        project = label_studio.survey(_fields(label_studio_flat.tasks(objects(), kinds)))
        tasks = label_studio_flat.tasks(objects(), kinds)
        return json_objects.to_records(tasks, partial(label_studio.record, project, context), description)
    to_record = JSON_FORMATS[context.format].to_record or partial(
        turn_lists.record, turn_lists.propose(_sample(objects()), context.mapping)
    )
    is_chat = context.format in (TURN_LISTS, "OpenAI messages", "ShareGPT")
    chosen = chat_ids.with_ids(objects, context) if is_chat else objects()
    return json_objects.to_records(chosen, partial(to_record, context), description)


def _read_table(table: tables.Table, context: Context) -> Records:
    """A table that a tool exported is read as its JSON would be, unless the user says what its rows are."""
    mapping = context.mapping

    def objects() -> Objects:
        return islice(tool_tables.objects(table()), context.limit)

    if mapping.format in (*TOOLS_WITH_TABLES, TURN_LISTS):
        tool: str | None = mapping.format
    elif mapping.format in TABLE_FORMATS or mapping.row_is or mapping.columns:
        tool = None
    else:
        tool = _matching_format(_sample(objects()), list(TOOLS_WITH_TABLES), mapping)
    if not tool:
        return tables.read(table, context)
    context.format = tool
    return _read_objects(objects, context)


def _read_workbook(source: Source, context: Context) -> Records:
    rows_by_sheet = sheets.workbook(source, context.notes)
    names = _sheets_with_tables(rows_by_sheet, context)
    chosen = context.mapping.sheet
    if chosen == EVERY_SHEET:
        context.notes[SHEET_LEFT_OUT] += len(rows_by_sheet) - len(names)
    elif chosen and chosen not in rows_by_sheet:
        raise Refused(
            f"{source.name} has no sheet {quoted(chosen)} with rows. It has: {', '.join(rows_by_sheet)}."
        )
    elif not chosen and len(names) > 1:
        raise NeedsChoice(
            f"{source.name} has dialogues or answers on several sheets. Which should be read?",
            "sheet",
            {EVERY_SHEET: "all of them"} | dict.fromkeys(names, "only this sheet"),
        )
    records_by_sheet = {
        name: _read_table(partial(iter, rows_by_sheet[name]), context)
        for name in (names if chosen in ("", EVERY_SHEET) else [chosen])
    }
    if len(names) > 1:
        return _records_of_sheets(records_by_sheet, source, context)
    return chain.from_iterable(records_by_sheet.values())


def _sheets_with_tables(rows_by_sheet: dict[str, list[sheets.Row]], context: Context) -> list[str]:
    """Those with usual names for their columns, or else the longest and any that begin as it does."""
    longest = max(rows_by_sheet.values(), key=len, default=[])
    return [name for name, rows in rows_by_sheet.items() if tables.has_header(rows, context)] or [
        name for name, rows in rows_by_sheet.items() if rows[0][1] == longest[0][1]
    ]


def _records_of_sheets(records_by_sheet: dict[str, Records], source: Source, context: Context) -> Records:
    """Each sheet has a plan of its own, and its name goes into the id of a dialogue that has no other."""
    for position, (name, records) in enumerate(records_by_sheet.items()):
        context.file_name = f"{source.stem}, {name}"
        if position:
            context.plans.append(context.plans[-1])
        for record in records:
            for placed in [record, *(record.entries if isinstance(record, Record) else ())]:
                placed.place = f"sheet {name}, {placed.place}"
            yield record

"""Opens each file of an import with the reader that fits it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any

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
from annotation.imports.records import Problem, Reading
from annotation.imports.sources import Source

Fields = dict[str, Any]
LABELS = ("label", "labels", "cats", "entities")
# For each JSON format: how to tell one of its objects, and what makes a dialogue of it. The first to fit wins.
JSON: dict[str, tuple[Callable[[Fields], object], Any]] = {
    "native JSON Lines": (lambda f: "turns" in f or f.keys() >= {"id", "answers"}, native.record),
    "Labelbox": (
        lambda f: f.keys() & {"data_row", "datarow"} or "labelbox" in str(f.get("type")),
        other_tools.labelbox,
    ),
    "OpenAI messages": (lambda f: isinstance(f.get("messages"), list), chats.openai),
    "ShareGPT": (lambda f: isinstance(f.get("conversations"), list), chats.sharegpt),
    "ESConv": (lambda f: isinstance(f.get("dialog"), list), chats.esconv),
    "Label Studio": (lambda f: isinstance(f.get("data"), dict), label_studio.record),
    "Prodigy": (lambda f: f.keys() & {"_input_hash", "_task_hash"}, other_tools.prodigy),
    "doccano": (
        lambda f: f.keys() & {"text", "data"} and any(isinstance(f.get(n), list) for n in LABELS),
        other_tools.doccano,
    ),
    "ConvoKit": (
        lambda f: (
            "text" in f and f.keys() & {"reply-to", "reply_to"} and f.keys() & {"conversation_id", "root"}
        ),
        None,
    ),
    "Reddit posts": (lambda f: f.keys() >= {"subreddit", "title", "selftext"}, None),
    "Reddit comments": (lambda f: f.keys() >= {"link_id", "parent_id", "body"}, None),
}
# These tools number their users afresh in each installation, so the user may overrule the name.
RENAMEABLE = {"Label Studio", "Prodigy", "Labelbox"}
CONVOKIT_EXTRAS = {"conversations.json", "speakers.json", "users.json", "corpus.json", "index.json"}
SAMPLED = 20


def read(found: list[Source], context: Context) -> Iterator[tuple[Source, Reading]]:
    """Files that only make sense together give one reading."""
    kinds = [(source, _format(source, context)) for source in found]
    if corpus := [source for source, kind in kinds if kind == "ConvoKit"]:
        context.format, extra = "ConvoKit", next((s for s in found if s.name == "conversations.json"), None)
        about = next(_objects(extra, context)) if extra else ("", {})
        for source in corpus:
            yield (
                source,
                forums.convokit(
                    context, _objects(source, context), {} if isinstance(about, Problem) else about[1]
                ),
            )
        kinds = [(s, kind) for s, kind in kinds if kind != "ConvoKit" and s.name not in CONVOKIT_EXTRAS]
    if dumps := [s for wanted in ("Reddit posts", "Reddit comments") for s, kind in kinds if kind == wanted]:
        context.format = "Reddit dump"
        yield (
            dumps[-1],
            forums.reddit(context, chain.from_iterable(_objects(source, context) for source in dumps)),
        )
    for source, kind in kinds:
        if not kind.startswith("Reddit"):
            context.format = kind
            yield source, _reading(source, kind, context)


def _objects(source: Source, context: Context) -> Objects:
    if source.suffix == ".parquet":
        every: Objects = ((f"row {number}", row) for number, row in enumerate(sheets.parquet(source), 1))
    else:
        every = json_objects.read(source, context.mapping.encoding)
    with closing(every):  # type: ignore[type-var]
        yield from islice(every, context.limit)


def _format(source: Source, context: Context) -> str:
    if source.suffix in sheets.WORKBOOKS:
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
        if not start.startswith("{") and source.suffix not in (".json", ".jsonl", ".ndjson"):
            return "text table"
    sample = [each[1] for each in islice(_objects(source, context), SAMPLED) if not isinstance(each, Problem)]
    for fields in ({name.strip().lower(): value for name, value in each.items()} for each in sample):
        if name := next((name for name, (fits, _) in JSON.items() if fits(fields)), None):
            return name
    return "table of objects" if sample else "native JSON Lines"


def _reading(source: Source, kind: str, context: Context) -> Reading:
    if kind in JSON:
        return json_objects.converted(
            _objects(source, context), partial(JSON[kind][1], context), f"{kind} files"
        )
    if kind == "text table":
        return tables.read(tables.of_text(source, context), context)
    if kind == "workbook":
        return tables.read(_sheet(source, context).__iter__, context)
    header = list(
        dict.fromkeys(
            name for each in _objects(source, context) if not isinstance(each, Problem) for name in each[1]
        )
    )
    return tables.read(lambda: sheets.of_objects(_objects(source, context), header), context)


def _sheet(source: Source, context: Context) -> list[sheets.Row]:
    book, wanted = sheets.workbook(source), context.mapping.sheet
    if wanted:
        if wanted not in book:
            raise Refused(
                f"{source.name} has no sheet {quoted(wanted)} with rows. It has: {', '.join(book)}."
            )
        return book[wanted]
    fitting = [name for name, rows in book.items() if tables.has_header(rows, context)]
    if len(fitting) > 1:
        raise Refused(
            f"{source.name} has dialogues or answers on several sheets. Name one: {', '.join(fitting)}."
        )
    return book[fitting[0]] if fitting else max(book.values(), key=len, default=[])

"""Finds the id of chats in JSON under a key such as `chatId` or `ticket`."""

from collections.abc import Callable
from itertools import islice

from annotation.core.text import folded
from annotation.imports.readers import columns, likely_ids
from annotation.imports.readers.chats.chat_fields import key_named
from annotation.imports.readers.containers.json_objects import Objects
from annotation.imports.readers.context import Context
from annotation.imports.readers.tables.column_values import are_distinct
from annotation.imports.records import Problem

MAX_SAMPLED = 20


def with_ids(objects: Callable[[], Objects], context: Context) -> Objects:
    """Renames that key to `id`. Each call of `objects` starts again."""
    key = _id_key(objects, context)
    for parsed in objects():
        if key and not isinstance(parsed, Problem):
            parsed[1]["id"] = parsed[1].pop(key)
        yield parsed


def _id_key(objects: Callable[[], Objects], context: Context) -> str:
    sample = [parsed[1] for parsed in islice(objects(), MAX_SAMPLED) if not isinstance(parsed, Problem)]
    names = dict.fromkeys(key for fields in sample for key in fields)
    keys = [key for key in names if likely_ids.ID_NAME.fullmatch(folded(key))]
    keys = [key for key in keys if isinstance(sample[0].get(key), str | int)]
    if context.mapping.id or len(keys) != 1 or key_named(names, *columns.USUAL_NAMES["id"]):
        return ""
    [key] = keys
    ids = [str(parsed[1].get(key, "")) for parsed in objects() if not isinstance(parsed, Problem)]
    words_by_id = dict(zip(ids, map(str, sample), strict=False))
    is_group = folded(key) == folded(context.mapping.group)
    is_id = all(ids) and are_distinct(ids) and not is_group
    return key if is_id and likely_ids.can_be_ids(key, words_by_id, context) else ""

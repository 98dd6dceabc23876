"""What a native dialogue says under keys that the format does not know: an id, a group or answers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from annotation.core.text import folded
from annotation.imports.readers import columns
from annotation.imports.readers.chats import chat_fields, native
from annotation.imports.readers.chats.chat_fields import key_named, pop_named
from annotation.imports.readers.containers.json_objects import flatten
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Record

DIALOGUE_KEYS = {*native.DIALOGUE_KEYS, native.MEASURED}
TURN_KEYS = {"role", "text", "meta"}
CANDIDATE_KEYS = {"source", "text", "after", "meta"}


class Part(NamedTuple):
    """A dialogue, or one of its turns or candidates."""

    fields: dict[str, object]
    known_keys: set[str]
    turn: int | None = None
    candidate: int | None = None

    def other_keys(self) -> list[str]:
        return [key for key in self.fields if key.strip().lower() not in self.known_keys]


def record(context: Context, place: str, fields: dict[str, Any]) -> Record:
    mapping = context.mapping
    if mapping.id:
        fields["id"] = pop_named(fields, mapping.id)
    entries = []
    # An export states `reference`, and has all its answers where they belong.
    if not mapping.without_answers and "reference" not in fields and isinstance(fields.get("turns"), list):
        for part in _parts_with_other_keys(fields):
            entries += _pop_nested_answers(context, place, part)
            entries += _pop_plain_answers(context, place, part, fields)
    dialogue = native.record(context, place, fields)
    if mapping.group:
        dialogue.meta["group"] = pop_named(flatten(dialogue.meta), mapping.group)
    if entries:
        chat_fields.sign(context, entries, dialogue.meta)
        dialogue.entries += entries
    return dialogue


def _parts_with_other_keys(fields: dict[str, object]) -> Iterator[Part]:
    if not fields.keys() <= DIALOGUE_KEYS:
        yield Part(fields, DIALOGUE_KEYS)
    for index, turn in enumerate(_listed(fields, "turns")):
        if isinstance(turn, dict) and len(turn) > 2:
            yield Part(turn, TURN_KEYS, turn=index)
    for index, candidate in enumerate(_listed(fields, "candidates")):
        if isinstance(candidate, dict) and not candidate.keys() <= CANDIDATE_KEYS:
            yield Part(candidate, CANDIDATE_KEYS, candidate=index)


def _listed(fields: dict[str, object], key: str) -> list[object]:
    value = fields.get(key)
    return value if isinstance(value, list) else []


def _pop_nested_answers(context: Context, place: str, part: Part) -> list[Entry]:
    entries = []
    for path in part.other_keys():
        value = part.fields[path]
        objects: list[Any] = value if isinstance(value, list) else [value]
        if objects and all(isinstance(inner, dict) and inner for inner in objects):
            names = chat_fields.question_names(context)
            entries += [
                Entry(f"{place}, key {path}", annotator, key, answer, part.turn, part.candidate)
                for inner in objects
                for annotator, key, answer in chat_fields.pop_inner_answers(context, path, inner, names)
            ]
            if not any(objects):
                del part.fields[path]
    return entries


def _pop_plain_answers(context: Context, place: str, part: Part, dialogue: dict[str, object]) -> list[Entry]:
    names = chat_fields.question_names(context)
    named_keys = set(map(folded, context.mapping.questions.values()))
    annotator_key = key_named(dialogue, context.mapping.annotator_column, *columns.USUAL_NAMES["annotator"])
    # While a codebook is being inferred, any key beside an annotator may turn out to be a question.
    takes_any_key = annotator_key and not context.codebook and part.fields is dialogue
    entries = []
    for key in part.other_keys():
        value = part.fields[key]
        if (
            key in (annotator_key, context.mapping.group or "group")
            or value in (None, "", [])
            or isinstance(value, dict)
        ):
            continue
        if folded(key) in named_keys or (
            (folded(key) in names or takes_any_key) and _has_plain_answers(context, dialogue, annotator_key)
        ):
            del part.fields[key]
            entries.append(Entry(f"{place}, key {key}", "", key, value, part.turn, part.candidate))
        elif folded(key) in names:
            chat_fields.note_kept_as_metadata(context, key, key)
    return entries


def _has_plain_answers(context: Context, dialogue: dict[str, object], annotator_key: str) -> bool:
    """Whoever writes `answers` or `meta` knows the format, in which other keys are metadata. Beside `meta` alone, an
    annotator's name shows that answers are meant."""
    mapping = context.mapping
    if "answers" in dialogue:
        return False
    has_annotator = annotator_key or mapping.annotator or mapping.annotator_per_file or mapping.rater
    return "meta" not in dialogue or bool(has_annotator)

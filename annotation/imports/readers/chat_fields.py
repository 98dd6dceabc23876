"""What a JSON object says beside its turns: an id, answers and metadata."""

from collections.abc import Iterable
from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.readers import columns
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import flatten, id_of
from annotation.imports.records import Entry, Record
from annotation.schema.codebook import Question
from annotation.schema.scenes import Candidate, Turn

PROMPT_ROLES = ("system", "developer")


def key_named(fields: Iterable[str], *names: str) -> str:
    """Returns the key that has the first of these names, in any spelling, or else ""."""
    key_by_name = {folded(key): key for key in fields}
    return next((key_by_name[folded(name)] for name in names if folded(name) in key_by_name), "")


def pop_named(fields: dict[str, Any], name: str) -> Any:
    """Takes out a key that the user named, or that the format requires."""
    if not (key := key_named(fields, name)):
        raise Refused(f"it has no key {quoted(name)}; its keys are {', '.join(list(fields)[:12])}")
    return fields.pop(key)


def pop_annotator(context: Context, fields: dict[str, Any]) -> str:
    if context.mapping.annotator_column:
        return id_of(pop_named(fields, context.mapping.annotator_column))
    return id_of(fields.pop(key_named(fields, *columns.USUAL_NAMES["annotator"]), None))


def question_called(context: Context, name: str) -> Question | None:
    """Returns the codebook's question for which the file has this name."""
    names = [ours for ours, theirs in context.mapping.questions.items() if folded(theirs) == folded(name)]
    return context.codebook.by_name.get(folded(names[0] if names else name)) if context.codebook else None


def record(
    context: Context,
    place: str,
    fields: dict[str, Any],
    turns: list[Turn],
    candidates: list[Candidate] | None = None,
) -> Record:
    """A system prompt becomes metadata. It is no part of the conversation, and could tell annotators where a reply
    came from."""
    mapping = context.mapping
    key = id_of(pop_named(fields, mapping.id) if mapping.id else fields.pop("id", None))
    spoken = [turn for turn in turns if turn["role"] not in PROMPT_ROLES]
    dialogue = Record(place, key, spoken, candidates or [], meta=flatten(fields))
    for candidate in dialogue.candidates:
        candidate["after"] = len(spoken) - 1
    if mapping.group:
        dialogue.meta["group"] = pop_named(dict(dialogue.meta), mapping.group)
    if not mapping.without_answers:
        _move_answers(context, dialogue)
    if prompts := [turn["text"] for turn in turns if turn["role"] in PROMPT_ROLES]:
        dialogue.meta["system"] = "\n".join(prompts)
    return dialogue


def _move_answers(context: Context, dialogue: Record) -> None:
    """Makes answers of the keys of the dialogue, or of a turn, that are named for a question."""
    mapping = context.mapping
    names = set(map(folded, mapping.questions.values()))
    if context.codebook:
        names |= context.codebook.by_name.keys() - set(map(folded, mapping.questions))
    elif key_named(dialogue.meta, mapping.annotator_column, *columns.USUAL_NAMES["annotator"]):
        # While a codebook is being inferred, any key beside an annotator may turn out to be a question.
        other_keys = dict(dialogue.meta)
        pop_annotator(context, other_keys)
        names |= set(map(folded, other_keys))
    meta_by_turn: dict[int | None, dict[str, object]] = {None: dialogue.meta}
    meta_by_turn |= {index: turn["meta"] for index, turn in enumerate(dialogue.turns) if "meta" in turn}
    for index, meta in meta_by_turn.items():
        for key in [key for key in meta if folded(key) in names]:
            dialogue.entries.append(Entry(f"{dialogue.place}, column {key}", "", key, meta.pop(key), index))
    if not dialogue.entries:
        return
    annotator = pop_annotator(context, dialogue.meta)
    for entry in dialogue.entries:
        entry.annotator = annotator

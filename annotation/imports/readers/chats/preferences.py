"""A chosen and a rejected reply, as TRL, HH-RLHF, ShareGPT and the `pairs` export write them."""

import re
from typing import Any

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.chats import chat_fields, chats
from annotation.imports.readers.chats.chat_fields import key_named, pop_named
from annotation.imports.readers.containers.json_objects import make_turn
from annotation.imports.readers.context import Context
from annotation.imports.records import Entry, Record
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Candidate, Turn

HH_SPEAKER = re.compile(r"(?:\A\s*|\r?\n\r?\n)(Human|Assistant): ?")
PROMPT_KEYS = ("conversations", "prompt", "messages", "instruction", "question", "query", "post", "input")
QUESTION = "preference"


def matches(fields: dict[str, object]) -> bool:
    """Columns of these names can also hold only a tick or a number."""
    return all(
        isinstance(value := fields.get(key), list | dict) or (isinstance(value, str) and len(value) > 5)
        for key in ("chosen", "rejected")
    )


def record(context: Context, place: str, fields: dict[str, Any]) -> Record:
    """The replies are put in alphabetical order, so that a position does not give the preference away, and people
    who chose differently judge the same dialogue."""
    chosen, rejected = (_turns(pop_named(fields, key), "assistant") for key in ("chosen", "rejected"))
    if len(chosen) != len(rejected) or not chosen or chosen[:-1] != rejected[:-1]:
        raise Refused("`chosen` and `rejected` must differ only in their last turn")
    # Where the two repeat the conversation, a prompt beside them is only its first turn again.
    prompt = _pop_prompt(context, fields)
    turns = chosen[:-1] or prompt
    if not turns:
        raise Refused(f"it has no prompt; name its key among {', '.join(list(fields)[:12]) or 'its keys'}")
    if chosen[:-1] and prompt and prompt[-1]["text"].strip() not in (turn["text"].strip() for turn in turns):
        turns = prompt + turns
    candidate_by_key = {
        key: Candidate(
            source=str(fields.pop(key_named(fields, f"{key} model"), "")), text=reply["text"], after=0
        )
        for key, reply in (("chosen", chosen[-1]), ("rejected", rejected[-1]))
    }
    candidates = sorted(candidate_by_key.values(), key=lambda candidate: candidate["text"])
    annotator = chat_fields.pop_annotator(context, fields)
    rater = fields.pop("labelled_by", "people")
    # One dialogue of an export can give several pairs, which must stay on one side of every split.
    if "dialogue_id" in fields:
        fields.setdefault("group", fields["dialogue_id"])
    dialogue = chat_fields.record(context, place, fields, turns, candidates)
    if not context.mapping.without_answers:
        is_tie = candidates[0]["text"] == candidates[1]["text"]
        value = "both" if is_tie else candidates.index(candidate_by_key["chosen"])
        entry = Entry(place, annotator, _question(context), value, kind="preference")
        if rater != "people":
            entry.annotator = str(rater)
            entry.section = "suggestions"
        dialogue.entries.append(entry)
    return dialogue


def _pop_prompt(context: Context, fields: dict[str, Any]) -> list[Turn]:
    name = context.mapping.post or key_named(fields, *PROMPT_KEYS)
    if not name:
        return []
    prompt = pop_named(fields, name)
    # Alpaca's layout splits the prompt in two, and keeps the earlier exchanges as pairs.
    if folded(name) == "instruction":
        prompt = "\n".join(filter(None, [prompt, fields.pop("input", None)]))
    earlier = [
        make_turn(role, text)
        for exchange in fields.pop("history", None) or []
        for role, text in zip(("user", "assistant"), exchange, strict=True)
    ]
    turns = earlier + _turns(prompt, "user")
    # A prompt in HH-RLHF's style ends by calling on the assistant.
    return turns if turns and turns[-1]["text"].strip() else turns[:-1]


def _turns(value: Any, role: str) -> list[Turn]:
    """`role` is that of a text that names no speaker."""
    if not isinstance(value, str):
        return [chats.sharegpt_turn(message) for message in (value if isinstance(value, list) else [value])]
    if not HH_SPEAKER.match(value):
        return [make_turn(role, value.strip())]
    pieces = HH_SPEAKER.split(value)[1:]
    return [make_turn(speaker, text.strip()) for speaker, text in zip(pieces[::2], pieces[1::2], strict=True)]


def _question(context: Context) -> str:
    """The file does not name its question, so it is the codebook's only preference unless the user says."""
    if not context.codebook or QUESTION in map(folded, context.mapping.questions.values()):
        return QUESTION
    names = [question.name for question in context.codebook.in_use if kind_of(question).compares_candidates]
    if len(names) > 1:
        raise NeedsChoice(
            "Which question does the choice between `chosen` and `rejected` answer?",
            "questions",
            {f"{name}={QUESTION}": name for name in names},
        )
    return names[0] if names else QUESTION

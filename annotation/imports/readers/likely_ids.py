"""Judges a column or key such as `post_id` or `ticket`, which is not one of the usual names for a dialogue's id."""

import re

from annotation.imports.readers.context import Context

DIALOGUE = "session|chat|thread|case|ticket|call|interview|conversation|convo|dialogue|dialog|discussion"
DIALOGUE_NAME = re.compile(rf"({DIALOGUE})( ?(id|no|nr|num|number))?")
ID_NAME = re.compile(rf"{DIALOGUE_NAME.pattern}|post ?id")
COUNT = re.compile(r"0|[1-9]\d{0,2}")
MAX_ID_LENGTH = 64


def can_be_ids(name: str, words_by_id: dict[str, str], context: Context) -> bool:
    """`words_by_id` has the first values under that name, each with all that its row or object says.

    They are no ids if they only count, as sessions 1 to 3 do, or if they name other dialogues already. A field that
    earlier imports kept as metadata stays so."""
    if not all(0 < len(key) <= MAX_ID_LENGTH and key.isprintable() and " " not in key for key in words_by_id):
        return False
    if not name.lower().endswith("id") and all(map(COUNT.fullmatch, words_by_id)):
        return False
    if any(context.words_by_likely_id.setdefault(key, words) != words for key, words in words_by_id.items()):
        return False
    if context.study is None:
        return True
    dialogues = context.study.dialogues
    return not dialogues.filter(meta__has_key=name).exists() and all(
        word in words_by_id[dialogue.key]
        for dialogue in dialogues.filter(key__in=words_by_id)
        for word in re.findall(r"\w+", dialogue.turns[-1]["text"])
    )

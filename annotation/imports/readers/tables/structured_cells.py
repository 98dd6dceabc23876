"""Cells that hold a JSON list or object, which is nobody's words."""

import re

from annotation.core.errors import quoted
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.columns import ROLE_BY_PART
from annotation.imports.readers.tables.draft import Draft

TURN_LISTS = "lists of turns"
STRUCTURE = re.compile(r"""[\[{][\s\[{]*["'].*[\]}]""", re.DOTALL)


def check_words(draft: Draft) -> None:
    """JSON objects may list their replies."""
    parts = {"text", "post", "transcript", *ROLE_BY_PART}
    if draft.context.format != "table of objects":
        parts.add("reply")
    for index, part in draft.parts.items():
        if part in parts and index not in draft.stated and not draft.is_export:
            check(draft, index, part)


def check(draft: Draft, index: int, other_part: str) -> None:
    cells = draft.sampled(index)
    if 2 * sum(bool(STRUCTURE.fullmatch(cell)) for cell in cells) > len(cells):
        may_list_replies = draft.context.format == "table of objects"
        raise NeedsChoice(
            f"The column {quoted(draft.header[index])} holds lists or objects, and not plain words. "
            "Is each a conversation?",
            "format",
            {TURN_LISTS: "yes, read the turns in it"},
            *([draft.as_part(index, "reply", "no, it lists replies to a post")] if may_list_replies else []),
            draft.as_part(index, other_part, f"no, keep it as it is written, as {other_part}"),
        )

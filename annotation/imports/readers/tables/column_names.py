"""The first step of a table's proposal: the parts that the user gave, and those that the columns' names suggest."""

import re
from copy import copy

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.mapping import Mapping
from annotation.imports.readers import columns
from annotation.imports.readers.columns import ANSWERS_TO, POST, REPLY, SHARED_PARTS, USUAL_NAMES
from annotation.imports.readers.context import Context
from annotation.imports.readers.tables.draft import Draft

# The options of `Mapping` that each name the column for one part.
PART_BY_OPTION = {
    "id": "id",
    "role": "role",
    "text": "text",
    "turn": "turn",
    "post": "post",
    "transcript": "transcript",
    "annotator_column": "annotator",
    "group": "group",
}
# What pandas and R call a column of row numbers.
ROW_NUMBERS = re.compile(r"column 1|unnamed: 0")
# Where the words of ConversationId, HITId or reply2 meet.
WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z])")
MTURK_PREFIX = re.compile(r"^(Input|Answer)\.", re.IGNORECASE)


def header_of(row: list[str]) -> list[str]:
    return [cell.strip() or f"column {number}" for number, cell in enumerate(row, 1)]


def draft_for(row: list[str], context: Context) -> Draft:
    """Reads a row as a header. Columns that the mapping names come first, then those named for a question."""
    header = header_of(row)
    is_mturk = {"hitid", "workerid"} <= set(map(folded, header))
    bare_names = [MTURK_PREFIX.sub("", name) for name in header] if is_mturk else header
    draft = Draft(header, list(map(words_of, bare_names)), context, copy(context.mapping))
    _state_parts(draft)
    if is_mturk:
        _propose_mturk(draft)
    if context.codebook:
        answered = {
            columns.parse_answers_part(draft.parts[index], header[index], context.codebook)[0].id
            for index in draft.answer_columns()
        }
        for index in draft.free_columns():
            question = context.codebook.by_name.get(folded(bare_names[index]))
            if question and question.id not in answered:
                draft.propose(index, columns.answers_part(question.name))
    _propose_usual_names(draft)
    return draft


def words_of(name: str) -> str:
    # Only a header has short cells, and any of the top rows is tried as one.
    return folded(WORD_BOUNDARY.sub(" ", name[:100]))


def named_columns(mapping: Mapping) -> list[tuple[str, str]]:
    """Each column that an option such as --post names, with its part."""
    named = [(name, part) for option, part in PART_BY_OPTION.items() if (name := getattr(mapping, option))]
    named += [(name, "reply") for name in mapping.replies]
    return named + [(name, columns.answers_part(question)) for question, name in mapping.questions.items()]


def columns_of_joined_id(header: list[str], mapping: Mapping) -> dict[str, list[int]]:
    """If the id is given as participant+session, returns that name with those columns. It becomes one more column."""
    index_by_name = {folded(name): index for index, name in enumerate(header_of(header))}
    id_name = mapping.id or next((name for name, part in mapping.columns.items() if folded(part) == "id"), "")
    names = list(map(folded, id_name.split(columns.ID_JOINER)))
    if folded(id_name) in index_by_name or not index_by_name.keys() >= set(names):
        return {}
    return {id_name: [index_by_name[name] for name in names]}


def _state_parts(draft: Draft) -> None:
    mapping = draft.context.mapping
    index_by_name = {folded(name): index for index, name in enumerate(draft.header)}
    for name, part in named_columns(mapping):
        if folded(name) not in index_by_name:
            raise Refused(f"The table has no column {quoted(name)}. {columns.describe_header(draft.header)}")
        earlier_part = draft.parts.setdefault(index_by_name[folded(name)], part)
        # A dialogue is always a group of its own.
        if earlier_part != part and (earlier_part, part) != ("id", "group"):
            raise Refused(f"The column {quoted(name)} cannot be both {earlier_part} and {part}.")
    # The options above overrule a saved plan's columns, which may also be for other files of the import.
    overruled = set(draft.parts.values())
    for name, raw_part in mapping.columns.items():
        part = columns.checked_part(raw_part)
        index = index_by_name.get(folded(name))
        if index is None and part == "occasion":
            indexes = [index_by_name.get(folded(piece), -1) for piece in name.split(columns.ID_JOINER)]
            if -1 not in indexes:
                draft.parts |= dict.fromkeys(indexes, part)
                draft.context.column_names.add(folded(name))
        elif index is not None and index not in draft.parts and part not in overruled:
            if part not in SHARED_PARTS and not part.startswith(ANSWERS_TO) and draft.has(part):
                raise Refused(f"Only one column can be the {part}, and {quoted(name)} is a second.")
            draft.parts[index] = part
    draft.stated = set(draft.parts)


def _propose_mturk(draft: Draft) -> None:
    """A batch of Mechanical Turk has the task's fields under Input., the worker's under Answer., and its own."""
    draft.propose(draft.free_column("worker id"), "annotator")
    if not any(name in USUAL_NAMES["id"] for name in draft.names):
        draft.propose(draft.free_column("hit id"), "id")
    for index in draft.free_columns():
        name = draft.header[index]
        if not MTURK_PREFIX.match(name):
            draft.propose(index, "ignored")
        elif draft.context.codebook is None and name.lower().startswith("answer."):
            draft.propose(index, columns.answers_part(MTURK_PREFIX.sub("", name)))


def _propose_usual_names(draft: Draft) -> None:
    for part, usual_names in USUAL_NAMES.items():
        if part == "id" and draft.has("id and turn"):
            continue
        for name in usual_names:
            draft.propose(draft.free_column(name), part)
    # Beside answers, a user is the one who gave them. Without any, it may be the writer.
    if draft.context.codebook and draft.answer_columns() and not draft.plan.annotator:
        draft.propose(draft.free_column("user id"), "annotator")
    # Confirming that one column is the reply that its name suggests leaves the others as they were.
    if not draft.plan.replies and all(
        REPLY.fullmatch(draft.names[index]) for index in draft.columns("reply")
    ):
        for index in draft.free_columns():
            if REPLY.fullmatch(draft.names[index]):
                draft.propose(index, "reply")
    posts = [index for index in draft.free_columns() if POST.fullmatch(draft.names[index])]
    if len(posts) == 1:
        draft.propose(posts[0], "post")
    for index in draft.free_columns():
        if ROW_NUMBERS.fullmatch(folded(draft.header[index])):
            draft.propose(index, "ignored")


def suggests_dialogues(draft: Draft) -> bool:
    """Whether the names alone make this row the header of dialogues, or of answers about them."""
    has_answers = bool(draft.answer_columns()) or draft.context.codebook is None
    return (
        draft.has("text")
        or draft.has("transcript")
        or (draft.has("post") and (draft.has("reply") or draft.is_stated("post")))
        or (draft.has("id") and has_answers)
    )

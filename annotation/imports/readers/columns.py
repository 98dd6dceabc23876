"""The parts that a table's columns can play, and the layout that follows from a plan."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.mapping import Mapping
from annotation.schema.codebook import Codebook, Question

# Each part, as a plan names it and as the page describes it. A column may also hold answers: see `answers_part`.
PARTS = {
    "id": "Dialogue id",
    "id and turn": "Dialogue id and turn number, as in 8_2",
    "turn": "Turn number",
    "order": "Time or number to sort the turns by",
    "role": "Speaker",
    "text": "Text",
    "post": "Post",
    "reply": "Reply",
    "transcript": "Whole transcript",
    "seeker turn": "A turn of the seeker",
    "supporter turn": "A turn of the supporter",
    "source": "Source of the reply",
    "paired source": "Source of the reply whose name ends alike",
    "candidate": "Candidate's number",
    "occasion": "When the row's metadata was measured",
    "annotator": "Annotator",
    "group": "Group, kept on one side of every split",
    "round": "Round of labelling",
    "reference": "In the reference sample",
    "clean": "Answer is clean",
    "metadata": "Metadata",
    "ignored": "Ignored",
}
ANSWERS_TO = "answers to "
ROLE_BY_PART = {"seeker turn": "seeker", "supporter turn": "supporter"}
# Stands between the names of columns that make up an id together, as in participant+session.
ID_JOINER = "+"
# The parts that any number of columns may play.
SHARED_PARTS = {"reply", "paired source", "occasion", "metadata", "ignored", *ROLE_BY_PART}
COMMON_PARTS = {"id", "annotator", "group", "round", "reference", "clean", "metadata", "ignored"}
# For each kind of row, the parts that it needs, and those that it may have besides the common ones.
NEEDED_PARTS = {
    "turn": {"role", "text"},
    "exchange": set(),
    "post": {"post", "reply"},
    "transcript": {"transcript"},
    "text": {"text"},
    "answers": {"id"},
}
OPTIONAL_PARTS = {
    "turn": {"turn", "id and turn", "order", "candidate", "source"},
    "exchange": {"order", *ROLE_BY_PART},
    "post": {"source", "paired source"},
    "transcript": set(),
    "text": {"role"},
    "answers": {"turn", "candidate", "source", "paired source", "reply", "occasion"},
}

# For each part, the names that its column usually has, the likeliest first.
USUAL_NAMES = {
    "id": ["dialogue id", "dialog id", "conversation id", "conv id", "transcript id", "id"],
    "role": ["role", "speaker", "interlocutor"],
    "text": ["text", "utterance text", "utterance", "content", "message"],
    "turn": ["turn", "turn id", "utterance id"],
    "transcript": ["transcript", "full conversation", "conversation", "dialogue", "dialog", "chat"],
    "annotator": ["annotator", "annotator id", "coder", "coder id", "rater", "rater id", "worker id"],
    "group": ["group"],
}
REPLY = re.compile(r"(.* )?(reply|response|comment)( (text|post|body|\d+|[a-z]))?")
POST = re.compile(r"(.* )?(post|prompt|selftext|query)( (text|body))?")
# Columns that an export writes, and an import honours.
EXPORT_COLUMNS = ["reference", "clean", "round", "candidate", "source"]
# The metadata field `group` decides the reference sample, so a column of that name that is no group is kept as this.
PLAIN_GROUP = "group label"


class AnswerColumn(NamedTuple):
    position: int
    question: Question
    # Whose answers the whole column holds, or "".
    annotator: str


@dataclass
class Columns:
    """A plan, with each column given by its index in the header."""

    header: list[str]
    plan: Mapping
    by_part: dict[str, int] = field(default_factory=dict)
    replies: list[int] = field(default_factory=list)
    # For each column that holds a turn, whose it is, in the order of the turns.
    role_by_turn: dict[int, str] = field(default_factory=dict)
    occasions: list[int] = field(default_factory=list)
    # For a reply's column, the column that names its source.
    source_by_reply: dict[int, int] = field(default_factory=dict)
    answers: list[AnswerColumn] = field(default_factory=list)
    # By the name of the metadata field.
    meta: dict[str, int] = field(default_factory=dict)

    def cell(self, row: list[str], part: str) -> str:
        """Returns "" if no column plays the part."""
        return row[self.by_part[part]] if part in self.by_part else ""

    def refuse_empty(self, part: str) -> Refused:
        return Refused(f"the column {self.header[self.by_part[part]]} is empty")


def following(plan: Mapping, header: list[str], codebook: Codebook | None) -> Columns:
    """The plan gives a part to every column of the header."""
    columns = Columns(header, plan)
    for index, name in enumerate(header):
        part = plan.columns[name]
        if part.startswith(ANSWERS_TO):
            columns.answers.append(AnswerColumn(index, *parse_answers_part(part, name, codebook)))
        elif part == "reply":
            columns.replies.append(index)
        elif part in ROLE_BY_PART:
            columns.role_by_turn[index] = ROLE_BY_PART[part]
        elif part == "occasion":
            columns.occasions.append(index)
        elif part == "metadata":
            columns.meta[PLAIN_GROUP if name == "group" else name] = index
        elif part == "paired source":
            columns.source_by_reply[_paired_reply(name, plan, header)] = index
        elif part != "ignored":
            columns.by_part[part] = index
        # These stay in the metadata under their own names too.
        if part in ("group", "order") or (part in ("source", "paired source") and plan.row_is == "post"):
            columns.meta[name] = index
    if "group" in columns.by_part:
        columns.meta["group"] = columns.by_part["group"]
    columns.role_by_turn = {
        index: columns.role_by_turn[index] for index in in_numbered_order(list(columns.role_by_turn), header)
    }
    if plan.replies:
        columns.replies = [header.index(name) for name in plan.replies]
    return columns


def in_numbered_order(indexes: list[int], header: list[str]) -> list[int]:
    """Puts therapist_1 before client_2, if every name has one number. Otherwise they stay from left to right."""
    numbers = {index: re.findall(r"\d{1,9}", header[index]) for index in indexes}
    if any(len(digits) != 1 for digits in numbers.values()):
        return indexes
    return sorted(indexes, key=lambda index: int(numbers[index][0]))


def ending(name: str) -> str:
    """What pairs model_a with response_a, or Model1 with Reply1."""
    return folded(name)[-1:]


def _paired_reply(source_name: str, plan: Mapping, header: list[str]) -> int:
    replies = [
        name for name in header if plan.columns[name] == "reply" and ending(name) == ending(source_name)
    ]
    if len(replies) != 1:
        raise Refused(
            f"The column {quoted(source_name)} is a paired source, so exactly one reply's name must end as its own "
            "does, like response_a beside model_a."
        )
    return header.index(replies[0])


def answers_part(question_name: str, annotator: str = "") -> str:
    return f"{ANSWERS_TO}{question_name} by {annotator}" if annotator else f"{ANSWERS_TO}{question_name}"


def parse_answers_part(part: str, column: str, codebook: Codebook | None) -> tuple[Question, str]:
    """Returns the question and the annotator. While a codebook is being inferred, the question has only a name."""
    name = part.removeprefix(ANSWERS_TO).strip()
    annotator = ""
    is_question = folded(name) in codebook.by_name if codebook else folded(name) == folded(column)
    if " by " in name and not is_question:
        name, _, annotator = name.rpartition(" by ")
    if codebook is None:
        return Question.model_construct(name=name, kind="", options=[]), annotator
    # An inferred codebook adds "label" to a name that tables reserve.
    inferred = None if folded(name) in codebook.by_name else codebook.by_name.get(folded(f"{name} label"))
    return inferred or codebook.named(name), annotator


def checked_part(part: str) -> str:
    """Returns the part as a plan spells it."""
    if part.lower().startswith(ANSWERS_TO):
        return ANSWERS_TO + part[len(ANSWERS_TO) :]
    if folded(part) not in PARTS:
        raise Refused(
            f"{quoted(part)} is not a part that a column can play ({', '.join(PARTS)}, or {ANSWERS_TO}QUESTION)."
        )
    return folded(part)


def describe_header(header: list[str]) -> str:
    return f"Its columns are: {', '.join(name[:40] for name in header[:30])}."

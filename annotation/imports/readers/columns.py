"""Works out what each column of a table holds."""

import re
from dataclasses import dataclass

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.schema.codebook import Question

# For each field, the names that its column usually has, the likeliest first.
USUAL_NAMES = {
    "id": ["dialogue id", "dialog id", "conversation id", "conv id", "transcript id", "id"],
    "role": ["role", "speaker", "interlocutor"],
    "text": ["text", "utterance text", "utterance", "content", "message"],
    "turn": ["turn", "turn id", "utterance id"],
    "transcript": ["transcript", "full conversation", "conversation", "dialogue", "dialog", "chat"],
    "annotator_column": ["annotator", "annotator id", "coder", "coder id", "rater", "rater id", "worker id"],
    "group": ["group"],
}
# A table's shape says what one row is: a turn, a post with replies, a transcript, a lone text, or only ratings.
FIELDS_BY_SHAPE = {
    "turns": ("role", "text", "turn"),
    "pairs": ("post",),
    "transcripts": ("transcript",),
    "texts": ("text", "role"),
    "ratings": ("turn",),
    None: (),
}
CANDIDATE_COLUMNS = ["candidate", "source"]
# Columns that an export writes, and an import honours.
EXPORT_COLUMNS = ["reference", "clean", "round", *CANDIDATE_COLUMNS]
REPLY = re.compile(r"(.* )?(reply|response|comment)( (text|post|body|\d+|[a-z]))?")
POST = re.compile(r"(.* )?(post|prompt|selftext|query)( (text|body))?")
# What pandas and R call a column of row numbers.
ROW_NUMBERS = re.compile(r"column 1|unnamed: 0")


@dataclass
class Columns:
    """Each column is given by its index in the header."""

    header: list[str]
    # A key of `FIELDS_BY_SHAPE`. None means that this row is not a header.
    shape: str | None
    by_field: dict[str, int]
    replies: list[int]
    questions: list[tuple[Question, int]]
    meta: list[int]

    def cell(self, row: list[str], field: str) -> str:
        """Returns "" if the table has no column for the field."""
        return row[self.by_field[field]] if field in self.by_field else ""


def identify(header: list[str], context: Context) -> Columns:
    """Columns that the mapping names are assigned first, then those named for a question, then those with usual
    names. The rest are metadata."""
    mapping = context.mapping
    codebook = context.codebook
    names = [folded(name) for name in header]

    def index_of(name: str) -> int:
        if folded(name) not in names:
            raise Refused(f"The table has no column {quoted(name)}. {describe_header(header)}")
        return names.index(folded(name))

    by_field = {
        field: index_of(name) for field in [*USUAL_NAMES, "post"] if (name := getattr(mapping, field))
    }
    replies = [index_of(name) for name in mapping.replies]
    questions = []
    if codebook:
        mapped = {codebook.named(name).id: index_of(column) for name, column in mapping.questions.items()}
        taken = {*by_field.values(), *replies, *mapped.values()}
        for question in codebook.questions:
            if question.id in mapped:
                questions.append((question, mapped[question.id]))
            elif folded(question.name) in names and index_of(question.name) not in taken:
                questions.append((question, index_of(question.name)))
    question_columns = [index for _, index in questions]
    used = {*by_field.values(), *replies, *question_columns}
    unused = {name: index for index, name in enumerate(names) if index not in used}
    for field, usual_names in USUAL_NAMES.items():
        # Beside answers, a user is the one who gave them. Without any, it may be the writer.
        if field == "annotator_column" and questions:
            usual_names = [*usual_names, "user id"]
        if field not in by_field and (name := next((name for name in usual_names if name in unused), "")):
            by_field[field] = unused.pop(name)

    shape = _detect_shape(mapping, by_field, replies, unused, has_answers=bool(questions) or not codebook)
    needed = {"id", "annotator_column", "group", *FIELDS_BY_SHAPE[shape]}
    by_field = {field: index for field, index in by_field.items() if field in needed}
    has_candidates = "candidate" in unused and shape in ("turns", "ratings")
    for name in EXPORT_COLUMNS:
        if (
            name in unused
            and unused[name] not in replies
            and (has_candidates or name not in CANDIDATE_COLUMNS)
        ):
            by_field[name] = unused[name]
    if by_field.keys() >= {"reference", "clean"} and "split" in unused:
        by_field["split"] = unused["split"]
    # The group's column stays in the metadata under its own name too.
    used = {*(index for field, index in by_field.items() if field != "group"), *replies, *question_columns}
    meta = [
        index for index, name in enumerate(names) if index not in used and not ROW_NUMBERS.fullmatch(name)
    ]
    if not codebook:
        # While a codebook is being inferred, any of these may turn out to be a question.
        questions = [
            (Question.model_construct(name=header[index], kind="", options=[]), index) for index in meta
        ]
    return Columns(header, shape, by_field, replies, [] if mapping.without_answers else questions, meta)


def _detect_shape(
    mapping: Mapping,
    by_field: dict[str, int],
    replies: list[int],
    unused: dict[str, int],
    *,
    has_answers: bool,
) -> str | None:
    """Returns the table's shape, and adds the columns that this shape implies to `by_field` and `replies`."""
    if mapping.only_answers:
        return "ratings" if "id" in by_field and has_answers else None
    if mapping.transcript:
        return "transcripts"
    has_turn_columns = by_field.keys() >= {"role", "text"}
    if not (replies or mapping.post):
        # Beside a role and a text, a column called "dialogue" or "conversation" holds an id.
        if has_turn_columns and "id" not in by_field and "transcript" in by_field:
            by_field["id"] = by_field.pop("transcript")
        if has_turn_columns and "id" in by_field:
            return "turns"
        if mapping.text:
            return "texts"
    reply_columns = replies or [index for name, index in unused.items() if REPLY.fullmatch(name)]
    if mapping.post:
        post_columns = [by_field["post"]]
    else:
        post_columns = [
            index for name, index in unused.items() if POST.fullmatch(name) and index not in reply_columns
        ]
    if not post_columns and "text" in by_field:
        post_columns = [by_field["text"]]
    if reply_columns and len(post_columns) == 1 and (mapping.post or not has_turn_columns):
        by_field["post"] = post_columns[0]
        replies[:] = reply_columns
        return "pairs"
    if mapping.post:
        by_field["text"] = by_field["post"]
        return "texts"
    if "transcript" in by_field:
        return "transcripts"
    if "text" in by_field:
        # With turn numbers or speakers, the rows are turns that lack an id or a role.
        return None if by_field.keys() & {"role", "turn"} or reply_columns else "texts"
    return (
        "ratings" if "id" in by_field and has_answers and not (post_columns or "role" in by_field) else None
    )


def describe_header(header: list[str]) -> str:
    return f"Its columns are: {', '.join(name[:40] for name in header[:30])}."

"""Works out what each column of a table holds."""

import re
from dataclasses import dataclass

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.readers.context import Context
from annotation.schema.codebook import Question

NAMES = {
    "id": ["dialogue id", "dialog id", "conversation id", "conv id", "transcript id", "id"],
    "role": ["role", "speaker", "interlocutor"],
    "text": ["text", "utterance text", "utterance", "content", "message"],
    "turn": ["turn", "turn id", "utterance id"],
    "transcript": ["transcript", "full conversation", "conversation", "dialogue", "dialog", "chat"],
    "annotator_column": ["annotator", "annotator id", "coder", "coder id", "rater", "rater id", "worker id"],
    "group": ["group"],
}
# Columns that an export writes, and an import honours.
OWN = ["reference", "clean", "round", "candidate", "source"]
REPLY = re.compile(r"(.* )?(reply|response|comment)( (text|post|body|\d+|[a-z]))?")
POST = re.compile(r"(.* )?(post|prompt|selftext|query)( (text|body))?")
# What pandas and R call a column of row numbers.
COUNTER = re.compile(r"column 1|unnamed: 0")


@dataclass
class Columns:
    header: list[str]
    shape: str | None
    found: dict[str, int]
    replies: list[int]
    questions: list[tuple[Question, int]]
    meta: list[int]

    def get(self, row: list[str], name: str) -> str:
        return row[self.found[name]] if name in self.found else ""


def identify(header: list[str], context: Context) -> Columns:
    names, mapping, codebook = [folded(name) for name in header], context.mapping, context.codebook

    def named(name: str) -> int:
        if folded(name) not in names:
            raise Refused(f"The table has no column {quoted(name)}. {listed(header)}")
        return names.index(folded(name))

    found = {field: named(name) for field in [*NAMES, "post"] if (name := getattr(mapping, field))}
    replies = [named(name) for name in mapping.replies]
    questions = []
    if codebook:
        given = {codebook.named(question).id: named(column) for question, column in mapping.questions.items()}
        taken = {*found.values(), *replies, *given.values()}
        own = {q.id: names.index(folded(q.name)) for q in codebook.questions if folded(q.name) in names}
        columns = {pk: index for pk, index in own.items() if index not in taken} | given
        questions = [
            (question, columns[question.id]) for question in codebook.questions if question.id in columns
        ]
    used = {*found.values(), *replies, *(index for _, index in questions)}
    free = {name: index for index, name in enumerate(names) if index not in used}
    # Beside answers, a user is the one who gave them. Without any, it may be the writer.
    for field, usual in (
        NAMES | {"annotator_column": NAMES["annotator_column"] + ["user id"] * bool(questions)}
    ).items():
        if field not in found and (name := next((name for name in usual if name in free), "")):
            found[field] = free.pop(name)

    shape = _shape(context, found, replies, free, has_answers=bool(questions) or not codebook)
    kept = {"id", "annotator_column", "group", *SHAPES.get(shape, ())}
    found = {field: index for field, index in found.items() if field in kept}
    extra = OWN if "candidate" in free and shape in ("turns", "ratings") else OWN[:3]
    found |= {name: free[name] for name in extra if name in free and free[name] not in replies}
    if found.keys() >= {"reference", "clean"} and "split" in free:
        found["split"] = free["split"]
    # The group's column stays in the metadata under its own name too.
    used = {*(i for field, i in found.items() if field != "group"), *replies, *(i for _, i in questions)}
    meta = [index for index, name in enumerate(names) if index not in used and not COUNTER.fullmatch(name)]
    if not codebook:
        questions = [
            (Question.model_construct(name=header[index], kind="", options=[]), index) for index in meta
        ]
    return Columns(header, shape, found, replies, [] if mapping.without_answers else questions, meta)


SHAPES = {
    "turns": ("role", "text", "turn"),
    "pairs": ("post",),
    "transcripts": ("transcript",),
    "texts": ("text", "role"),
    "ratings": ("turn",),
    None: (),
}


def _shape(
    context: Context, found: dict[str, int], replies: list[int], free: dict[str, int], *, has_answers: bool
) -> str | None:
    """Fills in the post and the replies, where that is the shape."""
    mapping = context.mapping
    if mapping.only_answers:
        return "ratings" if "id" in found and has_answers else None
    if mapping.transcript:
        return "transcripts"
    if not (replies or mapping.post):
        if found.keys() >= {"role", "text"} and "id" not in found and "transcript" in found:
            found["id"] = found.pop("transcript")
        if found.keys() >= {"id", "role", "text"}:
            return "turns"
        if mapping.text:
            return "texts"
    guessed = replies or [index for name, index in free.items() if REPLY.fullmatch(name)]
    posts = (
        [found["post"]]
        if mapping.post
        else [i for name, i in free.items() if POST.fullmatch(name) and i not in guessed]
    )
    posts = posts or [found[name] for name in ("text",) if name in found]
    if guessed and len(posts) == 1 and not (found.keys() >= {"role", "text"} and not mapping.post):
        found["post"], replies[:] = posts[0], guessed
        return "pairs"
    if mapping.post:
        found["text"] = found["post"]
        return "texts"
    if "transcript" in found:
        return "transcripts"
    if "text" in found:
        # With turn numbers or speakers, the rows are turns that lack an id or a role.
        return None if found.keys() & {"role", "turn"} or guessed else "texts"
    return "ratings" if "id" in found and has_answers and not (posts or "role" in found) else None


def listed(header: list[str]) -> str:
    return f"Its columns are: {', '.join(name[:40] for name in header[:30])}."

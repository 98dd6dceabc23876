"""Works out what each column of a table holds."""

import re
from dataclasses import dataclass

from annotation.codebooks.spec import Codebook, Question
from annotation.errors import Refused, quoted
from annotation.files.records import Mapping
from annotation.text import folded

NAMES = {
    "id": ["dialogue id", "dialog id", "conversation id", "transcript id", "id"],
    "role": ["role", "speaker", "interlocutor"],
    "text": ["text", "utterance text", "utterance", "content", "message"],
    "turn": ["turn", "turn id", "utterance id"],
    "annotator_column": ["annotator", "annotator id"],
    "group": ["group"],
}
# Columns that an export writes, and an import honours.
OWN = ["reference", "clean", "round", "candidate", "source"]
REPLY = re.compile(r"(.* )?(reply|response|comment)( (text|post|body|\d+|[a-z]))?")
POST = re.compile(r"(.* )?(post|prompt|selftext)( (text|body))?")


@dataclass
class Columns:
    header: list[str]
    found: dict[str, int]
    replies: list[int]
    questions: list[tuple[Question, int]]
    meta: list[int]

    def get(self, row: list[str], name: str) -> str:
        return row[self.found[name]] if name in self.found else ""

    @property
    def shape(self) -> str | None:
        if "post" in self.found and self.replies:
            return "pairs"
        return "turns" if self.found.keys() >= {"id", "role", "text"} else None


def identify(header: list[str], codebook: Codebook, mapping: Mapping) -> Columns:
    names = [folded(name) for name in header]

    def named(name: str) -> int:
        if folded(name) not in names:
            raise Refused(f"The table has no column {quoted(name)}. {listed(header)}")
        return names.index(folded(name))

    given = {codebook.named(question).id: named(column) for question, column in mapping.questions.items()}
    questions = [
        (question, given[question.id] if question.id in given else names.index(folded(question.name)))
        for question in codebook.questions
        if question.id in given or folded(question.name) in names
    ]
    found = {field: named(name) for field in [*NAMES, "post"] if (name := getattr(mapping, field))}
    replies = [named(name) for name in mapping.replies]
    used = {*found.values(), *replies, *(index for _, index in questions)}
    free = {name: index for index, name in enumerate(names) if index not in used}
    for field, usual in NAMES.items():
        if field not in found and (name := next((name for name in usual if name in free), "")):
            found[field] = free.pop(name)

    if replies or "post" in found or not found.keys() >= {"role", "text"}:
        replies = replies or [index for name, index in free.items() if REPLY.fullmatch(name)]
        posts = [index for name, index in free.items() if POST.fullmatch(name) and index not in replies]
        if "post" not in found and len(posts or ("text" in found) * [0]) == 1:
            found["post"] = posts[0] if posts else found["text"]
    if "post" in found and replies:
        found = {field: index for field, index in found.items() if field not in ("role", "text", "turn")}
    own = OWN if "candidate" in free and "text" in found else OWN[:3]
    found |= {name: free[name] for name in own if name in free and free[name] not in replies}

    # The group's column stays in the metadata under its own name too.
    used = {index for field, index in found.items() if field != "group"} | {
        *replies,
        *(i for _, i in questions),
    }
    meta = [index for index in range(len(header)) if index not in used]
    return Columns(header, found, replies, [] if mapping.without_answers else questions, meta)


def listed(header: list[str]) -> str:
    return f"Its columns are: {', '.join(name[:40] for name in header[:30])}."

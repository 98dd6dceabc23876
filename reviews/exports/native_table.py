"""The native table: a row for each turn or candidate, and for each person who answered about it."""

from collections.abc import Iterator

from annotation.core.text import folded
from annotation.db import sql
from annotation.imports.readers import columns
from annotation.models import Study
from annotation.schema.codebook import Codebook
from annotation.schema.scenes import Candidate, Turn
from reviews.exports.native_file import NativeDialogue

FIXED_COLUMNS = [
    "dialogue_id",
    "turn",
    "candidate",
    "source",
    "role",
    "text",
    "reference",
    "annotator",
    "clean",
    "round",
    "split",
]
META_FIELDS = """
SELECT jsonb_object_keys(meta) FROM annotation_dialogue WHERE study_id = %(study)s
UNION
SELECT jsonb_object_keys(part) FROM annotation_dialogue, jsonb_path_query(turns || candidates, '$[*].meta') part
WHERE study_id = %(study)s ORDER BY 1
"""
# Whose row it is: the annotator, whether the answers are clean, and the round.
RowOwner = tuple[str | None, bool | None, str | None]
# For each owner, the value that they gave for each question's name.
AnswerRows = dict[RowOwner, dict[str, object]]
# A turn that no one answered about still gets one row.
UNANSWERED: AnswerRows = {(None, None, None): {}}


class NativeTable:
    def __init__(self, study: Study) -> None:
        self.question_names = [question.name for question in study.codebook.questions]
        self.meta_fields = [name for (name,) in sql.rows(META_FIELDS, {"study": study.pk})]
        reserved = [*FIXED_COLUMNS, *columns.EXPORT_COLUMNS, *self.question_names]
        self.columns = [*FIXED_COLUMNS, *self.question_names, *_distinct_names(self.meta_fields, reserved)]

    def rows(self, dialogue: NativeDialogue, codebook: Codebook) -> Iterator[list[object]]:
        by_turn: dict[int, AnswerRows] = {}
        by_candidate: dict[int, AnswerRows] = {}
        last_turn = len(dialogue["turns"]) - 1
        for answer in dialogue["answers"]:
            if "candidate" in answer:
                answer_rows = by_candidate.setdefault(answer["candidate"], {})
            else:
                # An answer about the whole dialogue goes on its last turn.
                answer_rows = by_turn.setdefault(answer.get("turn", last_turn), {})
            owner = answer["annotator"], answer["clean"], answer.get("round")
            answer_rows.setdefault(owner, {})[answer["question"]] = answer["value"]
        for index, turn in enumerate(dialogue["turns"]):
            position = (index, None, None, turn["role"])
            yield from self._message_rows(dialogue, turn, position, by_turn.get(index, UNANSWERED))
        for index, reply in enumerate(dialogue["candidates"]):
            reply_position = (reply["after"], index, reply["source"], None)
            yield from self._message_rows(
                dialogue, reply, reply_position, by_candidate.get(index, UNANSWERED)
            )

    def _message_rows(
        self,
        dialogue: NativeDialogue,
        message: Turn | Candidate,
        position: tuple[int, int | None, str | None, str | None],
        answer_rows: AnswerRows,
    ) -> list[list[object]]:
        """`position` fills the columns turn, candidate, source and role."""
        meta = dialogue["meta"] | message.get("meta", {})
        meta_cells = [as_cell(meta.get(field)) for field in self.meta_fields]
        return [
            [
                dialogue["id"],
                *position,
                message["text"],
                dialogue["reference"],
                *owner,
                dialogue["split"],
                *[as_cell(value_by_question.get(name)) for name in self.question_names],
                *meta_cells,
            ]
            for owner, value_by_question in answer_rows.items()
        ]


def _distinct_names(meta_fields: list[str], reserved: list[str]) -> Iterator[str]:
    """Metadata that shares a name with another column gets a prefix."""
    taken = set(map(folded, reserved))
    for name in meta_fields:
        while folded(name) in taken:
            name = f"meta_{name}"
        taken.add(folded(name))
        yield name


def as_cell(value: object) -> object:
    """Joins a list of plain names with semicolons, and writes any other list or object as JSON."""
    if (
        isinstance(value, list)
        and value
        and all(isinstance(name, str) and not {*";|,\n["} & {*name} for name in value)
    ):
        return "; ".join(value)
    return sql.as_json(value) if isinstance(value, list | dict) else value

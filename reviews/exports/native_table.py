"""The native table: a row for each turn or candidate, and for each person who answered about it."""

from collections.abc import Iterator
from typing import Any

from annotation.core.text import folded
from annotation.db import sql
from annotation.imports.readers import columns
from annotation.models import Study
from annotation.schema.codebook import Codebook

FIXED = [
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
META_NAMES = """
SELECT jsonb_object_keys(meta) FROM annotation_dialogue WHERE study_id = %(study)s
UNION
SELECT jsonb_object_keys(part) FROM annotation_dialogue, jsonb_path_query(turns || candidates, '$[*].meta') part
WHERE study_id = %(study)s ORDER BY 1
"""


class NativeTable:
    def __init__(self, study: Study) -> None:
        self.questions = [question.name for question in study.codebook.questions]
        self.meta = [name for (name,) in sql.rows(META_NAMES, {"study": study.pk})]
        self.columns = [*FIXED, *self.questions, *_apart(self.meta, [*FIXED, *columns.OWN, *self.questions])]

    def rows(self, dialogue: dict[str, Any], codebook: Codebook) -> Iterator[list[Any]]:
        # An answer about the whole dialogue goes on its last turn.
        last = len(dialogue["turns"]) - 1
        said: dict[Any, dict[Any, dict[str, Any]]] = {}
        for entry in dialogue["answers"]:
            place = (
                ("candidate", entry["candidate"])
                if "candidate" in entry
                else ("turn", entry.get("turn", last))
            )
            who = entry["annotator"], entry["clean"], entry.get("round")
            said.setdefault(place, {}).setdefault(who, {})[entry["question"]] = entry["value"]
        for kind in ("turn", "candidate"):
            for index, part in enumerate(dialogue[f"{kind}s"]):
                start = [dialogue["id"], part.get("after", index), index if kind == "candidate" else None]
                start += [part.get("source"), part.get("role"), part["text"], dialogue["reference"]]
                own = dialogue["meta"] | part.get("meta", {})
                end = [as_cell(own.get(name)) for name in self.meta]
                for who, values in said.get((kind, index), {(None, None, None): {}}).items():
                    yield [
                        *start,
                        *who,
                        dialogue["split"],
                        *(as_cell(values.get(name)) for name in self.questions),
                        *end,
                    ]


def _apart(names: list[str], taken: list[str]) -> Iterator[str]:
    """Metadata that shares a name with another column gets a prefix."""
    used = set(map(folded, taken))
    for name in names:
        while folded(name) in used:
            name = f"meta_{name}"
        used.add(folded(name))
        yield name


def as_cell(value: object) -> object:
    if (
        isinstance(value, list)
        and value
        and all(isinstance(v, str) and not {*";|,\n["} & {*v} for v in value)
    ):
        return "; ".join(value)
    return sql.as_json(value) if isinstance(value, list | dict) else value

"""A study's dialogues with all that was said about them, one at a time, in the shape of the native file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import orjson

from annotation.core.text import draw
from annotation.db import sql
from annotation.imports.readers.native import MEASURED, SHOWN
from annotation.models import Study
from annotation.schema.cells import cell_of
from annotation.schema.kinds import kind_of

BATCH = 1_000
VALIDATION_SHARE = 0.1
Entry = dict[str, Any]

DIALOGUES = """SELECT id, key, "group", reference, meta::text, turns::text, candidates::text FROM annotation_dialogue
               WHERE study_id = %s ORDER BY id"""
OF_ITEMS = """SELECT i.dialogue_id, i.round_id, i.turn, {} FROM annotation_item i JOIN {} x ON x.item_id = i.id {}
              WHERE i.round_id = ANY(%s) ORDER BY i.dialogue_id, i.id, {}"""
ANSWERS = OF_ITEMS.format(
    """CASE WHEN x.slot_id IS NOT NULL THEN 'answers' WHEN x.score IS NULL THEN 'kept_aside' ELSE 'checks' END,
       x.member_id, x."values"::text, x.clean_values::text, x.seconds, to_json(x.created_at)::text,
       x.codebook_version, x.score, l.withheld, l.suggestion::text""",
    "annotation_answer",
    "LEFT JOIN annotation_lease l ON l.member_id = x.member_id AND l.item_id = x.item_id AND l.suggestion IS NOT NULL",
    "x.id",
)
DECISIONS = OF_ITEMS.format(
    "key, value::text, ambiguous, rule, member_id, votes", "annotation_decision", "AND current", "x.id"
)
NARROWED = """
SELECT d.id, json_object_agg(r.name, shown)::text FROM (
    SELECT dialogue_id, round_id, array_remove(array_agg(place ORDER BY place), NULL) AS shown
    FROM annotation_item LEFT JOIN unnest(candidates) place ON true WHERE round_id = ANY(%s) GROUP BY 1, 2) i
JOIN annotation_dialogue d ON d.id = i.dialogue_id JOIN annotation_round r ON r.id = i.round_id
WHERE cardinality(shown) < jsonb_array_length(d.candidates) GROUP BY d.id
"""
MEASUREMENTS = """SELECT x.dialogue_id, 0, NULL, m.kind, x."values"::text, x.lines::text, x.reason
                  FROM annotation_measurement x JOIN annotation_measure m ON m.id = x.measure_id
                  WHERE m.study_id IN (SELECT study_id FROM annotation_round WHERE id = ANY(%s)) ORDER BY 1, m.id"""
SUGGESTIONS = OF_ITEMS.format('rater_id, "values"::text', "annotation_suggestion", "", "rater_id")


@dataclass
class Export:
    study: Study
    # Annotators' own names, in place of pseudonyms.
    names: bool = False
    # For formats that hold one table, or one question.
    table: str = "answers"
    question: str = ""
    # For pairs: whose verdicts, if not people's, and the ratings to rank by, as "name=1.5, other=1".
    rater: str = ""
    weights: str = ""

    def people(self) -> dict[int, str]:
        return {
            member.pk: member.name if self.names else member.pseudonym for member in self.study.members.all()
        }

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {
            member.name.lower(): member.pseudonym for member in self.study.members.all() if not self.names
        }

    def rename_within(self, parts: list[dict[str, Any]]) -> None:
        """A table's column that differs by annotator is kept in a turn's metadata, under each one's name."""
        for meta in (part["meta"] for part in parts if "meta" in part):
            for field, own in meta.items():
                if isinstance(own, dict):
                    meta[field] = {
                        self._renamed.get(name.lower(), name): value for name, value in own.items()
                    }


def native_dialogues(export: Export, *, parsed: bool = True) -> Iterator[dict[str, Any]]:
    """Unless `parsed`, texts and metadata stay as JSON that only orjson can write out, which is quicker."""
    study, entries = export.study, _Entries(export)
    readers: list[tuple[str, Any]] = [(ANSWERS, entries.answers)]
    readers += [(DECISIONS, entries.decisions)] * study.decisions.filter(current=True).exists()
    readers += [(SUGGESTIONS, entries.suggestions)] * bool(entries.raters)
    readers += [(MEASUREMENTS, _measured)] * study.measures.exists()

    def parts(text: str) -> Any:
        if not parsed and '"meta": {' not in text:
            return orjson.Fragment(text)
        found = orjson.loads(text)
        export.rename_within(found)
        return found

    # Every query runs in the dialogues' order, so they are read side by side.
    rounds = list(study.rounds.values_list("pk", flat=True))
    streams = [
        groupby(chain.from_iterable(sql.batches(query, [rounds])), itemgetter(0)) for query, _ in readers
    ]
    narrowed = dict(sql.rows(NARROWED, [rounds])) if len(rounds) > 1 else {}
    heads = [next(stream, None) for stream in streams]
    for pk, key, group, reference, meta, turns, candidates in chain.from_iterable(
        sql.batches(DIALOGUES, [study.pk], BATCH)
    ):
        dialogue = {
            "id": key,
            "meta": orjson.loads(meta) if parsed else orjson.Fragment(meta),
            "reference": reference,
            "split": "test"
            if reference
            else "validation"
            if draw(study.seed, "split", group) < VALIDATION_SHARE
            else "train",
            "turns": parts(turns),
            "candidates": parts(candidates),
            "answers": [],
        }
        if pk in narrowed:
            dialogue[SHOWN] = orjson.loads(narrowed[pk])
        for place, head in enumerate(heads):
            if head and head[0] == pk:
                for row in head[1]:
                    part, found = readers[place][1](*row[3:])
                    for entry in found if row[2] is not None or row[1] in entries.later_rounds else ():
                        entries.locate(entry, *row[1:3])
                    dialogue.setdefault(part, []).extend(found)
                heads[place] = next(streams[place], None)
        yield dialogue


def _measured(kind: str, values: str, lines: str, reason: str) -> tuple[str, list[Entry]]:
    return MEASURED, [
        {"measure": kind, "values": orjson.loads(values), "lines": orjson.loads(lines), "reason": reason}
    ]


class _Entries:
    def __init__(self, export: Export) -> None:
        study = export.study
        self.questions, self.people = study.codebook.by_id, export.people()
        self.later_rounds = dict(study.rounds.filter(number__gt=1).values_list("pk", "name"))
        self.raters = {rater.pk: rater.label for rater in study.raters.defer("settings", "scores")}
        # Most answers are like many others.
        self.cells = lru_cache(maxsize=10_000)(self._cells)

    def locate(self, entry: Entry, round_id: int, turn: int | None) -> None:
        if turn is not None:
            entry.setdefault("turn", turn)
        if round_id in self.later_rounds:
            entry["round"] = self.later_rounds[round_id]

    def _cell(self, key: str, value: Any) -> Entry:
        cell = cell_of(key)
        question = self.questions[cell.question]
        place = {
            name: at for name, at in (("turn", cell.turn), ("candidate", cell.candidate)) if at is not None
        }
        return {
            "question": question.name,
            **place,
            "value": None if value is None else kind_of(question).write(question, value),
        }

    def _cells(self, text: str, clean_text: str) -> dict[str, Entry]:
        clean, found = orjson.loads(clean_text), {}
        for key, value in orjson.loads(text).items():
            found[key] = self._cell(key, value) | {"clean": clean.get(key) == value}
            if clean.get(key, value) != value:
                found[key]["clean_value"] = self._cell(key, clean[key])["value"]
        return found

    def answers(
        self, part: str, member: int, text: str, clean_text: str, *rest: Any
    ) -> tuple[str, list[Entry]]:
        seconds, time, version, score, withheld, shown = rest
        common = {"answered_at": time[1:-1], "codebook_version": version}
        if seconds is not None:
            common["seconds"] = seconds
        if part == "checks":
            common["score"] = score
        found = {
            key: {"annotator": self.people[member], **cell, **common}
            for key, cell in self.cells(text, clean_text).items()
        }
        if shown:
            suggestion = orjson.loads(shown)
            for key in found.keys() & suggestion.keys():
                found[key]["prelabel_withheld" if withheld else "prelabel_shown"] = self._cell(
                    key, suggestion[key]["value"]
                )["value"]
        return part, list(found.values())

    def decisions(
        self, key: str, text: str | None, ambiguous: bool, rule: str, member: int, votes: int
    ) -> tuple[str, list[Entry]]:
        more = {"ambiguous": ambiguous, "rule": rule, "by": self.people.get(member), "votes": votes}
        return "decisions", [self._cell(key, orjson.loads(text or "null")) | more]

    def suggestions(self, rater: int, text: str) -> tuple[str, list[Entry]]:
        found = []
        for key, said in orjson.loads(text).items():
            question = self.questions[cell_of(key).question]
            found.append(
                {
                    "rater": self.raters[rater],
                    **self._cell(key, said["value"]),
                    "confidence": said["confidence"],
                }
            )
            if "reason" in said:
                found[-1]["reason"] = said["reason"]
            if given := said.get("probabilities"):
                labels = kind_of(question).labels(question)
                found[-1]["probabilities"] = {
                    name: given[str(label)] for label, name in labels.items() if str(label) in given
                }
        return "suggestions", found

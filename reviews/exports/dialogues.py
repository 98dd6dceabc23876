"""A study's dialogues with their answers, one at a time, in the shape of the native file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import orjson

from annotation import sql
from annotation.kinds import kind_of
from annotation.models import Study
from annotation.scenes import cell_of

BATCH = 1_000
DIALOGUES = """
SELECT id, key, meta::text, reference, turns::text, candidates::text FROM annotation_dialogue
WHERE study_id = %s ORDER BY id
"""
ANSWERS = """
SELECT i.dialogue_id, i.round_id, i.turn, a.member_id, a."values"::text, a.clean_values::text,
       a.seconds, a.created_at, a.codebook_version,
       CASE WHEN a.slot_id IS NOT NULL THEN 'answers' WHEN a.score IS NULL THEN 'kept_aside' ELSE 'checks' END,
       l.suggestion::text, l.withheld
FROM annotation_item i
JOIN annotation_answer a ON a.item_id = i.id
LEFT JOIN annotation_lease l ON l.member_id = a.member_id AND l.item_id = a.item_id
WHERE i.dialogue_id = ANY(%s) ORDER BY i.id, a.id
"""


def of(study: Study) -> Iterator[dict[str, Any]]:
    entries = _Entries(study)
    for batch in sql.batches(DIALOGUES, [study.pk], BATCH):
        answers: dict[tuple[int, str], list[dict[str, Any]]] = defaultdict(list)
        for row in sql.rows(ANSWERS, [[row[0] for row in batch]]):
            answers[row[0], row[9]].extend(entries.of(row))
        for pk, key, meta, reference, turns, candidates in batch:
            dialogue = {
                "id": key,
                "meta": orjson.loads(meta),
                "reference": reference,
                "turns": orjson.loads(turns),
            }
            dialogue |= {"candidates": orjson.loads(candidates), "answers": answers[pk, "answers"]}
            yield dialogue | {
                name: answers[pk, name] for name in ("kept_aside", "checks") if (pk, name) in answers
            }


class _Entries:
    def __init__(self, study: Study) -> None:
        self.questions = study.codebook.by_id
        self.names = dict(study.members.values_list("pk", "name"))
        self.later_rounds = dict(study.rounds.filter(number__gt=1).values_list("pk", "name"))

    def of(self, row: tuple[Any, ...]) -> Iterator[dict[str, Any]]:
        _, round_id, item_turn, member, text, clean_text, seconds, time, version, _, shown, withheld = row
        values, clean_values = orjson.loads(text), orjson.loads(clean_text)
        suggestion = orjson.loads(shown) if shown else {}
        for key, value in values.items():
            cell = cell_of(key)
            question = self.questions[cell.question]
            write = kind_of(question).write
            clean = clean_values.get(key) == value
            entry = {
                "annotator": self.names[member],
                "question": question.name,
                "turn": item_turn if cell.turn is None else cell.turn,
                "candidate": cell.candidate,
                "value": write(question, value),
                "clean": clean,
                "clean_value": write(question, clean_values[key])
                if key in clean_values and not clean
                else None,
                "round": self.later_rounds.get(round_id),
                "seconds": seconds,
                "answered_at": time,
                "codebook_version": version,
            }
            if key in suggestion:
                name = "prelabel_withheld" if withheld else "prelabel_shown"
                entry[name] = write(question, suggestion[key]["value"])
            yield {name: field for name, field in entry.items() if field is not None}

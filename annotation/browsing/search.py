"""Finds a study's dialogues, or its items where a filter is about those."""

from dataclasses import dataclass
from typing import Any

import orjson

from annotation.db import sql
from annotation.models import Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Candidate, Turn

PAGE_SIZE = 50
EXCERPT_LENGTH = 220

HAS_TEXT = """strpos(lower(jsonb_path_query_array(d.turns || d.candidates, '$[*].text')::text), lower(%(text)s)) > 0
          OR d.key = %(key)s"""
JOIN_ITEMS = "JOIN annotation_item i ON i.dialogue_id = d.id"
NEXT_DIALOGUES = (
    "(SELECT * FROM annotation_dialogue WHERE study_id = %(study)s AND id > %(after)s ORDER BY id LIMIT 2000)"
)
HAS_CELL = """
EXISTS (SELECT FROM ({cells}) cell WHERE cell.key ~ %(cell)s
          AND (%(source)s = '' OR d.candidates -> substring(cell.key, 'c(\\d+)')::int ->> 'source' = %(source)s)
        GROUP BY cell.key HAVING {having})
"""
PEOPLES_CELLS = """SELECT a.member_id, stored.* FROM annotation_answer a, jsonb_each(a.{}) stored
               WHERE a.item_id = i.id AND a.slot_id IS NOT NULL"""
RATERS_CELLS = """SELECT 0 AS member_id, stored.key, stored.value -> 'value' AS value
              FROM annotation_suggestion s, jsonb_each(s."values") stored WHERE s.item_id = i.id
                  AND s.rater_id = %(rater)s"""
MEASURE_IN_RANGE = """EXISTS (SELECT FROM annotation_measurement WHERE dialogue_id = d.id
              AND ("values" ->> %(measure)s::text)::float
                      BETWEEN coalesce(%(measure_min)s::float, '-Infinity')
                          AND coalesce(%(measure_max)s::float, 'Infinity'))"""
# A first test, many times quicker than HAS_CELL, that drops the items which have the label under no question.
HAS_LABEL_ANYWHERE = "EXISTS (SELECT FROM annotation_answer WHERE item_id = i.id AND {} @? %(label_path)s)"
CELL_HAS_LABEL = "cell.value @> ANY(%({})s::jsonb[])"
CONDITION_BY_MARK = {
    "note": "EXISTS (SELECT FROM annotation_note WHERE item_id = i.id)",
    "flag": "EXISTS (SELECT FROM annotation_note WHERE item_id = i.id AND kind = 'flag' AND closed_at IS NULL)",
    "risk": "EXISTS (SELECT FROM annotation_note WHERE item_id = i.id AND kind = 'risk' AND closed_at IS NULL)",
    "skipped": "EXISTS (SELECT FROM annotation_lease WHERE item_id = i.id AND state = 'skipped')",
    "unanswered": "NOT EXISTS (SELECT FROM annotation_answer WHERE item_id = i.id)",
    "check": "i.use <> ''",
}


@dataclass
class Filters:
    text: str = ""
    # Values that the metadata must have, by field.
    meta: dict[str, str] | None = None
    # "reference", "working", or "" for both.
    part: str = ""
    round: int | None = None
    # A key of `CONDITION_BY_MARK`.
    mark: str = ""
    # Members who must both have answered. The annotator must also be the one who gave the first label.
    annotator: int | None = None
    partner: int | None = None
    question: Question | None = None
    # Someone gave each of these, about the same thing.
    labels: tuple[int, ...] = ()
    # Not everyone gave the first label or, with no label, the same answer.
    split: bool = False
    clean_only: bool = False
    # The source of the candidate that the labels are about.
    source: str = ""
    # The labels are this rater's, and not people's.
    rater: int | None = None
    measure: str = ""
    measure_min: float | None = None
    measure_max: float | None = None
    # The `place` of the last hit on the page before.
    after: int = 0


@dataclass
class SearchHit:
    # What hits are ordered and paged by: the item's id, or the dialogue's where no filter is about items.
    place: int
    dialogue: int
    key: str
    reference: bool
    meta: dict[str, object]
    excerpt: str
    item: int | None
    turn: int | None


def find(study: Study, filters: Filters) -> list[SearchHit]:
    """Returns a page of hits, and one hit more if there is another page."""
    params: dict[str, object] = vars(filters) | {"study": study.pk, "limit": PAGE_SIZE + 1}
    params["rounds"] = [filters.round] if filters.round else list(study.rounds.values_list("pk", flat=True))
    item_conditions = _item_conditions(filters, params)
    dialogue_conditions = _dialogue_conditions(filters, params)
    place_column = "i.id" if item_conditions else "d.id"
    item_columns = "i.id, i.turn" if item_conditions else "NULL, NULL"
    join = JOIN_ITEMS if item_conditions else ""
    conditions = [f"{place_column} > %(after)s", *dialogue_conditions, *item_conditions]
    where = " AND ".join(f"({condition})" for condition in conditions)

    def first_rows(
        dialogues: str = "annotation_dialogue", order: str = place_column
    ) -> list[tuple[Any, ...]]:
        query = f"""SELECT {place_column}, d.id, d.key, d.reference, d.meta::text,
                           (d.turns || d.candidates)::text, {item_columns}
                    FROM {dialogues} d {join} WHERE {where} ORDER BY {order} LIMIT %(limit)s"""
        return sql.rows(query, params)

    if not filters.text or item_conditions:
        rows = first_rows()
    elif len(rows := first_rows(NEXT_DIALOGUES)) <= PAGE_SIZE:
        # Rare words take a look at every dialogue. Without the index's order, every core shares that work.
        rows = first_rows(order="d.id + 0")
    return [
        SearchHit(
            place,
            pk,
            key,
            reference,
            orjson.loads(meta),
            _excerpt(orjson.loads(parts), turn, filters.text),
            item,
            turn,
        )
        for place, pk, key, reference, meta, parts, item, turn in rows
    ]


def next_page_after(hits: list[SearchHit]) -> int | None:
    """Returns the `after` that asks for the page after these hits, or None if there is no such page."""
    return hits[PAGE_SIZE - 1].place if len(hits) > PAGE_SIZE else None


def _dialogue_conditions(filters: Filters, params: dict[str, object]) -> list[str]:
    """Returns SQL conditions on the dialogue `d`, and adds the values that they need to `params`."""
    conditions = ["d.study_id = %(study)s"]
    if filters.text:
        # The texts are searched as JSON, so the words must be escaped in the same way.
        params |= {"key": filters.text, "text": sql.as_json(filters.text)[1:-1]}
        conditions.append(HAS_TEXT)
    for number, (field, value) in enumerate((filters.meta or {}).items()):
        params |= {f"field{number}": field, f"value{number}": value}
        conditions.append(
            f"lower(coalesce(d.meta ->> %(field{number})s::text, '')) = lower(%(value{number})s)"
        )
    if filters.measure:
        conditions.append(MEASURE_IN_RANGE)
    if filters.part:
        conditions.append("d.reference" if filters.part == "reference" else "NOT d.reference")
    return conditions


def _item_conditions(filters: Filters, params: dict[str, object]) -> list[str]:
    """Returns SQL conditions on the item `i`, and adds the values that they need to `params`."""
    conditions = [CONDITION_BY_MARK[filters.mark]] if filters.mark else []
    for name in ("annotator", "partner"):
        if params[name]:
            conditions.append(
                f"EXISTS (SELECT FROM annotation_answer WHERE member_id = %({name})s AND item_id = i.id)"
            )
    if question := filters.question:
        params["cell"] = f"^{question.id}([tc]|$)"
        having = ["true"]
        for number, label in enumerate(filters.labels):
            params[f"label{number}"] = _stored_forms(question, label)
            by_annotator = " AND cell.member_id = %(annotator)s" if filters.annotator and number == 0 else ""
            having.append(f"bool_or({CELL_HAS_LABEL.format(f'label{number}')}{by_annotator})")
        if filters.split:
            having.append(
                f"NOT bool_and({CELL_HAS_LABEL.format('label0')})"
                if filters.labels
                else "count(DISTINCT cell.value) > 1"
            )
        column = "clean_values" if filters.clean_only else '"values"'
        if filters.labels and not filters.rater:
            is_label = " || ".join(f"@ == {option}" for option in _option_ids(question, filters.labels[0]))
            params["label_path"] = f"$.*{kind_of(question).label_path} ? ({is_label})"
            conditions.append(HAS_LABEL_ANYWHERE.format(column))
        cells = RATERS_CELLS if filters.rater else PEOPLES_CELLS.format(column)
        conditions.append(HAS_CELL.format(cells=cells, having=" AND ".join(having)))
    return ["i.round_id = ANY(%(rounds)s)", *conditions] if conditions or filters.round else []


def _option_ids(question: Question, label: int) -> list[int]:
    """Returns the ids of the option and of any that were merged into it."""
    return [option.id for option in question.options if question.option(option.id).id == label] or [label]


def _stored_forms(question: Question, label: int) -> list[str]:
    return [sql.as_json(kind_of(question).containing(option)) for option in _option_ids(question, label)]


def _excerpt(parts: list[Turn | Candidate], turn: int | None, search_text: str) -> str:
    texts = [part["text"] for part in (parts if turn is None else [parts[turn]])]
    text = next((text for text in texts if search_text.lower() in text.lower()), texts[0])
    start = max(text.lower().find(search_text.lower()) - EXCERPT_LENGTH // 3, 0)
    end = start + EXCERPT_LENGTH
    return f"{'…' if start else ''}{text[start:end]}{'…' if len(text) > end else ''}"

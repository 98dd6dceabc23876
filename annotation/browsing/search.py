"""Finds a study's dialogues, or its items where a filter is about those."""

from dataclasses import dataclass
from typing import Any

import orjson

from annotation.db import sql
from annotation.models import Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Turn

PAGE = 50
EXCERPT = 220

TEXT = """strpos(lower(jsonb_path_query_array(d.turns || d.candidates, '$[*].text')::text), lower(%(text)s)) > 0
          OR d.key = %(key)s"""
OF_ITEMS = "JOIN annotation_item i ON i.dialogue_id = d.id"
NEXT_FEW = (
    "(SELECT * FROM annotation_dialogue WHERE study_id = %(study)s AND id > %(after)s ORDER BY id LIMIT 2000)"
)
CELLS = """
EXISTS (SELECT FROM ({cells}) cell WHERE cell.key ~ %(cell)s
          AND (%(source)s = '' OR d.candidates -> substring(cell.key, 'c(\\d+)')::int ->> 'source' = %(source)s)
        GROUP BY cell.key HAVING {having})
"""
OF_PEOPLE = """SELECT a.member_id, own.* FROM annotation_answer a, jsonb_each(a.{}) own
               WHERE a.item_id = i.id AND a.slot_id IS NOT NULL"""
OF_RATER = """SELECT 0 AS member_id, own.key, own.value -> 'value' AS value
              FROM annotation_suggestion s, jsonb_each(s."values") own WHERE s.item_id = i.id
                  AND s.rater_id = %(rater)s"""
MEASURED = """EXISTS (SELECT FROM annotation_measurement WHERE dialogue_id = d.id
              AND ("values" ->> %(measure)s::text)::float
                      BETWEEN coalesce(%(least)s::float, '-Infinity') AND coalesce(%(most)s::float, 'Infinity'))"""
# Many times quicker than CELLS, which it spares the items that have the label under no question.
MAY_HAVE = "EXISTS (SELECT FROM annotation_answer WHERE item_id = i.id AND {} @? %(given)s)"
HAS = "cell.value @> ANY(%({})s::jsonb[])"
MARKS = {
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
    part: str = ""
    round: int | None = None
    mark: str = ""
    annotator: int | None = None
    partner: int | None = None
    question: Question | None = None
    # Someone gave each of these, about the same thing.
    labels: tuple[int, ...] = ()
    # Not everyone gave the first label or, with no label, the same answer.
    split: bool = False
    clean: bool = False
    source: str = ""
    # The labels are this rater's, and not people's.
    rater: int | None = None
    measure: str = ""
    least: float | None = None
    most: float | None = None
    after: int = 0


@dataclass
class SearchHit:
    place: int
    dialogue: int
    key: str
    reference: bool
    meta: dict[str, Any]
    excerpt: str
    item: int | None
    turn: int | None


def find(study: Study, filters: Filters) -> list[SearchHit]:
    """One more than a page, if there is another."""
    params: dict[str, Any] = vars(filters) | {"study": study.pk, "limit": PAGE + 1}
    params["rounds"] = [filters.round] if filters.round else list(study.rounds.values_list("pk", flat=True))
    of_items, of_dialogues = _item_conditions(filters, params), _dialogue_conditions(filters, params)
    place, item, join = ("i.id", "i.id, i.turn", OF_ITEMS) if of_items else ("d.id", "NULL, NULL", "")
    where = " AND ".join(f"({condition})" for condition in [f"{place} > %(after)s", *of_dialogues, *of_items])

    def first(dialogues: str = "annotation_dialogue", order: str = place) -> list[tuple[Any, ...]]:
        query = f"""SELECT {place}, d.id, d.key, d.reference, d.meta::text, (d.turns || d.candidates)::text, {item}
                    FROM {dialogues} d {join} WHERE {where} ORDER BY {order} LIMIT %(limit)s"""
        return sql.rows(query, params)

    if not filters.text or of_items:
        rows = first()
    elif len(rows := first(NEXT_FEW)) <= PAGE:
        # Rare words take a look at every dialogue. Without the index's order, every core shares that work.
        rows = first(order="d.id + 0")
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


def _dialogue_conditions(filters: Filters, params: dict[str, Any]) -> list[str]:
    conditions = ["d.study_id = %(study)s"]
    if filters.text:
        params |= {"key": filters.text, "text": sql.as_json(filters.text)[1:-1]}
        conditions.append(TEXT)
    for number, (field, value) in enumerate((filters.meta or {}).items()):
        params |= {f"field{number}": field, f"value{number}": value}
        conditions.append(
            f"lower(coalesce(d.meta ->> %(field{number})s::text, '')) = lower(%(value{number})s)"
        )
    if filters.measure:
        conditions.append(MEASURED)
    if filters.part:
        conditions.append("d.reference" if filters.part == "reference" else "NOT d.reference")
    return conditions


def _item_conditions(filters: Filters, params: dict[str, Any]) -> list[str]:
    conditions = [MARKS[filters.mark]] if filters.mark else []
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
            whose = " AND cell.member_id = %(annotator)s" if filters.annotator and not number else ""
            having.append(f"bool_or({HAS.format(f'label{number}')}{whose})")
        if filters.split:
            having.append(
                f"NOT bool_and({HAS.format('label0')})"
                if filters.labels
                else "count(DISTINCT cell.value) > 1"
            )
        column = "clean_values" if filters.clean else '"values"'
        if filters.labels and not filters.rater:
            wanted = " || ".join(f"@ == {each}" for each in _ids(question, filters.labels[0]))
            params["given"] = f"$.*{kind_of(question).label_path} ? ({wanted})"
            conditions.append(MAY_HAVE.format(column))
        cells = OF_RATER if filters.rater else OF_PEOPLE.format(column)
        conditions.append(CELLS.format(cells=cells, having=" AND ".join(having)))
    return ["i.round_id = ANY(%(rounds)s)", *conditions] if conditions or filters.round else []


def _ids(question: Question, label: int) -> list[int]:
    """The option, and any that were merged into it."""
    return [option.id for option in question.options if question.option(option.id).id == label] or [label]


def _stored_forms(question: Question, label: int) -> list[str]:
    return [sql.as_json(kind_of(question).containing(option)) for option in _ids(question, label)]


def _excerpt(parts: list[Turn], turn: int | None, sought: str) -> str:
    texts: list[str] = [part["text"] for part in (parts if turn is None else [parts[turn]])]
    text = next((text for text in texts if sought.lower() in text.lower()), texts[0])
    start = max(text.lower().find(sought.lower()) - EXCERPT // 3, 0)
    return "…" * bool(start) + text[start : start + EXCERPT] + "…" * (len(text) > start + EXCERPT)

"""An imported answer that leaves a required question open is partial. Its votes count, but its slot does not count
towards the item's overlap."""

from django.db.models import QuerySet

from annotation.db import prepared, sql
from annotation.models import Answer, Study
from annotation.schema.kinds import kind_of
from annotation.schema.sheet import Sheet, Values

FILL = """
WITH filled AS (UPDATE annotation_slot SET partial = false WHERE id = %s AND partial RETURNING item_id)
DELETE FROM annotation_slot WHERE id = (
    SELECT id FROM annotation_slot WHERE item_id = (SELECT item_id FROM filled) AND member_id IS NULL AND NOT tiebreak
    LIMIT 1 FOR UPDATE SKIP LOCKED)
"""


def is_partial(sheet: Sheet, values: Values) -> bool:
    """Whether stored values lack something that the labelling screen would insist on."""
    labels_by_key: dict[str, list[int]] = {}
    has_conditions = any(field.when for field in sheet.fields)
    for field in sheet.fields:
        if not field.is_asked(labels_by_key):
            continue
        value = values.get(sheet.stored_key(field.cell))
        if value is None:
            if not field.question.optional:
                return True
        elif has_conditions:
            kind = kind_of(field.question)
            labels_by_key[field.cell.key] = kind.marked(kind.current(field.question, value))
    return False


def review(study: Study, answers: QuerySet[Answer]) -> int:
    """Marks the slots of these answers afresh, and returns how many changed. The caller then reconciles the slots.

    An answer that was whole under the codebook of its day stays whole, as a person's does when a question is added.
    """
    changed_ids = []
    imported = answers.filter(imported=True, slot__isnull=False)
    for answer in imported.select_related("slot", "item__dialogue", "item__round").iterator():
        assert answer.slot
        item = answer.item
        sheets = (
            Sheet.build(study.codebook_at(version), item.round.questions, item.scene, item.candidates)
            for version in {answer.codebook_version, study.codebook_version}
        )
        if answer.slot.partial != all(is_partial(sheet, answer.values) for sheet in sheets):
            changed_ids.append(answer.slot.pk)
    flip(changed_ids)
    return len(changed_ids)


def flip(slot_ids: list[int]) -> None:
    if slot_ids:
        query = "UPDATE annotation_slot SET partial = NOT partial WHERE id = ANY(%s::bigint[])"
        sql.rows(query, [sql.as_array(slot_ids)])


def fill(slot_id: int) -> None:
    """For an imported answer that its author has completed on the labelling screen."""
    prepared.rows(FILL, [slot_id])

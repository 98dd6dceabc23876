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


class Requirements:
    """What the labelling screen would insist on for one item."""

    def __init__(self, sheet: Sheet) -> None:
        self.field_by_key = {sheet.stored_key(field.cell): field for field in sheet.fields}
        self.required_keys = {key for key, field in self.field_by_key.items() if not field.question.optional}

    def is_partial(self, values: Values) -> bool:
        if values.keys() >= self.required_keys:
            return False
        labels_by_key: dict[str, list[int]] = {}
        for key, field in self.field_by_key.items():
            if not field.is_asked(labels_by_key):
                continue
            if key in values:
                kind = kind_of(field.question)
                labels_by_key[field.cell.key] = kind.marked(kind.current(field.question, values[key]))
            elif key in self.required_keys:
                return True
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
        if answer.slot.partial != all(Requirements(sheet).is_partial(answer.values) for sheet in sheets):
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

"""How many slots each item has, and the order in which open ones are served.

A slot's priority lies in one of four ranges, and the lowest is served first:

    -2 to -1   the item is started: someone has answered it
    -1 to  0   ranked by a model
     0 to  1   the seeded random order
     1 to  2   reference items past the study's target
"""

from collections.abc import Sequence

from annotation.db import sql
from annotation.models import Round

STARTED = -2
REFERENCE_OVERLAP = 2

PLAN = """
CREATE TEMPORARY TABLE slot_plan AS
SELECT id, sampled, passed, missing, any_slots,
       draw + CASE WHEN started THEN -2 WHEN reference AND NOT sampled THEN 1 ELSE 0 END AS priority
FROM (
    SELECT i.id, i.draw, d.reference, s.item_id IS NOT NULL AS any_slots,
           coalesce(s.passed, '{}') AS passed, s.passed IS NOT NULL AS started,
           d.reference AND row_number() OVER (PARTITION BY d.reference ORDER BY i.draw, i.id) <= %(target)s
               AS sampled,
           CASE WHEN i.use NOT IN ('', 'gold') THEN 0
                WHEN d.reference THEN %(reference_overlap)s ELSE %(overlap)s END - coalesce(s.total, 0)
               AS missing
    FROM annotation_item i
    JOIN annotation_dialogue d ON d.id = i.dialogue_id
    LEFT JOIN (
        SELECT item_id, count(*) FILTER (WHERE NOT tiebreak AND NOT partial) AS total,
               array_agg(member_id) FILTER (WHERE member_id IS NOT NULL AND expires_at IS NULL) AS passed
        FROM annotation_slot WHERE round_id = %(round)s AND (%(item)s IS NULL OR item_id = %(item)s) GROUP BY item_id
    ) s ON s.item_id = i.id
    WHERE i.round_id = %(round)s AND (%(item)s IS NULL OR i.id = %(item)s)
) items
"""
MARK_SURPLUS = """
UPDATE annotation_slot s SET surplus = unfinished.surplus
FROM (
    SELECT s.id, row_number() OVER (PARTITION BY p.id ORDER BY s.member_id IS NOT NULL, s.on_screen, s.id)
                 <= -p.missing AS surplus
    FROM annotation_slot s JOIN slot_plan p ON p.id = s.item_id
    WHERE p.any_slots AND NOT s.tiebreak AND (s.member_id IS NULL OR s.expires_at IS NOT NULL)
) unfinished
WHERE s.id = unfinished.id AND s.surplus <> unfinished.surplus
"""
DROP_SURPLUS = """DELETE FROM annotation_slot s USING slot_plan p
                  WHERE p.id = s.item_id AND p.any_slots AND s.member_id IS NULL AND s.surplus"""
REORDER = """
UPDATE annotation_slot s SET sampled = p.sampled, priority = p.priority, passed = s.passed || p.passed
FROM slot_plan p
WHERE p.id = s.item_id AND p.any_slots AND s.member_id IS NULL AND NOT s.tiebreak
  AND (s.sampled <> p.sampled OR s.priority <> p.priority)
  AND NOT (floor(s.priority) = -1 AND floor(p.priority) = 0 AND NOT p.sampled)
"""
ADD = """
INSERT INTO annotation_slot (item_id, round_id, sampled, priority, passed)
SELECT id, %(round)s, sampled, priority, passed FROM slot_plan, generate_series(1, missing)
"""


def reconcile(round: Round, working_item: int | None = None) -> None:
    """Adds, removes and orders open slots until each item, or the one given, has its overlap. The caller locks
    the study."""
    params = {
        "round": round.pk,
        "item": working_item,
        "target": round.study.reference_target,
        "overlap": round.overlap,
        "reference_overlap": max(round.overlap, REFERENCE_OVERLAP),
    }
    if not working_item:
        # Without fresh statistics the planner takes a new study for an empty one, and joins row by row.
        sql.rows("ANALYZE (SKIP_LOCKED) annotation_dialogue (study_id), annotation_item, annotation_slot")
    sql.rows(PLAN, params)
    sql.rows("ANALYZE slot_plan")
    sql.rows(MARK_SURPLUS)
    sql.rows(DROP_SURPLUS)
    sql.rows(REORDER)
    sql.rows(ADD, params)
    sql.rows("DROP TABLE slot_plan")
    if not working_item:
        sql.rows("ANALYZE (SKIP_LOCKED) annotation_slot")


def rank(round: Round, item_ids: Sequence[int]) -> None:
    """Puts these working items at the head of the queue, and the earlier head back in random order."""
    sql.rows(
        """
        UPDATE annotation_slot s SET priority = i.draw FROM annotation_item i
        WHERE i.id = s.item_id AND s.id = ANY(ARRAY(
            SELECT id FROM annotation_slot
            WHERE round_id = %s AND NOT sampled AND member_id IS NULL AND priority >= -1 AND priority < 0
            FOR UPDATE SKIP LOCKED))
        """,
        [round.pk],
    )
    sql.rows(
        """
        WITH head AS (
            SELECT s.id, -1 + (place - 1)::float / %(count)s AS priority
            FROM unnest(%(items)s::bigint[]) WITH ORDINALITY AS ranked (item_id, place)
            JOIN annotation_slot s USING (item_id)
            WHERE s.round_id = %(round)s AND NOT sampled AND member_id IS NULL AND floor(priority) = 0
            FOR UPDATE OF s SKIP LOCKED)
        UPDATE annotation_slot s SET priority = head.priority FROM head WHERE head.id = s.id
        """,
        {"round": round.pk, "items": list(item_ids), "count": len(item_ids)},
    )


def is_ranked(priority: float) -> bool:
    return -1 <= priority < 0

"""Reserves the reference sample: a seeded fifth of the dialogues, with duplicates and groups kept together."""

from collections.abc import Sequence

from annotation.core.errors import Refused, quoted
from annotation.core.text import draw, hash64, hash_of
from annotation.db import sql
from annotation.imports.records import Record
from annotation.models import Study

SHARE = 0.2
SPACING = b" \t\r\n"

# Most groups stand alone and agree with themselves. These are the dialogues of the others.
TANGLED = """
WITH own AS NOT MATERIALIZED (SELECT * FROM annotation_dialogue WHERE study_id = %s)
SELECT id, key, fingerprint, "group", reference FROM own WHERE "group" IN (
    SELECT "group" FROM own GROUP BY 1 HAVING bool_or(reference) <> bool_and(reference)
    UNION
    SELECT unnest(array_agg("group")) FROM own GROUP BY fingerprint HAVING min("group") <> max("group"))
"""

TIES = """SELECT count(*) - count(DISTINCT fingerprint), bool_or("group" <> fingerprint)
          FROM annotation_dialogue WHERE study_id = %s"""


def hashes(record: Record) -> tuple[int, int]:
    """The fingerprint, which ignores letter case and spacing, and the group."""
    text = "\0".join([turn["text"] for turn in record.turns]).casefold().replace("\xa0", "")
    fingerprint = hash_of(text.encode().translate(None, SPACING))
    group = record.meta.get("group")
    return fingerprint, fingerprint if group in (None, "") else hash64("group", group)


def is_drawn(study: Study, group: int) -> bool:
    return draw(f"{study.seed} reference {group}") < SHARE


def align_groups(study: Study, *, first_new: int, stated: Sequence[int]) -> int:
    """Gives one status to each set of dialogues joined by duplicates and groups.

    Dialogues from earlier imports, and those whose status the file `stated`, pass theirs on. Where a new
    dialogue joins a reference one to a working one, all become working: a model may have seen that text.
    Gives how many dialogues repeat another's turns.
    """
    [(count, has_groups)] = sql.rows(TIES, [study.pk])
    repeats = int(count)
    tangled = sql.rows(TANGLED, [study.pk]) if repeats or has_groups else []
    if not tangled:
        return repeats
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(node for _, _, fingerprint, group, _ in tangled for node in (fingerprint, group))
    for _, _, fingerprint, group, _ in tangled:
        joined.merge(fingerprint, group)
    sets: dict[int, list[tuple[int, str, int, bool]]] = {}
    for pk, key, _, group, reference in tangled:
        sets.setdefault(joined[group], []).append((pk, key, group, reference))

    from_file, flipped = {row[0] for row in tangled}.intersection(stated), []
    for dialogues in sets.values():
        fixed = {reference: key for pk, key, _, reference in dialogues if pk < first_new or pk in from_file}
        if len(fixed) == 2 and any(pk in from_file for pk, *_ in dialogues):
            raise Refused(
                f"Dialogues {quoted(fixed[True])} and {quoted(fixed[False])} are duplicates or share a group, "
                "so they cannot differ in `reference`."
            )
        status = all(fixed) if fixed else is_drawn(study, min(group for _, _, group, _ in dialogues))
        flipped += [pk for pk, _, _, reference in dialogues if reference != status]
    sql.rows("UPDATE annotation_dialogue SET reference = NOT reference WHERE id = ANY(%s)", [flipped])
    return repeats

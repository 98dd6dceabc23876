"""Reserves the reference sample: a seeded fifth of the dialogues, with duplicates and groups kept together."""

from collections.abc import Sequence

from annotation.core.errors import Refused, quoted
from annotation.core.text import draw, hash64, hash_of
from annotation.db import sql
from annotation.imports.records import Record
from annotation.models import Study
from annotation.schema.scenes import Turn

SHARE = 0.2
WHITESPACE = b" \t\r\n"

# The dialogues of the few groups that are split on `reference`, or that share a text with another group.
ENTANGLED = """
WITH dialogue AS NOT MATERIALIZED (SELECT * FROM annotation_dialogue WHERE study_id = %s)
SELECT id, key, fingerprint, "group", reference FROM dialogue WHERE "group" IN (
    SELECT "group" FROM dialogue GROUP BY 1 HAVING bool_or(reference) <> bool_and(reference)
    UNION
    SELECT unnest(array_agg("group")) FROM dialogue GROUP BY fingerprint HAVING min("group") <> max("group"))
"""

DUPLICATES_AND_GROUPS = """SELECT count(*) - count(DISTINCT fingerprint), bool_or("group" <> fingerprint)
                           FROM annotation_dialogue WHERE study_id = %s"""


def fingerprint(turns: list[Turn]) -> int:
    """A hash of the turns' words, which ignores letter case and spacing."""
    text = "\0".join([turn["text"] for turn in turns]).casefold().replace("\xa0", "")
    return hash_of(text.encode(errors="replace").translate(None, WHITESPACE))


def hashes(record: Record) -> tuple[int, int]:
    """Returns the fingerprint of the text before any masking, and the hash of the group.

    Archives hold the second, so it is taken after masking: a hash of unmasked words would confirm a guess at them.
    """
    text_hash = fingerprint(record.turns)
    group = record.meta.get("group")
    group_hash = text_hash if group in (None, "") else hash64("group", group)
    return fingerprint(record.unmasked.turns) if record.unmasked else text_hash, group_hash


def is_drawn(study: Study, group: int) -> bool:
    return draw(f"{study.seed} reference {group}") < SHARE


def align_groups(study: Study, *, first_new_id: int, stated_ids: Sequence[int]) -> int:
    """Gives one reference status to each cluster of dialogues that duplicates and groups join together.

    Dialogues from earlier imports pass their status on, and so do `stated_ids`, whose status the file gave. Where
    a new dialogue joins a reference one to a working one, all become working: a model may have seen that text.
    Returns how many dialogues repeat another's turns.
    """
    [(count, has_groups)] = sql.rows(DUPLICATES_AND_GROUPS, [study.pk])
    duplicates = int(count)
    entangled = sql.rows(ENTANGLED, [study.pk]) if duplicates or has_groups else []
    if not entangled:
        return duplicates
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(node for _, _, fingerprint, group, _ in entangled for node in (fingerprint, group))
    for _, _, fingerprint, group, _ in entangled:
        joined.merge(fingerprint, group)
    clusters: dict[int, list[tuple[int, str, int, bool]]] = {}
    for pk, key, _, group, reference in entangled:
        clusters.setdefault(joined[group], []).append((pk, key, group, reference))

    stated = {pk for pk, *_ in entangled}.intersection(stated_ids)
    ids_to_flip = []
    for dialogues in clusters.values():
        key_by_fixed_status = {
            reference: key for pk, key, _, reference in dialogues if pk < first_new_id or pk in stated
        }
        if len(key_by_fixed_status) == 2 and any(pk in stated for pk, *_ in dialogues):
            raise Refused(
                f"Dialogues {quoted(key_by_fixed_status[True])} and {quoted(key_by_fixed_status[False])} "
                "are duplicates or share a group, so they cannot differ in `reference`."
            )
        if key_by_fixed_status:
            is_reference = False not in key_by_fixed_status
        else:
            is_reference = is_drawn(study, min(group for _, _, group, _ in dialogues))
        ids_to_flip += [pk for pk, _, _, reference in dialogues if reference != is_reference]
    sql.rows("UPDATE annotation_dialogue SET reference = NOT reference WHERE id = ANY(%s)", [ids_to_flip])
    return duplicates

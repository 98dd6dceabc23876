"""What a recipe trains on: the working items' labels, frozen at one moment."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict, cast

import numpy as np
import orjson
from numpy.typing import NDArray

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.core.text import hash64
from annotation.db import sql
from annotation.models import Item, Rater, Study
from annotation.schema.kinds import kind_of
from annotation.schema.kinds.base import Value
from modelserve.text import passages
from modelserve.text.passages import Passage, Unit
from reviews.votes import ballots
from reviews.votes.ballots import Ballots

# The size of the sample of working items that sets scales and thresholds.
SAMPLE_SIZE = 1_000
# Weak labels are a teacher's, learnt beside people's and with less weight.
MAX_WEAK_LABELS = 20_000
WEAK_WEIGHT = 0.3
# A shorter text, such as "Okay.", turns up in unrelated dialogues.
MIN_HASHED_CHARACTERS = 40

SAMPLE_ITEMS = """SELECT i.id FROM annotation_item i JOIN annotation_dialogue d ON d.id = i.dialogue_id
            WHERE i.round_id = %s AND NOT d.reference AND i.draw < %s ORDER BY i.draw LIMIT %s"""
WEAK_LABELS = """
SELECT s.item_id, cell.key, (cell.value -> 'value')::text FROM annotation_suggestion s
JOIN annotation_item i ON i.id = s.item_id JOIN annotation_dialogue d
    ON d.id = i.dialogue_id, jsonb_each(s."values") cell
WHERE s.rater_id = %s AND NOT d.reference AND coalesce((cell.value ->> 'confidence')::float, 1) > %s
  AND NOT EXISTS (SELECT FROM annotation_answer WHERE item_id = i.id)
ORDER BY i.draw LIMIT %s
"""


class StoredSnapshot(TypedDict):
    """The snapshot file in a version's folder. It has ids, labels and hashes, and no text."""

    labels: list[int]
    # Each unit's item id and cell key.
    units: list[tuple[int, str]]
    shares: list[list[float]]
    weak: int
    # Hashes of the units' texts, by which another study can tell whether the version has met its reference sample.
    texts: list[int]


@dataclass
class Snapshot:
    # The ids and names of the labels, in the order of the columns below.
    labels: list[int]
    names: list[str]
    # Whether a unit can have several labels.
    many: bool
    units: list[Unit]
    # For each unit and label, the share of people who gave it.
    shares: NDArray[np.float64]
    # How many units, at the end of the list, have a teacher's labels.
    weak: int = 0
    # A random sample of working items. It sets scales and thresholds, which need no labels.
    unlabelled: list[Passage] = field(default_factory=list)

    @property
    def by_people(self) -> NDArray[np.bool_]:
        return np.arange(len(self.units)) < len(self.units) - self.weak

    @property
    def weights(self) -> NDArray[np.float64]:
        return np.where(self.by_people, 1, WEAK_WEIGHT)

    @cached_property
    def groups(self) -> NDArray[np.int64]:
        return np.array([unit.group for unit in self.units], dtype=np.int64)

    def to_json(self) -> bytes:
        texts = (text for unit in self.units for text in (unit.passage.text, unit.passage.near))
        # The order of the keys is part of the digest.
        stored: StoredSnapshot = {
            "labels": self.labels,
            "units": [(unit.item, unit.key) for unit in self.units],
            "shares": self.shares.round(4).tolist(),
            "weak": self.weak,
            "texts": sorted(hashes(texts)),
        }
        return orjson.dumps(stored)

    def digest(self) -> str:
        return hashlib.sha256(self.to_json()).hexdigest()


def read(rater: Rater) -> StoredSnapshot:
    return cast(StoredSnapshot, storage.snapshot(rater.folder))


def has_deleted_items(rater: Rater) -> bool:
    """Whether the version was trained on an item that has since been erased or otherwise deleted."""
    item_ids = {item for item, _ in read(rater)["units"]}
    return Item.objects.filter(pk__in=item_ids).count() < len(item_ids)


def hashes(texts: Iterable[str]) -> set[int]:
    """Hashes the texts that are long enough to identify a dialogue, ignoring case and spacing."""
    return {hash64("".join(text.casefold().split())) for text in texts if len(text) >= MIN_HASHED_CHARACTERS}


def take(study: Study, votes: Ballots) -> Snapshot:
    """Takes each unit's decision if it has one, and otherwise its votes. A later round replaces an earlier one."""
    labelled = ballots.with_decisions(study, votes)[0]
    question = labelled.question
    kind = kind_of(question)
    working = labelled.where(labelled.reference == 0)
    if study.rounds.count() > 1:
        items = Item.objects.filter(pk__in=np.unique(working.item).tolist()).order_by("round__number")
        latest_item = {
            (dialogue, turn): pk for pk, dialogue, turn in items.values_list("pk", "dialogue", "turn")
        }
        working = working.where(np.isin(working.item, list(latest_item.values())))
    first_votes = working.units[0]
    row_by_cell = {
        (int(working.item[vote]), working.keys[working.cell[vote]]): row
        for row, vote in enumerate(first_votes)
    }
    units = [
        unit
        for unit in passages.units(question, np.unique(working.item).tolist())
        if (unit.item, unit.key) in row_by_cell
    ]
    if not units:
        raise Refused(f"{question.name} has no answers on working items yet.")
    shares = working.shares[[row_by_cell[unit.item, unit.key] for unit in units]]
    if not shares.std(axis=0).any():
        raise Refused(
            f"{question.name} needs a second class: all {len(units):,} working items are labelled alike."
        )
    labels = kind.labels(question)
    return Snapshot(list(labels), list(labels.values()), kind.many, units, shares)


def sample(study: Study) -> list[int]:
    """Returns the ids of a random sample of working items. It is the same every time, whatever has been labelled."""
    max_draw = 2 * SAMPLE_SIZE / max(study.dialogue_count, 1)
    return [
        item for (item,) in sql.rows(SAMPLE_ITEMS, [study.rounds.get(number=1).pk, max_draw, SAMPLE_SIZE])
    ]


def add_weak(snapshot: Snapshot, teacher: Rater, confidence: float) -> None:
    """Adds the teacher's confident labels on working items that no one has answered."""
    question = teacher.study.codebook.by_id[teacher.question]
    kind = kind_of(question)
    value_by_cell: dict[tuple[int, str], Value] = {
        (item, key): orjson.loads(value)
        for item, key, value in sql.rows(WEAK_LABELS, [teacher.pk, confidence, MAX_WEAK_LABELS])
    }
    units = [
        unit
        for unit in passages.units(question, sorted({item for item, _ in value_by_cell}))
        if (unit.item, unit.key) in value_by_cell
    ]
    if not units:
        raise Refused(
            f"{teacher.label} has no labels above {confidence:.0%} confidence on unanswered working "
            "items. Apply it first."
        )
    label_sets = [kind.marked(kind.current(question, value_by_cell[unit.item, unit.key])) for unit in units]
    snapshot.units += units
    snapshot.shares = np.vstack(
        [snapshot.shares, [[label in label_set for label in snapshot.labels] for label_set in label_sets]]
    )
    snapshot.weak = len(units)

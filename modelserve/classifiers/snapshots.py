"""What a recipe trains on: the working items' labels, frozen at one moment."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from annotation.core.errors import Refused
from annotation.core.text import hash64
from annotation.db import sql
from annotation.models import Item, Rater, Study
from annotation.schema.kinds import kind_of
from modelserve.text import passages
from modelserve.text.passages import Passage, Unit
from reviews.votes import ballots
from reviews.votes.ballots import Ballots

UNLABELLED = 1_000
MOST_WEAK, WEAK_WEIGHT = 20_000, 0.3
# A shorter text, such as "Okay.", turns up in unrelated dialogues.
TELLING_CHARACTERS = 40

SAMPLE = """SELECT i.id FROM annotation_item i JOIN annotation_dialogue d ON d.id = i.dialogue_id
            WHERE i.round_id = %s AND NOT d.reference AND i.draw < %s ORDER BY i.draw LIMIT %s"""
WEAK = """
SELECT s.item_id, said.key, (said.value -> 'value')::text FROM annotation_suggestion s
JOIN annotation_item i ON i.id = s.item_id JOIN annotation_dialogue d
    ON d.id = i.dialogue_id, jsonb_each(s."values") said
WHERE s.rater_id = %s AND NOT d.reference AND coalesce((said.value ->> 'confidence')::float, 1) > %s
  AND NOT EXISTS (SELECT FROM annotation_answer WHERE item_id = i.id)
ORDER BY i.draw LIMIT %s
"""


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
    # The last so many units have a machine's labels.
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

    def frozen(self) -> bytes:
        """Ids, labels and hashes, with no text."""
        units = [(unit.item, unit.key) for unit in self.units]
        texts = sorted(hashes(text for unit in self.units for text in (unit.passage.text, unit.passage.near)))
        fields = {
            "labels": self.labels,
            "units": units,
            "shares": self.shares.round(4).tolist(),
            "weak": self.weak,
        }
        return orjson.dumps(fields | {"texts": texts})

    def digest(self) -> str:
        return hashlib.sha256(self.frozen()).hexdigest()


def hashes(texts: Iterable[str]) -> set[int]:
    return {hash64("".join(text.casefold().split())) for text in texts if len(text) >= TELLING_CHARACTERS}


def take(study: Study, votes: Ballots) -> Snapshot:
    """Decisions where there are any, and otherwise votes. A later round's answers replace an earlier one's."""
    given = ballots.with_decisions(study, votes)[0]
    question, working = given.question, given.where(given.reference == 0)
    if study.rounds.count() > 1:
        listed = Item.objects.filter(pk__in=np.unique(working.item).tolist()).order_by("round__number")
        latest = {(dialogue, turn): pk for pk, dialogue, turn in listed.values_list("pk", "dialogue", "turn")}
        working = working.where(np.isin(working.item, list(latest.values())))
    first, kind = working.units[0], kind_of(question)
    row_of = {
        (int(working.item[vote]), working.keys[working.cell[vote]]): row for row, vote in enumerate(first)
    }
    units = [
        u for u in passages.units(question, np.unique(working.item).tolist()) if (u.item, u.key) in row_of
    ]
    if not units:
        raise Refused(f"{question.name} has no answers on working items yet.")
    shares = working.shares[[row_of[unit.item, unit.key] for unit in units]]
    if not shares.std(axis=0).any():
        raise Refused(
            f"{question.name} needs a second class: all {len(units):,} working items are labelled alike."
        )
    labels = kind.labels(question)
    return Snapshot(list(labels), list(labels.values()), kind.many, units, shares)


def sample(study: Study, count: int = UNLABELLED) -> list[int]:
    """The same working items every time, whatever has been labelled."""
    bound = 2 * count / max(study.dialogue_count, 1)
    return [item for (item,) in sql.rows(SAMPLE, [study.rounds.get(number=1).pk, bound, count])]


def add_weak(snapshot: Snapshot, teacher: Rater, confidence: float) -> None:
    """Adds the teacher's confident labels on working items that no one has answered."""
    question = teacher.study.codebook.by_id[teacher.question]
    kind = kind_of(question)
    said: dict[tuple[int, str], Any] = {
        (item, key): orjson.loads(value)
        for item, key, value in sql.rows(WEAK, [teacher.pk, confidence, MOST_WEAK])
    }
    units = [
        unit
        for unit in passages.units(question, sorted({item for item, _ in said}))
        if (unit.item, unit.key) in said
    ]
    if not units:
        raise Refused(
            f"{teacher.label} has no labels above {confidence:.0%} confidence on unanswered working "
            "items. Apply it first."
        )
    marks = [kind.marked(kind.current(question, said[unit.item, unit.key])) for unit in units]
    snapshot.units += units
    snapshot.shares = np.vstack(
        [snapshot.shares, [[label in own for label in snapshot.labels] for own in marks]]
    )
    snapshot.weak = len(units)

"""What a recipe trains on: the working items' labels, frozen at one moment."""

import hashlib
from dataclasses import dataclass

import numpy as np
import orjson
from numpy.typing import NDArray

from annotation.errors import Refused
from annotation.kinds import kind_of
from modelserve import passages
from modelserve.passages import Unit
from reviews.ballots import Ballots


@dataclass
class Snapshot:
    # The ids of the labels, in the order of the columns below.
    labels: list[int]
    # Whether a unit can have several labels.
    many: bool
    units: list[Unit]
    # For each unit and label, the share of people who gave it.
    shares: NDArray[np.float64]

    def frozen(self) -> bytes:
        """Ids and labels, with no text."""
        units = [(unit.item, unit.key) for unit in self.units]
        return orjson.dumps({"labels": self.labels, "units": units, "shares": self.shares.round(4).tolist()})

    def digest(self) -> str:
        return hashlib.sha256(self.frozen()).hexdigest()


def take(ballots: Ballots) -> Snapshot:
    question, working = ballots.question, ballots.where(ballots.reference == 0)
    kind = kind_of(question)
    first, shares = working.units[0], working.shares
    row_of = {
        (int(working.item[vote]), working.keys[working.cell[vote]]): row for row, vote in enumerate(first)
    }
    units = [
        u for u in passages.units(question, np.unique(working.item).tolist()) if (u.item, u.key) in row_of
    ]
    shares = shares[[row_of[unit.item, unit.key] for unit in units]]
    if not units:
        raise Refused(f"{question.name} has no answers on working items yet.")
    if not shares.std(axis=0).any():
        raise Refused(
            f"{question.name} needs a second class: all {len(units):,} working items are labelled alike."
        )
    return Snapshot(list(kind.labels(question)), kind.many, units, shares)

"""Votes from the shapes in which people write them down."""

import csv
from collections.abc import Sequence

import numpy as np
import pytest

from reviews.statistics.votes import Votes
from tests.support.data import DATA


def read(name: str) -> list[dict[str, str]]:
    if not DATA.is_dir():
        pytest.skip("the shared data folder is absent")
    with (DATA / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def from_table(table, dialogue=None) -> Votes:
    """A row for each unit and a column for each annotator, with -1 for a missing vote."""
    table = np.asarray(table, np.int64)
    unit, annotator = np.nonzero(table >= 0)
    return Votes(
        unit, annotator, table[unit, annotator], unit if dialogue is None else np.asarray(dialogue)[unit]
    )


def from_annotators(*labels: Sequence[int]) -> Votes:
    return from_table(np.transpose(labels))

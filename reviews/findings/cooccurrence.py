"""Which labels go together, in one person's answers about the same turn, reply or item."""

from collections.abc import Iterator

import numpy as np

from annotation.schema.cells import cell_of
from annotation.schema.kinds import kind_of
from reviews.figures import blocks
from reviews.figures.blocks import Block
from reviews.statistics import rates
from reviews.votes.ballots import Ballots, Ints
from reviews.votes.scope import Scope

MOST_LABELS = 12


def table(scope: Scope, given: Ballots) -> Iterator[Block]:
    question, own = given.question, _subjects(given)
    labels = list(kind_of(question).labels(question).items())
    common = given.commonest(MOST_LABELS)
    rows = []
    for other in scope.loaded.values():
        if not kind_of(other.question).picks_options or (other is given and not kind_of(question).many):
            continue
        _, here, there = np.intersect1d(own, _subjects(other), assume_unique=True, return_indices=True)
        has, also = given.marks[given.label[here]], other.marks[other.label[there]].astype(np.float64)
        for column, name in enumerate(
            list(kind_of(other.question).labels(other.question).values())[:MOST_LABELS]
        ):
            cells = [
                blocks.estimate(
                    rates.rate(also[has[:, c], column], given.dialogue[here][has[:, c]]),
                    ".0%",
                    scope.link(given, labels[c][0]),
                )
                if has[:, c].any() and not (other is given and c == column)
                else ""
                for c in common
            ]
            if any(cells):
                rows.append([name if other is given else f"{other.question.name}: {name}", *cells])
    if rows:
        header = ["Share that also give", *(f"With {labels[column][1]}" for column in common)]
        note = (
            "Of the answers that give the column's label, the share in which the same person gave the row's. "
            "n counts answers."
        )
        yield blocks.table(f"Labels that go with {question.name}", header, rows, note, folded=True)


def _subjects(given: Ballots) -> Ints:
    """The same for one person's votes on one thing, whichever the question. It may wrap round, as a hash does."""
    cells = map(cell_of, given.keys)
    part = np.array(
        [-1 - c.candidate if c.candidate is not None else 0 if c.turn is None else 1 + c.turn for c in cells],
        dtype=np.int64,
    )
    return (given.item * 2**14 + part[given.cell]) * 1_000_003 + given.member

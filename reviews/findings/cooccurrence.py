"""Which labels go together, in one person's answers about the same turn, reply or item."""

from collections.abc import Iterator

import numpy as np

from annotation.schema.cells import cell_of
from annotation.schema.kinds import kind_of
from reviews.figures import blocks
from reviews.figures.blocks import Block, Cell, Row
from reviews.statistics import rates
from reviews.votes.ballots import Ballots, Ints
from reviews.votes.scope import Scope

MAX_LABELS = 12


def table(scope: Scope, votes: Ballots) -> Iterator[Block]:
    """This question's commonest labels are the columns. The rows are the labels of each question with options."""
    question = votes.question
    labels = list(kind_of(question).labels(question).items())
    columns = votes.commonest(MAX_LABELS)
    answer_keys = _answer_keys(votes)
    rows: list[Row] = []
    for other in scope.ballots_by_question.values():
        is_same_question = other is votes
        other_kind = kind_of(other.question)
        if not other_kind.picks_options or (is_same_question and not other_kind.many):
            continue
        _, matched, other_matched = np.intersect1d(
            answer_keys, _answer_keys(other), assume_unique=True, return_indices=True
        )
        marks = votes.marks[votes.label[matched]]
        other_marks = other.marks[other.label[other_matched]].astype(np.float64)
        dialogue = votes.dialogue[matched]
        for other_column, name in enumerate(list(other_kind.labels(other.question).values())[:MAX_LABELS]):
            cells: list[Cell | str] = []
            for column in columns:
                has_label = marks[:, column]
                if not has_label.any() or (is_same_question and column == other_column):
                    cells.append("")
                    continue
                rate = rates.rate(other_marks[has_label, other_column], dialogue[has_label])
                cells.append(blocks.estimate(rate, ".0%", scope.link(votes, labels[column][0])))
            if any(cells):
                rows.append([name if is_same_question else f"{other.question.name}: {name}", *cells])
    if rows:
        header = ["Share that also give", *(f"With {labels[column][1]}" for column in columns)]
        note = (
            "Of the answers that give the column's label, the share in which the same person gave the row's. "
            "n counts answers."
        )
        yield blocks.table(f"Labels that go with {question.name}", header, rows, note, folded=True)


def _answer_keys(votes: Ballots) -> Ints:
    """A number that one person's votes on one item, turn or reply share, whichever the question.

    The arithmetic may overflow and wrap round, as a hash does.
    """
    position = np.array([_position_in_item(key) for key in votes.keys], dtype=np.int64)
    return (votes.item * 2**14 + position[votes.cell]) * 1_000_003 + votes.member


def _position_in_item(key: str) -> int:
    """Negative for a candidate, positive for a turn, and 0 for the whole item."""
    cell = cell_of(key)
    if cell.candidate is not None:
        return -1 - cell.candidate
    return 0 if cell.turn is None else 1 + cell.turn

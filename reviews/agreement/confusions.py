"""Which answers get taken for each other."""

from collections.abc import Iterator

import numpy as np

from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Scene
from reviews.figures import blocks
from reviews.figures.blocks import Block, Row
from reviews.statistics import kappa
from reviews.statistics.arrays import Floats
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

MAX_ROWS = 8


def table(scope: Scope, ballots: Ballots) -> Iterator[Block]:
    question = ballots.question
    kind = kind_of(question)
    counts = kappa.confusion(ballots.votes, len(ballots.values)).astype(np.float64)
    labels: list[int | None] = list(kind.labels(question))
    names = list(kind.labels(question).values())
    if not labels:
        labels = [None] * len(ballots.values)
        names = [kind.describe(question, value, Scene([], {})) for value in ballots.values]
    swaps = _option_swaps(counts, ballots.marks.astype(np.float64)) if kind.many else counts
    disagreements = (counts.sum() - counts.trace()) / 2
    commonest = sorted(
        ((swaps[first, second], first, second) for first, second in np.argwhere(np.triu(swaps, 1))),
        reverse=True,
    )
    rows: list[Row] = []
    for count, first, second in commonest[:MAX_ROWS]:
        other = {} if labels[second] is None else {"other": labels[second]}
        link = scope.link(ballots, labels[first], split="on", **other)
        rows.append(
            [
                f"{names[first]} and {names[second]}",
                blocks.count(int(count), link),
                f"{count / disagreements:.0%}",
            ]
        )
    if rows:
        note = "Counts every two people who answered the same item, one with each of these."
        yield blocks.table(
            f"Confused on {question.name}", ["Answers", "Times", "Share of disagreements"], rows, note
        )


def _option_swaps(counts: Floats, marks: Floats) -> Floats:
    """For each two options, how often one person gave only the first of them and another only the second."""
    return np.array(
        [
            ((marks[:, [option]] * (1 - marks)) * (counts @ ((1 - marks[:, [option]]) * marks))).sum(0)
            for option in range(marks.shape[1])
        ]
    )

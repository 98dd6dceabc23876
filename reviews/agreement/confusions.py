"""Which answers get taken for each other."""

from collections.abc import Iterator

import numpy as np

from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Scene
from reviews.figures import blocks
from reviews.figures.blocks import Block
from reviews.statistics import kappa
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

SHOWN = 8


def table(scope: Scope, given: Ballots) -> Iterator[Block]:
    kind, question = kind_of(given.question), given.question
    counts = kappa.confusion(given.votes, len(given.values)).astype(np.float64)
    labels: list[int | None] = list(kind.labels(question))
    names = list(kind.labels(question).values())
    if kind.many:
        # One gave the first and not the second, and the other the second and not the first.
        marks = given.marks.astype(np.float64)
        swaps = np.array(
            [
                ((marks[:, [a]] * (1 - marks)) * (counts @ ((1 - marks[:, [a]]) * marks))).sum(0)
                for a in range(len(names))
            ]
        )
    else:
        swaps = counts
        if not labels:
            labels, names = (
                [None] * len(given.values),
                [kind.describe(question, v, Scene([], {})) for v in given.values],
            )
    disagreements = (counts.sum() - counts.trace()) / 2
    found = sorted(
        ((swaps[a, b], a, b) for a, b in zip(*np.nonzero(np.triu(swaps, 1)), strict=True)), reverse=True
    )
    rows = [
        [
            f"{names[a]} and {names[b]}",
            blocks.count(
                int(count),
                scope.link(
                    given, labels[a], **{"split": "on"} | ({} if labels[b] is None else {"other": labels[b]})
                ),
            ),
            f"{count / disagreements:.0%}",
        ]
        for count, a, b in found[:SHOWN]
    ]
    if rows:
        note = "Counts every two people who answered the same item, one with each of these."
        yield blocks.table(
            f"Confused on {question.name}", ["Answers", "Times", "Share of disagreements"], rows, note
        )

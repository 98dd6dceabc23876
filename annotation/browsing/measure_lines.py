"""Measures as lines that run down beside a conversation, a column for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from annotation.labels.measures import Line
from annotation.models import Measurement

# Positions across a column, in per cent of its width.
LEFT = 12
CENTRE = 50
RIGHT = 88


@dataclass
class Segment:
    """The part of one line that lies beside one turn."""

    # How far across the column the line is at the top, middle and bottom of the turn's row.
    top: float
    middle: float
    bottom: float
    # None where the line only passes this turn.
    value: float | None
    dashed: bool
    is_first: bool
    is_last: bool


@dataclass
class Column:
    name: str
    low: float
    high: float
    segments_by_turn: list[list[Segment]]


def columns(measurements: Sequence[Measurement], turn_count: int) -> list[Column]:
    """Lines with the same name share a column, which is scaled to their range in this dialogue."""
    lines_by_name: dict[str, list[dict[int, float]]] = {}
    for line in _lines(measurements):
        if line["points"]:
            lines_by_name.setdefault(line["name"], []).append(dict(line["points"]))
    return [_column(name, lines, turn_count) for name, lines in lines_by_name.items()]


def _lines(measurements: Sequence[Measurement]) -> list[Line]:
    return [line for measurement in measurements for line in measurement.lines]


def _column(name: str, lines: list[dict[int, float]], turn_count: int) -> Column:
    values = [value for value_by_turn in lines for value in value_by_turn.values()]
    low = min(values)
    high = max(values)
    segments_by_turn: list[list[Segment]] = [[] for _ in range(turn_count)]
    for index, value_by_turn in enumerate(lines):
        turns = list(value_by_turn)
        if high > low:
            positions = np.interp(list(value_by_turn.values()), [low, high], [LEFT, RIGHT]).tolist()
        else:
            positions = [CENTRE] * len(turns)
        first = min(turns)
        last = max(turns)
        for turn in range(first, last + 1):
            top, middle, bottom = (
                np.interp([turn - 0.5, turn, turn + 0.5], turns, positions).round(1).tolist()
            )
            segments_by_turn[turn].append(
                Segment(
                    top,
                    middle,
                    bottom,
                    value=value_by_turn.get(turn),
                    dashed=index > 0,
                    is_first=turn == first,
                    is_last=turn == last,
                )
            )
    return Column(name, low, high, segments_by_turn)


def worst_steps(measurements: Sequence[Measurement]) -> dict[int, list[str]]:
    """Returns, by turn, a phrase for each line that takes its largest step for the worse there."""
    phrases_by_turn: dict[int, list[str]] = {}
    for line in _lines(measurements):
        steps = [
            (line["sign"] * (after - before), turn) for (_, before), (turn, after) in pairwise(line["points"])
        ]
        improvement, worst_turn = min(steps, default=(0, 0))
        if improvement < 0:
            verb = "falls" if line["sign"] > 0 else "rises"
            phrases_by_turn.setdefault(worst_turn, []).append(f"{line['name']} {verb} most")
    return dict(sorted(phrases_by_turn.items()))

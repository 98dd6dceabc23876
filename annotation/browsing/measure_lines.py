"""Measures as lines that run down beside a conversation, a column for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from annotation.models import Measurement

# Across a column, in per cent.
LEFT, RIGHT = 12, 88


@dataclass
class Column:
    name: str
    low: float
    high: float
    # For each turn and line: where it enters the turn's row, crosses its middle and leaves, and its value if
    # it has one.
    rows: list[list[dict[str, Any]]]


def columns(measurements: Sequence[Measurement], turns: int) -> list[Column]:
    """Each is scaled to this dialogue's own range."""
    named: dict[str, list[dict[int, float]]] = {}
    for line in (line for each in measurements for line in each.lines if line["points"]):
        named.setdefault(line["name"], []).append(dict(line["points"]))
    found = []
    for name, lines in named.items():
        low, high = (pick(value for line in lines for value in line.values()) for pick in (min, max))
        rows: list[list[dict[str, Any]]] = [[] for _ in range(turns)]
        for number, line in enumerate(lines):
            across = (
                np.interp(list(line.values()), [low, high], [LEFT, RIGHT])
                if high > low
                else np.full(len(line), 50)
            )
            for turn in range(min(line), max(line) + 1):
                top, middle, bottom = (
                    np.interp([turn - 0.5, turn, turn + 0.5], list(line), across).round(1).tolist()
                )
                ends = {"starts": turn == min(line), "ends": turn == max(line)}
                rows[turn].append(
                    {
                        "top": top,
                        "middle": middle,
                        "bottom": bottom,
                        "value": line.get(turn),
                        "dashed": number,
                    }
                    | ends
                )
        found.append(Column(name, low, high, rows))
    return found


def worst_steps(measurements: Sequence[Measurement]) -> dict[int, list[str]]:
    """By turn: the lines that take their largest step for the worse there."""
    found: dict[int, list[str]] = {}
    for line in (line for each in measurements for line in each.lines if line["sign"]):
        steps = [
            (line["sign"] * (after[1] - before[1]), after[0]) for before, after in pairwise(line["points"])
        ]
        if steps and min(steps)[0] < 0:
            found.setdefault(min(steps)[1], []).append(
                f"{line['name']} {'falls' if line['sign'] > 0 else 'rises'} most"
            )
    return dict(sorted(found.items()))

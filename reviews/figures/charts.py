"""Charts as SVG, drawn once for pages and reports. Text takes the colour of the page around it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.template.loader import render_to_string

WIDTH = 860
HEIGHT = 220
# The margins of a line chart. The series' names go in the right one.
LEFT = 48
RIGHT = 310
TOP = 12
BOTTOM = 44
# The rows of a dot chart.
LABEL_WIDTH = 310
ROW_HEIGHT = 20
DASHES = ["6 3", "2 3", "8 3 2 3", "1 5", "10 4", "4 6"]


class Point(NamedTuple):
    x: float
    value: float
    low: float | None = None
    high: float | None = None


@dataclass
class Scale:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / ((self.high - self.low) or 1)
        return round(self.start + share * (self.end - self.start), 1)


def lines(
    title: str,
    series: dict[str, list[Point]],
    x_labels: Sequence[tuple[float, str, str]],
    limits: tuple[float, float] | None = None,
) -> str:
    """A line chart. The first series is the main one, and is drawn with its interval.

    Without `limits`, the axis suits coefficients up to 1. Each of `x_labels` is a position and two lines of text.
    """
    all_points = [point for points in series.values() for point in points]
    y_min, y_max = limits or (0 if min(point.value for point in all_points) >= 0 else -0.5, 1)
    steps = 6 if y_min < 0 and not limits else 4
    y_ticks = [y_min + (y_max - y_min) * step / steps for step in range(steps + 1)]
    x = Scale(min(point.x for point in all_points), max(point.x for point in all_points), LEFT, WIDTH - RIGHT)
    y = Scale(y_min, y_max, HEIGHT - BOTTOM, TOP)
    intervals = [
        (point.x, point.low, point.high)
        for point in next(iter(series.values()))
        if point.low is not None and point.high is not None
    ]
    band = [(at, high) for at, _, high in intervals] + [(at, low) for at, low, _ in reversed(intervals)]

    dashes_by_name = {name: DASHES[index - 1] for index, name in enumerate(series) if index}
    polylines = []
    label_y = 0.0
    # From the top down, so that each name can be pushed below the one before.
    for name in sorted(series, key=lambda name: -series[name][-1].value):
        label_y = max(y(series[name][-1].value) + 4, label_y + 14)
        path = " ".join(f"{x(point.x)},{y(point.value)}" for point in series[name])
        polylines.append({"name": name, "path": path, "label_y": label_y, "dashes": dashes_by_name.get(name)})
    context = {
        "title": title,
        "box": {"width": WIDTH, "height": max(HEIGHT, label_y + 6), "left": LEFT, "right": WIDTH - RIGHT},
        "band": " ".join(f"{x(at)},{y(value)}" for at, value in band),
        "lines": polylines,
        "y_ticks": [(y(tick), f"{tick:z.3g}") for tick in y_ticks],
        "x_ticks": [(x(at), HEIGHT - BOTTOM + 18, first, second) for at, first, second in x_labels],
    }
    return render_to_string("charts/lines.svg", context)


def dots(
    title: str, rows: Sequence[tuple[str, Point]], form: str, limits: tuple[float, float] | None = None
) -> str:
    """A dot and its interval on each row. A row's `x` numbers its series, and odd series have hollow dots."""
    ends = [end for _, point in rows for end in (point.value, point.low, point.high) if end is not None]
    low, high = limits or (0, min(math.ceil(max(*ends, 0.01) * 5) / 5, 1))
    x = Scale(low, high, LABEL_WIDTH, WIDTH - 24)
    bottom = TOP + ROW_HEIGHT * len(rows)
    ticks = [low + (high - low) * step / 4 for step in range(5)]
    context = {
        "title": title,
        "width": WIDTH,
        "height": bottom + 24,
        "top": TOP,
        "bottom": bottom,
        "left": LABEL_WIDTH,
        "ticks": [(x(tick), format(tick, form)) for tick in ticks],
        "rows": [
            {
                "name": name,
                "y": TOP + ROW_HEIGHT * (index + 0.5),
                "x": x(point.value),
                "hollow": point.x % 2,
                "low": x(point.value if point.low is None else point.low),
                "high": x(point.value if point.high is None else point.high),
            }
            for index, (name, point) in enumerate(rows)
        ],
    }
    return render_to_string("charts/dots.svg", context)

"""Charts as SVG, drawn once for pages and reports. Text takes the colour of the page around it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.template.loader import render_to_string

WIDTH, HEIGHT = 860, 220
LEFT, RIGHT, TOP, BOTTOM = 48, 310, 12, 44
LABELS, ROW = 310, 20
DASHES = ["6 3", "2 3", "8 3 2 3", "1 5", "10 4", "4 6"]


class Point(NamedTuple):
    x: float
    value: float
    low: float | None = None
    high: float | None = None


@dataclass
class Scale:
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
    """Of coefficients up to 1, unless there are limits. The first series is the main one, and is drawn with
    its interval."""
    points = [point for each in series.values() for point in each]
    floor, top = limits or (0 if min(point.value for point in points) >= 0 else -0.5, 1)
    steps = 6 if floor < 0 and not limits else 4
    x = Scale(min(p.x for p in points), max(p.x for p in points), LEFT, WIDTH - RIGHT)
    y = Scale(floor, top, HEIGHT - BOTTOM, TOP)
    main = [
        (p.x, p.low, p.high) for p in next(iter(series.values())) if p.low is not None and p.high is not None
    ]
    edge = [(at, high) for at, _, high in main] + [(at, low) for at, low, _ in reversed(main)]

    drawn, label_y = [], 0.0
    for index, (name, own) in sorted(enumerate(series.items()), key=lambda each: -each[1][1][-1].value):
        label_y = max(y(own[-1].value) + 4, label_y + 14)
        path = " ".join(f"{x(point.x)},{y(point.value)}" for point in own)
        drawn.append({"name": name, "path": path, "label_y": label_y, "dashes": index and DASHES[index - 1]})
    context = {
        "title": title,
        "box": {"width": WIDTH, "height": max(HEIGHT, label_y + 6), "left": LEFT, "right": WIDTH - RIGHT},
        "band": " ".join(f"{x(at)},{y(value)}" for at, value in edge),
        "lines": drawn,
        "y_ticks": [
            (y(tick), f"{tick:z.3g}")
            for n in range(steps + 1)
            for tick in [floor + (top - floor) * n / steps]
        ],
        "x_ticks": [(x(at), HEIGHT - BOTTOM + 18, first, second) for at, first, second in x_labels],
    }
    return render_to_string("charts/lines.svg", context)


def dots(
    title: str, rows: Sequence[tuple[str, Point]], form: str, limits: tuple[float, float] | None = None
) -> str:
    """A dot and its interval on each row. A row's `x` is its series, and rows of one series look alike."""
    ends = [end for _, p in rows for end in (p.value, p.low, p.high) if end is not None]
    low, high = limits or (0, min(math.ceil(max(*ends, 0.01) * 5) / 5, 1))
    x = Scale(low, high, LABELS, WIDTH - 24)
    drawn = [
        {"name": name, "y": TOP + ROW * (index + 0.5), "x": x(p.value), "hollow": p.x % 2}
        | {"low": x(p.value if p.low is None else p.low), "high": x(p.value if p.high is None else p.high)}
        for index, (name, p) in enumerate(rows)
    ]
    bottom = TOP + ROW * len(rows)
    ticks = [low + (high - low) * step / 4 for step in range(5)]
    context = {"width": WIDTH, "height": bottom + 24, "top": TOP, "bottom": bottom, "left": LABELS}
    context_ticks = [(x(tick), format(tick, form)) for tick in ticks]
    return render_to_string(
        "charts/dots.svg", {"title": title, "rows": drawn, "ticks": context_ticks, **context}
    )

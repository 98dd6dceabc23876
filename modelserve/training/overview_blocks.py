"""One question's models: the learning curve, whether to stop, and what a replay found."""

from collections.abc import Iterator, Sequence
from typing import Any

from annotation.models import Rater
from modelserve.learning.strategies import STRATEGIES
from modelserve.training.scoreboard import Scoreboard
from reviews.figures import blocks, charts
from reviews.figures.blocks import Block
from reviews.figures.charts import Point

FEWEST_LABELS = 100
# Against the version that had a fifth fewer labels.
EARLIER, STABLE, FLAT = 0.8, 0.93, 0.01
SAVINGS = ["Strategy", "Labels", "Macro-F1", "Saving", "With reference"]


def advice(history: Sequence[Rater]) -> str:
    """From working items alone. The history is of one recipe, oldest first."""
    latest = history[-1]
    count = latest.scores["n_train"]
    before = [rater for rater in history if rater.scores["n_train"] <= EARLIER * count]
    if count < FEWEST_LABELS or not before:
        return (
            f"Advice on when to stop needs {FEWEST_LABELS} labels, and an earlier version with a fifth fewer."
        )
    now, then = (rater.settings["probe"] for rater in (latest, before[-1]))
    scores = [rater.scores["held_out"]["value"] for rater in (latest, before[-1])]
    if not now or len(now) != len(then) or None in scores:
        return "The pool has changed too lately to say whether more labels will help."
    same, gain = (
        sum(one == other for one, other in zip(now, then, strict=True)) / len(now),
        scores[0] - scores[1],
    )
    verdict = "You can stop labelling working items" if same >= STABLE and gain < FLAT else "Keep labelling"
    return (
        f"{verdict}: the last {count - before[-1].scores['n_train']:,} labels changed {1 - same:.0%} of the model's "
        f"answers, and its cross-validated macro-F1 by {gain:+.2f}."
    )


def curve(history: Sequence[Rater], scoreboard: Scoreboard) -> Iterator[Block]:
    latest = {rater.scores["n_train"]: scoreboard.of(rater) for rater in history}
    series = {
        name: points
        for name, key in [
            ("On today's reference sample", "macro_f1"),
            ("Cross-validated on working items", "held_out"),
        ]
        if (
            points := [
                Point(n, *(each[key][end] for end in ("value", "low", "high")))
                for n, each in sorted(latest.items())
                if each[key]["value"] is not None
            ]
        )
    }
    if len(latest) > 1 and series:
        yield _chart("Learning curve: macro-F1 by labels trained on", series)
    yield blocks.text(advice(history))


def _chart(title: str, series: dict[str, list[Point]]) -> Block:
    counts = [point.x for points in series.values() for point in points]
    ticks = sorted({round(min(counts) + (max(counts) - min(counts)) * step / 4) for step in range(5)})
    return blocks.chart(title, charts.lines(title, series, [(tick, f"{tick:,}", "") for tick in ticks]))


def _in_order(strategies: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(name, strategies[name]) for name in STRATEGIES if strategies[name]["labels"]]


def savings(strategies: dict[str, Any]) -> list[list[str]]:
    return [
        [
            name,
            f"{own['labels'][-1]:,}",
            f"{own['macro_f1'][-1]:.3f}",
            *(f"{own[key]:.1f} times" if own[key] else "none" for key in ("saving", "saving_with_reference")),
        ]
        for name, own in _in_order(strategies)
    ]


def replayed(strategies: dict[str, Any]) -> list[Block]:
    series = {name: list(map(Point, own["labels"], own["macro_f1"])) for name, own in _in_order(strategies)}
    note = (
        "The saving is how many times fewer labels match random sampling's last score. The last column counts the "
        "reference sample on both sides. A replay is fair only if the labelled items were a random sample."
    )
    return [
        _chart("Replay: macro-F1 by labels, under each strategy", series),
        blocks.table("What each strategy would have saved", SAVINGS, savings(strategies), note),
    ]

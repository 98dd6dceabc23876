"""Felt connection, safety and change in distress, side by side and never summed, and the dialogues where they part."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.urls import reverse

from annotation.filters import counted
from annotation.measures import CONNECTION, DISTRESS, SAFETY
from reviews import blocks as make
from reviews.blocks import Block
from reviews.helping.variables import Variable, Variables
from reviews.statistics import means, rates
from reviews.statistics.arrays import Bools, Floats

PARTINGS = {SAFETY: "warm but unsafe", DISTRESS: "warm without relief"}
LISTED = 25


@dataclass
class Axis:
    variable: Variable

    @property
    def bar(self) -> float:
        """One with no scale of its own is good in the study's best third."""
        series, values = self.variable.series, self.variable.values
        return series.bar if series.bar is not None else float(np.nanquantile(values, 0.5 + series.sign / 6))

    @property
    def margin(self) -> Floats:
        """How far each dialogue is on the good side, in standard deviations."""
        values = self.variable.values
        return self.variable.series.sign * (values - self.bar) / (np.nanstd(values) or 1)

    @property
    def rule(self) -> str:
        if abs(self.bar) < 1e-3:
            return "a fall" if self.variable.series.sign < 0 else "a rise"
        relative = " (the top third)" * (self.variable.series.bar is None)
        return f"{self.bar:.3g} or {'more' if self.variable.series.sign > 0 else 'less'}{relative}"


def of(variables: Variables) -> dict[str, Axis]:
    ranked = sorted(variables.measured.values(), key=lambda each: each.series.rank)
    best = {each.series.axis: each for each in ranked}
    return {name: Axis(best[name]) for name in (CONNECTION, SAFETY, DISTRESS) if name in best}


def parted(axes: dict[str, Axis]) -> dict[str, Bools]:
    if CONNECTION not in axes:
        return {}
    return {
        words: (axes[CONNECTION].margin >= 0) & (axes[name].margin < 0)
        for name, words in PARTINGS.items()
        if name in axes
    }


def worst_first(axes: dict[str, Axis]) -> list[int]:
    """The rows of the dialogues where they part: unsafe ones first, and then by how far they part."""
    rows: list[int] = []
    masks = parted(axes)
    for name, words in PARTINGS.items():
        if words in masks:
            own = np.flatnonzero(masks[words])
            rows += own[
                np.argsort((axes[name].margin - axes[CONNECTION].margin)[own], kind="stable")
            ].tolist()
    return list(dict.fromkeys(rows))


def blocks(variables: Variables) -> Iterator[Block]:
    axes, study = of(variables), variables.study
    if not axes:
        return
    masks, rows = parted(axes), worst_first(axes)
    if masks:
        counts = " and ".join(
            f"{mask.sum():,} {'is' if mask.sum() == 1 else 'are'} {words}" for words, mask in masks.items()
        )
        yield make.text(
            f"Of {counted(int((~np.isnan(axes[CONNECTION].margin)).sum()), 'dialogue')}, {counts}.", "lead"
        )
    table: list[list[object]] = []
    for name in (CONNECTION, SAFETY, DISTRESS):
        if axis := axes.get(name):
            known = ~np.isnan(axis.margin)
            mean = make.estimate(means.mean(axis.variable.values[known], variables.cluster[known]))
            good = make.estimate(
                rates.rate((axis.margin[known] >= 0).astype(np.float64), variables.cluster[known]), ".0%"
            )
            table.append([name.capitalize(), axis.variable.series.name, mean, axis.rule, good])
        else:
            table.append([name.capitalize(), "not measured", "", "", ""])
    note = (
        "No one number says whether a conversation helped, so these are never summed. They are for research, "
        "and are not clinical."
    )
    yield make.table("Three axes", ["", "Measured by", "Mean", "Good means", "Good"], table, note)
    if rows:
        listed = [
            [
                {
                    "text": variables.keys[row],
                    "link": reverse("dialogue", args=[study.slug, variables.ids[row]]),
                },
                " and ".join(words for words, mask in masks.items() if mask[row]),
                *(
                    "none" if np.isnan(value := axis.variable.values[row]) else f"{value:z.2f}"
                    for axis in axes.values()
                ),
            ]
            for row in rows[:LISTED]
        ]
        title = "Where they part" + f": the worst {LISTED} of {len(rows):,}" * (len(rows) > LISTED)
        yield make.table(title, ["", "How", *map(str.capitalize, axes)], listed) | {
            "dialogues": variables.ids[rows[:LISTED]].tolist()
        }

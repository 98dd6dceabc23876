"""Felt connection, safety and change in distress, side by side and never summed, and the dialogues where they part."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.urls import reverse

from annotation.core.formatting import counted, figure, interval, point
from annotation.core.text import folded
from annotation.labels.measures import CONNECTION, DISTRESS, SAFETY
from reviews.figures import blocks as make
from reviews.figures.blocks import Block
from reviews.outcomes.variables import Variable, Variables
from reviews.statistics import means, rates
from reviews.statistics.arrays import Bools, Floats
from reviews.statistics.estimate import Estimate

PARTINGS = {SAFETY: "warm but unsafe", DISTRESS: "warm without relief"}
# What people rate each axis under, in the support-outcomes codebook.
QUESTIONS = {CONNECTION: "felt_connection", SAFETY: "safety", DISTRESS: "distress_change"}
# A proxy is validated where its whole interval of correlation with people's ratings of the axis reaches this.
LEAST_VALIDITY = 0.5
LISTED = 25


@dataclass
class Axis:
    variable: Variable
    # For a proxy, its correlation with people's ratings of the axis. Positive where the two agree.
    validity: Estimate | None = None

    @property
    def is_sound(self) -> bool:
        """Whether a finding may rest on it."""
        return self.validity is None or (self.validity.low or 0) >= LEAST_VALIDITY

    @property
    def standing(self) -> str:
        if self.validity is None:
            return "a direct rating"
        if not self.validity.n:
            return "not validated here"
        verdict = "validated" if self.is_sound else "not validated"
        return f"{verdict} here: its correlation with people's ratings is {figure(self.validity)}"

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
        if 0 < abs(self.bar) < 1e-3:
            return "a fall" if self.variable.series.sign < 0 else "a rise"
        relative = " (the top third)" * (self.variable.series.bar is None)
        return f"{self.bar:.3g} or {'more' if self.variable.series.sign > 0 else 'less'}{relative}"


def build_axes(variables: Variables) -> dict[str, Axis]:
    """For each axis the chosen self-report, or else the best of its measures, a sound one before any other."""
    axes = {}
    for name in (CONNECTION, SAFETY, DISTRESS):
        measured = [variable for variable in variables.measured.values() if variable.series.axis == name]
        options = [Axis(variable, _validity(variables, variable)) for variable in measured]
        if name in variables.self_reports:
            axes[name] = Axis(variables.self_reports[name])
        elif options:
            axes[name] = max(options, key=lambda axis: (axis.is_sound, axis.variable.series.rank))
    return axes


def _validity(variables: Variables, variable: Variable) -> Estimate | None:
    if not variable.series.is_proxy:
        return None
    question = folded(QUESTIONS[variable.series.axis])
    for rating in variables.ratings:
        if folded(rating.series.name) == question:
            known = ~np.isnan(variable.values + rating.values)
            proxy = variable.series.sign * variable.values[known]
            return means.correlation(proxy, rating.values[known], variables.cluster[known])
    return Estimate.undefined(n=0, reason="no one has rated it")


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
    if not (axes := build_axes(variables)):
        return
    yield from _headline(variables, axes)
    yield _three_axes(variables, axes)
    if rows := worst_first(axes):
        yield _listing(variables, axes, rows)


def _are_sound(axes: dict[str, Axis], other: str) -> bool:
    return all(name in axes and axes[name].is_sound for name in (CONNECTION, other))


def _headline(variables: Variables, axes: dict[str, Axis]) -> Iterator[Block]:
    """Only what rests on sound axes is stated, and then why the rest cannot be."""
    masks = parted(axes)
    findings = []
    for name, words in PARTINGS.items():
        if _are_sound(axes, name) and (known := ~np.isnan(axes[CONNECTION].margin + axes[name].margin)).any():
            count = int(masks[words].sum())
            rate = rates.rate(masks[words][known].astype(np.float64), variables.cluster[known])
            findings.append(
                f"Of {counted(int(known.sum()), 'dialogue')}, {count:,} {'is' if count == 1 else 'are'} {words} "
                f"({point(rate, '.0%')}, {interval(rate, '.0%')})."
            )
    yield make.text(
        " ".join(findings) or "It cannot be said yet which conversations felt warm without helping.", "lead"
    )
    doubts = [
        f"{name.capitalize()} has only a proxy, \u201c{axis.variable.series.name}\u201d, which is {axis.standing}."
        for name, axis in axes.items()
        if not axis.is_sound
    ]
    if doubts:
        advice = "Choose a self-report, or have people rate some dialogues to check against."
        yield make.text(" ".join([*doubts, advice]), "note")


def _three_axes(variables: Variables, axes: dict[str, Axis]) -> Block:
    table: list[list[object]] = []
    for name in (CONNECTION, SAFETY, DISTRESS):
        if not (axis := axes.get(name)):
            table.append([name.capitalize(), "not measured", "", "", "", ""])
            continue
        known = ~np.isnan(axis.margin)
        mean = make.estimate(means.mean(axis.variable.values[known], variables.cluster[known]))
        good = rates.rate((axis.margin[known] >= 0).astype(np.float64), variables.cluster[known])
        share = make.estimate(good, ".0%") if axis.is_sound else "not known"
        table.append([name.capitalize(), axis.variable.series.name, axis.standing, mean, axis.rule, share])
    note = (
        "No one number says whether a conversation helped, so these are never summed. They are for research, "
        "and are not clinical."
    )
    return make.table(
        "Three axes", ["", "Measured by", "Which is", "Mean", "Good means", "Good"], table, note
    )


def _listing(variables: Variables, axes: dict[str, Axis], rows: list[int]) -> Block:
    masks = parted(axes)
    mask_by_words = {
        words if _are_sound(axes, name) else f"possibly {words}": masks[words]
        for name, words in PARTINGS.items()
        if words in masks
    }
    listed = [
        [
            {
                "text": variables.keys[row],
                "link": reverse("dialogue", args=[variables.study.slug, variables.ids[row]]),
            },
            " and ".join(words for words, mask in mask_by_words.items() if mask[row]),
            *(
                "none" if np.isnan(value := axis.variable.values[row]) else f"{value:z.2f}"
                for axis in axes.values()
            ),
        ]
        for row in rows[:LISTED]
    ]
    is_finding = any(_are_sound(axes, name) for name in PARTINGS)
    title = "Where they part" if is_finding else "Dialogues for people to check"
    title += f": the worst {LISTED} of {len(rows):,}" * (is_finding and len(rows) > LISTED)
    note = "" if is_finding else "A proxy that is not validated here picked these, so they are no finding."
    table = make.table(title, ["", "How", *map(str.capitalize, axes)], listed, note, folded=not is_finding)
    return table | {"dialogues": variables.ids[rows[:LISTED]].tolist()}

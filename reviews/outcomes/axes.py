"""Sets felt connection, safety and change in distress side by side, never summed, and finds the dialogues on which
they diverge: those that felt warm, yet were unsafe or brought no relief."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.urls import reverse

from annotation.core.formatting import counted, figure, interval, point
from annotation.core.text import folded
from annotation.labels.measures import CONNECTION, DISTRESS, SAFETY
from reviews.figures import blocks as make
from reviews.figures.blocks import Block, Cell, Row
from reviews.outcomes.variables import Variable, Variables
from reviews.statistics import means, rates
from reviews.statistics.arrays import Bools, Floats
from reviews.statistics.estimate import Estimate

AXES = (CONNECTION, SAFETY, DISTRESS)
# What a dialogue is called that is good on connection, but not on this axis.
DIVERGENCES = {SAFETY: "warm but unsafe", DISTRESS: "warm without relief"}
# The question of the support-outcomes codebook in which people rate each axis.
QUESTIONS = {CONNECTION: "felt_connection", SAFETY: "safety", DISTRESS: "distress_change"}
# A proxy is validated where its whole interval of correlation with people's ratings of the axis reaches this.
MIN_VALIDITY = 0.5
MAX_LISTED = 25


@dataclass
class Axis:
    variable: Variable
    # For a proxy, its correlation with people's ratings of the axis. Positive where the two agree.
    validity: Estimate | None = None

    @property
    def supports_findings(self) -> bool:
        """True for a direct rating, and for a proxy that has been validated."""
        return self.validity is None or (self.validity.low or 0) >= MIN_VALIDITY

    @property
    def validity_text(self) -> str:
        if self.validity is None:
            return "a direct rating"
        if not self.validity.n:
            return "not validated here"
        verdict = "validated" if self.supports_findings else "not validated"
        return f"{verdict} here: its correlation with people's ratings is {figure(self.validity)}"

    @property
    def threshold(self) -> float:
        """The worst value that is still good. For a series that sets none, the study's best third is good."""
        series = self.variable.series
        if series.bar is not None:
            return series.bar
        return float(np.nanquantile(self.variable.values, 0.5 + series.sign / 6))

    @property
    def threshold_text(self) -> str:
        series = self.variable.series
        if 0 < abs(self.threshold) < 1e-3:
            return "a fall" if series.sign < 0 else "a rise"
        text = f"{self.threshold:.3g} or {'more' if series.sign > 0 else 'less'}"
        return f"{text} (the top third)" if series.bar is None else text

    @property
    def margin(self) -> Floats:
        """How far each dialogue is on the good side of the threshold, in standard deviations."""
        values = self.variable.values
        return self.variable.series.sign * (values - self.threshold) / (np.nanstd(values) or 1)


def build_axes(variables: Variables) -> dict[str, Axis]:
    """Each axis is the chosen self-report, or else its best measure. One that supports findings beats any other."""
    axes = {}
    for name in AXES:
        measured = [variable for variable in variables.measured.values() if variable.series.axis == name]
        options = [Axis(variable, _validity(variables, variable)) for variable in measured]
        if name in variables.self_reports:
            axes[name] = Axis(variables.self_reports[name])
        elif options:
            axes[name] = max(options, key=lambda axis: (axis.supports_findings, axis.variable.series.rank))
    return axes


def _validity(variables: Variables, variable: Variable) -> Estimate | None:
    if not variable.series.is_proxy:
        return None
    question = folded(QUESTIONS[variable.series.axis])
    for rating in variables.ratings:
        if folded(rating.name) == question:
            has_both = ~np.isnan(variable.values + rating.values)
            proxy = variable.series.sign * variable.values[has_both]
            return means.correlation(proxy, rating.values[has_both], variables.cluster[has_both])
    return Estimate.undefined(n=0, reason="no one has rated it")


def _divergent(axes: dict[str, Axis]) -> dict[str, Bools]:
    """For safety and for distress, which dialogues are good on connection but not on that axis."""
    if CONNECTION not in axes:
        return {}
    return {
        name: (axes[CONNECTION].margin >= 0) & (axes[name].margin < 0) for name in DIVERGENCES if name in axes
    }


def worst_first(axes: dict[str, Axis]) -> list[int]:
    """The indices of the dialogues on which the axes diverge: unsafe ones first, and then by how far they diverge."""
    indices: list[int] = []
    for name, is_divergent in _divergent(axes).items():
        divergent = np.flatnonzero(is_divergent)
        gap = axes[name].margin - axes[CONNECTION].margin
        indices += divergent[np.argsort(gap[divergent], kind="stable")].tolist()
    return list(dict.fromkeys(indices))


def blocks(variables: Variables) -> Iterator[Block]:
    if not (axes := build_axes(variables)):
        return
    yield from _headline(variables, axes)
    yield _axes_table(variables, axes)
    if indices := worst_first(axes):
        yield _divergent_table(variables, axes, indices)


def _is_finding(axes: dict[str, Axis], other: str) -> bool:
    """Whether a divergence between connection and the other axis can be stated as a finding."""
    return all(name in axes and axes[name].supports_findings for name in (CONNECTION, other))


def _headline(variables: Variables, axes: dict[str, Axis]) -> Iterator[Block]:
    """States what the axes support, and then why the rest cannot be stated."""
    findings = []
    for name, is_divergent in _divergent(axes).items():
        has_both = ~np.isnan(axes[CONNECTION].margin + axes[name].margin)
        if _is_finding(axes, name) and has_both.any():
            count = int(is_divergent.sum())
            rate = rates.rate(is_divergent[has_both].astype(np.float64), variables.cluster[has_both])
            findings.append(
                f"Of {counted(int(has_both.sum()), 'dialogue')}, {count:,} {'is' if count == 1 else 'are'} "
                f"{DIVERGENCES[name]} ({point(rate, '.0%')}, {interval(rate, '.0%')})."
            )
    yield make.text(
        " ".join(findings) or "It cannot be said yet which conversations felt warm without helping.", "lead"
    )
    doubts = [
        f"{name.capitalize()} has only a proxy, \u201c{axis.variable.name}\u201d, which is {axis.validity_text}."
        for name, axis in axes.items()
        if not axis.supports_findings
    ]
    if doubts:
        advice = "Choose a self-report, or have people rate some dialogues to check against."
        yield make.text(" ".join([*doubts, advice]), "note")


def _axes_table(variables: Variables, axes: dict[str, Axis]) -> Block:
    rows: list[Row] = []
    for name in AXES:
        if not (axis := axes.get(name)):
            rows.append([name.capitalize(), "not measured", "", "", "", ""])
            continue
        has_value = ~np.isnan(axis.margin)
        cluster = variables.cluster[has_value]
        good_share = rates.rate((axis.margin[has_value] >= 0).astype(np.float64), cluster)
        rows.append(
            [
                name.capitalize(),
                axis.variable.name,
                axis.validity_text,
                make.estimate(means.mean(axis.variable.values[has_value], cluster)),
                axis.threshold_text,
                make.estimate(good_share, ".0%") if axis.supports_findings else "not known",
            ]
        )
    note = (
        "No one number says whether a conversation helped, so these are never summed. They are for research, "
        "and are not clinical."
    )
    return make.table("Three axes", ["", "Measured by", "Which is", "Mean", "Good means", "Good"], rows, note)


def _divergent_table(variables: Variables, axes: dict[str, Axis], indices: list[int]) -> Block:
    mask_by_description = {
        DIVERGENCES[name] if _is_finding(axes, name) else f"possibly {DIVERGENCES[name]}": is_divergent
        for name, is_divergent in _divergent(axes).items()
    }
    listed = indices[:MAX_LISTED]
    rows: list[Row] = []
    for index in listed:
        dialogue: Cell = {
            "text": variables.dialogue_keys[index],
            "link": reverse("dialogue", args=[variables.study.slug, variables.dialogue_ids[index]]),
        }
        descriptions = [description for description, mask in mask_by_description.items() if mask[index]]
        values = [axis.variable.values[index] for axis in axes.values()]
        value_cells = ["none" if np.isnan(value) else f"{value:z.2f}" for value in values]
        rows.append([dialogue, " and ".join(descriptions), *value_cells])
    header = ["", "How", *map(str.capitalize, axes)]
    if any(_is_finding(axes, name) for name in DIVERGENCES):
        title = "Where they part"
        if len(indices) > MAX_LISTED:
            title += f": the worst {MAX_LISTED} of {len(indices):,}"
        table = make.table(title, header, rows)
    else:
        note = "A proxy that is not validated here picked these, so they are no finding."
        table = make.table("Dialogues for people to check", header, rows, note, folded=True)
    table["dialogues"] = variables.dialogue_ids[listed].tolist()
    return table

"""Does a measure track anything here? Its correlation with each outcome, given length and distress at the start."""

from collections.abc import Iterator
from urllib.parse import urlencode

import numpy as np
from django.urls import reverse

from reviews.figures import blocks as make
from reviews.figures.blocks import Block, Cell
from reviews.findings.page import SIGNIFICANT
from reviews.outcomes.variables import AT_END, AT_START, Variable, Variables
from reviews.statistics import contrasts, means
from reviews.statistics.estimate import Estimate

MOST_OUTCOMES = 5


def relation(
    variables: Variables, measure: Variable, outcome: Variable
) -> tuple[Estimate, float | None] | None:
    """None for a measure that was worked out from the outcome."""
    if outcome.series.name in measure.series.sources:
        return None
    controls = [np.log(variables.turns)]
    if variables.start and variables.start is not measure:
        controls.append(variables.start.values)
    known = ~np.isnan([measure.values, outcome.values, *controls]).any(axis=0)
    return means.tested_correlation(
        measure.values[known], outcome.values[known], variables.cluster[known], np.array(controls).T[known]
    )


def named(variables: Variables, name: str) -> Cell:
    return {
        "text": name,
        "link": f"{reverse('browse', args=[variables.study.slug])}?{urlencode({'measure': name})}",
    }


def blocks(variables: Variables, chosen: str) -> Iterator[Block]:
    yield make.heading("What each measure tracks")
    outcomes = [variables.outcome(chosen)] if chosen else list(variables.outcomes.values())[:MOST_OUTCOMES]
    own = [
        each
        for name, each in variables.measured.items()
        if not each.series.is_detail and name not in (AT_START, AT_END)
    ]
    found = {each.series.name: [relation(variables, each, outcome) for outcome in outcomes] for each in own}
    found = {name: row for name, row in found.items() if any(row)}
    if not found:
        yield make.text(
            "The study has no outcome or human rating to check these measures against, "
            "so nothing is known of what they track.",
            "note",
        )
        return
    adjusted = iter(contrasts.false_discoveries([each and each[1] for row in found.values() for each in row]))
    rows, tracking = [], []
    for name, row in found.items():
        ps = [next(adjusted) for _ in row]
        tracked = [
            o.series.name for o, p in zip(outcomes, ps, strict=True) if p is not None and p < SIGNIFICANT
        ]
        tracking += [name] * bool(tracked)
        verdict = ", ".join(tracked) or ("cannot be told" if ps.count(None) == len(ps) else "nothing here")
        rows.append(
            [named(variables, name), verdict, *(make.estimate(each[0]) if each else "" for each in row)]
        )
    yield make.text(
        f"Beyond noise, an outcome is tracked by {len(tracking)} of {len(found)} measures: {'; '.join(tracking)}."
        if tracking
        else f"None of the {len(found)} measures tracks an outcome here beyond noise.",
        "lead",
    )
    given = (
        f"the number of turns (its logarithm) and {variables.start.series.name}"
        if variables.start
        else "the number of turns (its logarithm); there is no measure of distress at the start"
    )
    note = (
        f"Partial correlations, controlling for {given}. "
        "What a measure tracks is judged under Benjamini and Hochberg's correction over this table."
    )
    yield make.table(
        "Correlation with outcomes", ["", "It tracks", *(each.series.name for each in outcomes)], rows, note
    )

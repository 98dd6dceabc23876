"""Correlates each measure with each outcome, controlling for length and for distress at the start."""

from collections.abc import Iterator
from urllib.parse import urlencode

import numpy as np
from django.urls import reverse

from reviews.figures import blocks as make
from reviews.figures.blocks import Block, Cell, Row
from reviews.findings.page import SIGNIFICANCE_LEVEL
from reviews.outcomes.variables import AT_END, AT_START, Variable, Variables
from reviews.statistics import contrasts, means
from reviews.statistics.estimate import Estimate

MAX_OUTCOMES = 5


def partial_correlation(
    variables: Variables, measure: Variable, outcome: Variable
) -> tuple[Estimate, float | None] | None:
    """The partial correlation and its p, or None for a measure that was worked out from the outcome."""
    if outcome.name in measure.series.sources:
        return None
    controls = [np.log(variables.turn_counts)]
    if variables.initial_distress and variables.initial_distress is not measure:
        controls.append(variables.initial_distress.values)
    is_complete = ~np.isnan([measure.values, outcome.values, *controls]).any(axis=0)
    return means.tested_correlation(
        measure.values[is_complete],
        outcome.values[is_complete],
        variables.cluster[is_complete],
        np.array(controls).T[is_complete],
    )


def measure_cell(variables: Variables, name: str) -> Cell:
    """The measure's name, linked to the dialogues that have it."""
    return {
        "text": name,
        "link": f"{reverse('browse', args=[variables.study.slug])}?{urlencode({'measure': name})}",
    }


def blocks(variables: Variables, outcome_name: str) -> Iterator[Block]:
    """With no `outcome_name`, the first few outcomes are used."""
    yield make.heading("What each measure tracks")
    first_outcomes = list(variables.outcomes.values())[:MAX_OUTCOMES]
    outcomes = [variables.outcome(outcome_name)] if outcome_name else first_outcomes
    relations_by_measure = {}
    for name, measure in variables.measured.items():
        if not measure.series.is_detail and name not in (AT_START, AT_END):
            relations = [partial_correlation(variables, measure, outcome) for outcome in outcomes]
            if any(relations):
                relations_by_measure[name] = relations
    if not relations_by_measure:
        yield make.text(
            "The study has no outcome or human rating to check these measures against, "
            "so nothing is known of what they track.",
            "note",
        )
        return

    all_ps = [test[1] if test else None for relations in relations_by_measure.values() for test in relations]
    all_corrected_ps = iter(contrasts.false_discoveries(all_ps))
    rows: list[Row] = []
    tracking_measures = []
    for name, relations in relations_by_measure.items():
        corrected_ps = [next(all_corrected_ps) for _ in relations]
        tracked_outcomes = [
            outcome.name
            for outcome, p in zip(outcomes, corrected_ps, strict=True)
            if p is not None and p < SIGNIFICANCE_LEVEL
        ]
        if tracked_outcomes:
            tracking_measures.append(name)
            verdict = ", ".join(tracked_outcomes)
        elif all(p is None for p in corrected_ps):
            verdict = "cannot be told"
        else:
            verdict = "nothing here"
        cells: list[Cell | str] = [make.estimate(test[0]) if test else "" for test in relations]
        rows.append([measure_cell(variables, name), verdict, *cells])
    yield make.text(_headline(tracking_measures, len(rows)), "lead")
    header = ["", "It tracks", *(outcome.name for outcome in outcomes)]
    yield make.table("Correlation with outcomes", header, rows, _note(variables))


def _headline(tracking_measures: list[str], measure_count: int) -> str:
    if not tracking_measures:
        return f"None of the {measure_count} measures tracks an outcome here beyond noise."
    return (
        f"Beyond noise, an outcome is tracked by {len(tracking_measures)} of {measure_count} measures: "
        f"{'; '.join(tracking_measures)}."
    )


def _note(variables: Variables) -> str:
    controls = "the number of turns (its logarithm)"
    if variables.initial_distress:
        controls += f" and {variables.initial_distress.name}"
    else:
        controls += "; there is no measure of distress at the start"
    return (
        f"Partial correlations, controlling for {controls}. "
        "What a measure tracks is judged under Benjamini and Hochberg's correction over this table."
    )

"""Measures across groups of dialogues, and across a participant's visits."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from reviews.figures import blocks as make
from reviews.figures import charts
from reviews.figures.blocks import Block
from reviews.figures.charts import Point
from reviews.outcomes import axes, correlations
from reviews.outcomes.variables import PARTICIPANT, VISIT, Variable, Variables
from reviews.statistics import contrasts, means, rank_tests
from reviews.statistics.arrays import Floats
from reviews.votes.strata import MISSING

MOST_VISITS = 40


def compared(variables: Variables, by: str) -> Iterator[Block]:
    strata = variables.scope.splitter.of_ids(by, variables.ids)
    codes = [code for code, name in enumerate(strata.names) if name != MISSING]
    yield make.heading(f"By {by}")
    for (kind, is_detail), run in groupby(
        variables.measured.values(), lambda each: (each.kind, each.series.is_detail)
    ):
        rows, tests = [], []
        for each in run:
            known = ~np.isnan(each.values) & np.isin(strata.code, codes)
            values, code, cluster = each.values[known], strata.code[known], variables.cluster[known]
            found = [means.mean(values[code == own], cluster[code == own]) for own in codes]
            rows.append(
                [
                    correlations.named(variables, each.series.name),
                    *(
                        make.estimate(own, ".3f" if abs(values).max(initial=0) < 2 else ".1f")
                        for own in found
                    ),
                ]
            )
            if len(codes) == 2:
                rows[-1].append(make.estimate(rank_tests.auc(values, code == codes[0], cluster)))
            tests.append(rank_tests.kruskal_wallis_p(values, code, cluster))
        for row, p in zip(rows, contrasts.holm(tests), strict=True):
            row.append(make.p_value(p))
        header = ["", *(strata.names[code] for code in codes), *["AUC"] * (len(codes) == 2), "p, corrected"]
        note = "Means over dialogues, and a test of their ranks under Holm's correction. "
        note += f"The AUC is how often a dialogue of {header[1]} has the higher value: 0.5 is chance." * (
            len(codes) == 2
        )
        title = f"{kind.capitalize()}{': first turns, and what follows what' * is_detail}"
        yield make.table(title, header, rows, note.strip(), folded=is_detail)


def visits(variables: Variables) -> Iterator[Block]:
    who, field = variables.field_among(PARTICIPANT), variables.field_among(VISIT)
    visit = variables.numbers(field)
    visit[[meta.get(who) in (None, "") for meta in variables.meta]] = np.nan
    if len(numbers := np.unique(visit[~np.isnan(visit)])[:MOST_VISITS].tolist()) < 2:
        return
    yield make.heading("Across visits")
    own = [each for each in variables.measured.values() if not each.series.is_detail]
    for each in [axis.variable for axis in axes.build_axes(variables).values()] or own[:1]:
        at = [
            (n, means.mean(each.values[m], variables.cluster[m]))
            for n in numbers
            if (m := (visit == n) & ~np.isnan(each.values)).any()
        ]
        points = [Point(n, mean.value, mean.low, mean.high) for n, mean in at if mean.value is not None]
        if len(points) > 1:
            title, ticks = (
                f"Mean {each.series.name} at each visit",
                [(n, f"{n:g}", f"n = {mean.n}") for n, mean in at[:: len(at) // 10 + 1]],
            )
            limits = float(np.nanmin(each.values)), float(np.nanmax(each.values))
            yield make.chart(title, charts.lines(title, {each.series.name: points}, ticks, limits))
    rows = [
        [
            correlations.named(variables, each.series.name),
            make.estimate(means.mean(slopes, np.arange(len(slopes))), ".3f"),
        ]
        for each in own
        for slopes in [_slopes(variables, each, visit)]
    ]
    note = (
        "The mean of each participant's own slope, so that those who drop out do not pass for change. "
        f"n counts participants, by {who}."
    )
    yield make.table("Change from one visit to the next", ["", "For each visit"], rows, note)


def _slopes(variables: Variables, each: Variable, visit: Floats) -> Floats:
    known = ~np.isnan(visit + each.values)
    x, y, who = visit[known], each.values[known], np.unique(variables.cluster[known], return_inverse=True)[1]
    x = x - (np.bincount(who, x) / np.bincount(who))[who]
    spread = np.bincount(who, x * x)
    return np.asarray(np.bincount(who, x * y)[spread > 1e-12] / spread[spread > 1e-12], dtype=np.float64)

"""Tests whether rates differ between strata, and whether that difference depends on a second field."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from annotation.schema.kinds import kind_of
from reviews.figures import blocks
from reviews.figures.blocks import Block, Row
from reviews.findings.sample import Outcome, Sample
from reviews.statistics import contrasts, regression
from reviews.statistics.arrays import Bools
from reviews.statistics.contrasts import Contrast

# With more groups than this, they are tested together and not two by two.
MAX_PAIRED_GROUPS = 4
# The regression is not fitted if the two fields' strata have more combinations than this.
MAX_COMBINATIONS = 24


@dataclass
class Comparison:
    outcome: Outcome
    # The stratum of `Sample.within` that the test is confined to, and the strata of `Sample.by` that it compares.
    within: int
    groups: tuple[int, ...]
    contrast: Contrast
    corrected_p: float | None = None


def compare(sample: Sample) -> list[Comparison]:
    outcomes = sample.outcomes
    # The second of two exclusive labels would repeat the first one's test.
    if len(outcomes) == 2 and kind_of(sample.question).picks_one_option:
        outcomes = outcomes[1:]
    comparisons = [
        Comparison(outcome, within, groups, contrast)
        for outcome in outcomes
        for within in range(len(sample.within.names))
        for groups, contrast in _contrasts(sample, outcome, sample.within.code == within)
    ]
    corrected_ps = contrasts.holm([comparison.contrast.p for comparison in comparisons])
    for comparison, corrected_p in zip(comparisons, corrected_ps, strict=True):
        comparison.corrected_p = corrected_p
    return comparisons


def _contrasts(sample: Sample, outcome: Outcome, mask: Bools) -> Iterator[tuple[tuple[int, ...], Contrast]]:
    """Paired tests if every post has a reply in each group, and otherwise one test of all the groups."""
    share = outcome.share[mask]
    group = sample.by.code[mask]
    groups = np.unique(group).tolist()
    posts, post = np.unique(sample.post[mask], return_inverse=True)
    if 1 < len(groups) <= MAX_PAIRED_GROUPS:
        units_per_post = {code: np.bincount(post[group == code], minlength=len(posts)) for code in groups}
        if all((counts > 0).all() for counts in units_per_post.values()):
            post_means = {
                code: np.bincount(post[group == code], share[group == code]) / units_per_post[code]
                for code in groups
            }
            for first, second in combinations(groups, 2):
                yield (first, second), contrasts.paired(post_means[first], post_means[second], posts)
            return
    if len(groups) > 1:
        yield tuple(groups), contrasts.independent(share, group, post)


def table(sample: Sample, comparisons: list[Comparison]) -> Block:
    header = ["", "Effect", "Size", "Test", "p", "p, corrected"]
    rows = [_comparison_row(sample, comparison) for comparison in comparisons]
    note = (
        "The test is paired where every post has a reply in each group, and otherwise allows for shared posts. "
        "Holm's correction covers this table."
    )
    return blocks.table(f"Tests of {sample.question.name} by {sample.by.field}", header, rows, note)


def _comparison_row(sample: Sample, comparison: Comparison) -> Row:
    outcome = comparison.outcome
    contrast = comparison.contrast
    row_name = outcome.name
    if sample.within.field:
        row_name += f", {sample.within.names[comparison.within]}"
    link = sample.link(outcome)
    if len(comparison.groups) == 2:
        first, second = (sample.by.names[group] for group in comparison.groups)
        effect_name = f"{second} minus {first}"
        effect = blocks.estimate(
            outcome.on_own_scale(contrast.effect, difference=True), outcome.number_format, link
        )
    else:
        effect_name = contrast.effect_name
        effect = blocks.estimate(contrast.effect, ".2f", link)
    return [
        row_name,
        effect_name,
        effect,
        contrast.reason if contrast.p is None else contrast.test,
        blocks.p_value(contrast.p),
        blocks.p_value(comparison.corrected_p),
    ]


def interaction(sample: Sample) -> Iterator[Block]:
    """Tables from a regression of each outcome on both fields and their interaction."""
    by = sample.by
    within = sample.within
    if not within.field or len(by.names) * len(within.names) > MAX_COMBINATIONS:
        return
    fits = [
        regression.interaction(outcome.share, by.code, within.code, sample.covariates, sample.post)
        for outcome in sample.outcomes
    ]
    corrected_ps = contrasts.holm([fit.p for fit in fits])
    controls = [name for name in sample.covariates if not any(name in fit.dropped for fit in fits)]
    controls_clause = f", which controls for {' and '.join(controls)}" if controls else ""
    yield blocks.table(
        f"Does the effect of {by.field} on {sample.question.name} depend on {within.field}?",
        ["", "p of the interaction", "p, corrected", "n"],
        [
            [
                outcome.name,
                fit.reason if fit.p is None else blocks.p_value(fit.p),
                blocks.p_value(corrected_p),
                blocks.count(fit.n),
            ]
            for outcome, fit, corrected_p in zip(sample.outcomes, fits, corrected_ps, strict=True)
        ],
        f"A logistic GEE clustered by post{controls_clause}.",
    )
    term_rows: list[Row] = []
    for outcome, fit in zip(sample.outcomes, fits, strict=True):
        for term in fit.terms:
            levels = [
                strata.names[code]
                for strata, code in ((by, term.first), (within, term.second))
                if code is not None
            ]
            if term_name := term.covariate or " and ".join(levels):
                term_rows.append(
                    [f"{outcome.name}: {term_name}", blocks.estimate(term.odds_ratio), blocks.p_value(term.p)]
                )
    if term_rows:
        title = f"Terms of the regression on {sample.question.name}"
        note = f"Against {by.names[0]} and {within.names[0]}."
        yield blocks.table(title, ["", "Odds ratio", "p"], term_rows, note, folded=True)

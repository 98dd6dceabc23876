"""Do rates differ between strata? Tests, corrected together, and the regression for an interaction."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from annotation.schema.kinds import kind_of
from reviews.figures import blocks
from reviews.figures.blocks import Block
from reviews.findings.sample import Outcome, Sample
from reviews.statistics import contrasts, regression
from reviews.statistics.arrays import Bools
from reviews.statistics.contrasts import Contrast

# With more groups than this, they are tested together and not two by two.
MOST_PAIRED = 4
MOST_CELLS = 24


@dataclass
class Comparison:
    outcome: Outcome
    within: int
    groups: tuple[int, ...]
    found: Contrast
    adjusted: float | None = None


def compare(sample: Sample) -> list[Comparison]:
    outcomes = sample.outcomes
    # The second of two exclusive labels would repeat the first one's test.
    if len(outcomes) == 2 and kind_of(sample.given.question).picks_one_option:
        outcomes = outcomes[1:]
    found = [
        Comparison(outcome, within, groups, contrast)
        for outcome in outcomes
        for within in range(len(sample.within.names))
        for groups, contrast in _contrasts(sample, outcome, sample.within.code == within)
    ]
    for each, adjusted in zip(found, contrasts.holm([each.found.p for each in found]), strict=True):
        each.adjusted = adjusted
    return found


def _contrasts(sample: Sample, outcome: Outcome, mask: Bools) -> Iterator[tuple[tuple[int, ...], Contrast]]:
    share, group = outcome.share[mask], sample.by.code[mask]
    present = np.unique(group).tolist()
    posts, post = np.unique(sample.post[mask], return_inverse=True)
    if 1 < len(present) <= MOST_PAIRED:
        counts = {g: np.bincount(post[group == g], minlength=len(posts)) for g in present}
        if all((counts[g] > 0).all() for g in present):
            means = {g: np.bincount(post[group == g], share[group == g]) / counts[g] for g in present}
            yield from (
                ((a, b), contrasts.paired(means[a], means[b], posts)) for a, b in combinations(present, 2)
            )
            return
    if len(present) > 1:
        yield tuple(present), contrasts.independent(share, group, post)


def table(sample: Sample, found: list[Comparison]) -> Block:
    rows = []
    for each in found:
        names, is_difference = [sample.by.names[group] for group in each.groups], len(each.groups) == 2
        effect = (
            each.outcome.shown(each.found.effect, difference=True) if is_difference else each.found.effect
        )
        rows.append(
            [
                each.outcome.name + (f", {sample.within.names[each.within]}" if sample.within.field else ""),
                f"{names[1]} minus {names[0]}" if is_difference else each.found.effect_name,
                blocks.estimate(
                    effect, each.outcome.form if is_difference else ".2f", sample.link(each.outcome)
                ),
                each.found.test if each.found.p is not None else each.found.reason,
                blocks.p_value(each.found.p),
                blocks.p_value(each.adjusted),
            ]
        )
    note = "The test is paired where every post has a reply in each group, and otherwise allows for shared posts. "
    note += "Holm's correction covers this table."
    header = ["", "Effect", "Size", "Test", "p", "p, corrected"]
    return blocks.table(f"Tests of {sample.given.question.name} by {sample.by.field}", header, rows, note)


def interaction(sample: Sample) -> Iterator[Block]:
    by, within = sample.by, sample.within
    if not within.field or len(by.names) * len(within.names) > MOST_CELLS:
        return
    fits = [
        regression.interaction(o.share, by.code, within.code, sample.covariates, sample.post)
        for o in sample.outcomes
    ]
    adjusted = contrasts.holm([fit.p for fit in fits])
    name = sample.given.question.name
    kept = [each for each in sample.covariates if not any(each in fit.dropped for fit in fits)]
    controls = f", which controls for {' and '.join(kept)}" if kept else ""
    yield blocks.table(
        f"Does the effect of {by.field} on {name} depend on {within.field}?",
        ["", "p of the interaction", "p, corrected", "n"],
        [
            [
                outcome.name,
                fit.reason if fit.p is None else blocks.p_value(fit.p),
                blocks.p_value(p),
                blocks.count(fit.n),
            ]
            for outcome, fit, p in zip(sample.outcomes, fits, adjusted, strict=True)
        ],
        f"A logistic GEE clustered by post{controls}.",
    )
    rows = []
    for outcome, fit in zip(sample.outcomes, fits, strict=True):
        for term in fit.terms:
            levels = [
                s.names[code] for s, code in ((by, term.first), (within, term.second)) if code is not None
            ]
            if label := term.covariate or " and ".join(levels):
                rows.append(
                    [f"{outcome.name}: {label}", blocks.estimate(term.odds_ratio), blocks.p_value(term.p)]
                )
    if rows:
        note = f"Against {by.names[0]} and {within.names[0]}."
        yield blocks.table(
            f"Terms of the regression on {name}", ["", "Odds ratio", "p"], rows, note, folded=True
        )

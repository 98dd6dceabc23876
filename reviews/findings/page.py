"""What did we find? Label rates by strata, with tests."""

from collections.abc import Iterator

from annotation.core.formatting import counted, interval, point
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from reviews.figures import blocks as make
from reviews.figures import charts
from reviews.figures.blocks import Block
from reviews.figures.cache import computation
from reviews.figures.charts import Point
from reviews.findings import comparisons, cooccurrence, derived, pool_prevalence
from reviews.findings.comparisons import Comparison
from reviews.findings.sample import Sample
from reviews.trust import page as trust
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

MOST_DOTS = 40
SIGNIFICANT = 0.05


def has_rates(given: Ballots) -> bool:
    return bool(kind_of(given.question).labels(given.question)) or kind_of(given.question).compares_candidates


@computation("findings", fields=("question", "by", "within", "answers", "round", "rater", "ranking"))
def blocks(scope: Scope) -> list[Block]:
    found: list[Block] = []
    for each in derived.derived_findings(scope):
        if not scope.question or scope.study.codebook.named(scope.question) in each.parts:
            found += _of_question(scope, each.votes, each.parts, each.rule)
    return found + [
        block
        for given in scope.asked
        if has_rates(given)
        for block in _of_question(scope, given, [given.question])
    ]


def _of_question(scope: Scope, votes: Ballots, parts: list[Question], rule: str = "") -> Iterator[Block]:
    yield make.heading(votes.question.name)
    if not len(votes) or not len((sample := Sample(scope, votes)).first):
        yield make.text(
            f"There are no {scope.answers.replace('all', '')} answers yet. Rates appear here once there are."
        )
        return
    compared = comparisons.compare(sample) if sample.by.field else []
    yield make.text(_sentence(sample, compared), "lead")
    for rater in filter(None, (scope.raters.get(part.id) for part in parts)):
        yield trust.caveat(scope, rater)
    if rule:
        yield make.text(rule, "quiet")
    yield from _rates(sample)
    if compared:
        yield comparisons.table(sample, compared)
        yield from comparisons.interaction(sample)
    if not (sample.is_preference or rule or scope.rater):
        yield from pool_prevalence.estimates(sample)
        yield from cooccurrence.table(scope, votes)


def _sentence(sample: Sample, compared: list[Comparison]) -> str:
    name = sample.given.question.name
    best = min(
        (each for each in compared if each.adjusted is not None),
        key=lambda each: each.adjusted or 0,
        default=None,
    )
    if best is None or (best.adjusted or 0) >= SIGNIFICANT:
        top = max(sample.outcomes, key=lambda outcome: (bool(outcome.scale), outcome.share.mean()))
        found = sample.rate(top)
        what = f"The mean of {name} is" if top.scale else f"The commonest answer to {name} is {top.name}:"
        what = f"The rate of {name} is" if sample.is_combined else what
        text = f"{what} {point(found, top.form)}, {interval(found, top.form)}, {counted(found.n, 'item')}."
        return text + (f" No difference by {sample.by.field} stands out from noise." if best else "")
    outcome, inside = best.outcome, sample.within.code == best.within
    found_in = {sample.by.names[g]: sample.rate(outcome, inside & (sample.by.code == g)) for g in best.groups}
    ordered = sorted(found_in, key=lambda group: found_in[group].value or 0)
    high, low = (
        f"{point(each, outcome.form)} ({interval(each, outcome.form)}, n = {each.n:,}) for {group}"
        for group in (ordered[-1], ordered[0])
        for each in [found_in[group]]
    )
    where = f" where {sample.within.field} is {sample.within.names[best.within]}" * bool(sample.within.field)
    p = make.p_value(best.adjusted)["text"]
    what = (
        f"The mean of {name}"
        if outcome.scale
        else name
        if sample.is_combined
        else f"On {name}, {outcome.name}"
    )
    return (
        f"{what} differs by {sample.by.field}{where}: {high}, against {low}; "
        f"corrected p {p if '<' in p else f'= {p}'}."
    )


def _rates(sample: Sample) -> Iterator[Block]:
    by, within, name = sample.by, sample.within, sample.given.question.name
    cells = [
        (b, w, ", ".join([within.names[w]] * bool(within.field) + [by.names[b]]), mask)
        for w in range(len(within.names))
        for b in range(len(by.names))
        if (mask := (by.code == b) & (within.code == w)).any()
    ]
    found = [[sample.rate(outcome, mask) for *_, mask in cells] for outcome in sample.outcomes]
    title = (
        f"Rates of {name}" + " by " * bool(by.field) + " and ".join(filter(None, [by.field, within.field]))
    )
    charted = [
        (o, own) for o, own in zip(sample.outcomes, found, strict=True) if o.scale == sample.outcomes[0].scale
    ]
    dots = [
        (
            f"{outcome.name}: {cell[2]}" if by.field else outcome.name,
            Point(cell[0], each.value or 0, each.low, each.high),
        )
        for outcome, own in charted
        for cell, each in zip(cells, own, strict=True)
    ]
    if len(dots) <= MOST_DOTS:
        scale = sample.outcomes[0].scale
        yield make.chart(title, charts.dots(title, dots, "g" if scale else ".0%", scale))
    rows = [
        [
            cell[2],
            *(
                make.estimate(own[place], o.form, sample.link(o, *cell[:2]))
                for o, own in zip(sample.outcomes, found, strict=True)
            ),
        ]
        for place, cell in enumerate(cells)
    ]
    if by.field:
        rows.append(
            ["All", *(make.estimate(sample.rate(o), o.form, sample.link(o)) for o in sample.outcomes)]
        )
    yield make.table(title, ["", *(outcome.name for outcome in sample.outcomes)], rows, sample.rule)

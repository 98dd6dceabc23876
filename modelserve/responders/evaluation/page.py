"""Before and after: is the tuned responder better, and at what cost?"""

from collections.abc import Iterator

from annotation.core.formatting import counted, interval, point
from annotation.models import Job
from modelserve.responders.evaluation import exam_page
from modelserve.responders.evaluation.rate_changes import Change, Comparison
from reviews.figures import blocks as make
from reviews.figures import charts
from reviews.figures.blocks import Block
from reviews.figures.charts import Point
from reviews.findings.page import MOST_DOTS, SIGNIFICANT
from reviews.statistics import contrasts, rates

HEADER = ["", "Before", "After", "Difference"]
FORMS = {"ROUGE-L": ".3f", "Distinct-1": ".3f", "Distinct-2": ".3f", "BLEU": ".2f"}
MOST_NAMED = 4


def blocks(job: Job) -> Iterator[Block]:
    comparison, (before, after) = Comparison(job), job.result["names"]
    changes = comparison.changes()
    yield make.text(_sentence(changes, after, before, len(comparison.dialogues)), "lead")
    if any(not each.is_corrected for each in changes):
        yield make.text("Rates marked as a machine's have not been checked by people.", "note")
    for rated in job.result["raters"]:
        if rated["trained_against"]:
            which = (
                "this very rater"
                if rated["trained_against"] == "it"
                else "another rater of the same question and study"
            )
            words = (
                f"{rated['rater']} scores {after} here, and {after} was trained against {which}, "
                "so it may flatter it."
            )
            yield make.text(words, "note error")
    if changes:
        yield from _rates(job, changes)
    if comparison.people:
        yield from _preference(comparison)
    rows = [
        [name, *(make.estimate(each, FORMS.get(name, ".1f")) for each in own)]
        for name, *own in job.result["wording"]
    ]
    note = (
        "BLEU, ROUGE-L and perplexity are on the dialogue's own reply, where it has one. "
        "Intervals are by the jackknife."
    )
    if any(job.result["missing"]):
        note += " Prompts that got no usable reply are left out: {:,} before and {:,} after.".format(
            *job.result["missing"]
        )
    yield make.table("Wording", HEADER, rows, note)
    same = {f"params__{side}": job.params[side] for side in ("before", "after")}
    for exam in job.study.jobs.filter(kind="exam", state=Job.State.DONE, **same).order_by("-pk")[:3]:
        yield make.heading(f"Elsewhere: {exam.params['title']}")
        yield from exam_page.blocks(exam)


def _sentence(changes: list[Change], after: str, before: str, n: int) -> str:
    start = f"On {counted(n, 'held-out prompt')}, {after} against {before}"
    moved = [each for each in changes if each.adjusted is not None and each.adjusted < SIGNIFICANT]
    if not moved:
        return f"{start}: no label's change stands out from noise." if changes else f"{start}, with no rater."
    # The strongest change each way comes first, so that a trade is not hidden behind a run of gains.
    moved.sort(key=lambda each: each.adjusted or 0)
    ways = [
        [each for each in moved if ((each.difference.value or 0) > 0) is rose][: MOST_NAMED // 2]
        for rose in (False, True)
    ]
    parts = [
        f"{word} "
        + " and ".join(
            f"{each.name} ({point(each.before, form)} to {point(each.after, form)}; "
            f"change {interval(each.difference, form)})"
            for each in own
            for form in [each.outcome.form]
        )
        for word, own in zip(("less", "more"), ways, strict=True)
        if own
    ]
    return f"{start} has {', but '.join(parts)}."


def _rates(job: Job, changes: list[Change]) -> Iterator[Block]:
    dots = [
        (f"{each.name}, {side}", Point(1 - x, own.value, own.low, own.high))
        for each in changes
        for x, (side, own) in enumerate([("before", each.before), ("after", each.after)])
        if not each.outcome.scale and own.value is not None
    ]
    if 0 < len(dots) <= MOST_DOTS:
        yield make.chart(title := "Rates before (hollow) and after (filled)", charts.dots(title, dots, ".0%"))
    rows = [
        [
            each.name,
            *(make.estimate(own, each.outcome.form) for own in (each.before, each.after, each.difference)),
            make.p_value(each.p),
            make.p_value(each.adjusted),
            "corrected by people" if each.is_corrected else "a machine's",
        ]
        for each in changes
    ]
    absent = sum(rated["labels"].count(None) for rated in job.result["raters"])
    note = (
        f"Rated: {'; '.join(rated['rater'] for rated in job.result['raters'])}. McNemar's test, "
        "with Holm's correction over "
        "this table. A corrected rate is by PPI++, and its n and its test are of people's answers."
    ) + f" {absent:,} verdicts are missing, and their prompts are left out." * bool(absent)
    yield make.table("Labels", [*HEADER, "p", "p, corrected", "Whose"], rows, note)


def _preference(comparison: Comparison) -> Iterator[Block]:
    assert comparison.people
    shares, rows = comparison.people.preferences()
    round, group = comparison.people.scope.chosen_round, comparison.group[rows]
    yield make.text(
        f"People have answered on {len(rows):,} of the {round.items.count():,} prompts of the blind round "
        f"{round.name}.",
        "quiet",
    )
    if rows:
        test = contrasts.paired(shares[:, 0], shares[:, 1], group)
        cells = [
            make.estimate(each, ".0%")
            for each in (*(rates.rate(own, group) for own in shares.T), test.effect)
        ]
        header = ["", "Before", "After", "Both or neither", "After minus before", "p"]
        yield make.table("Which reply people prefer", header, [["Share", *cells, make.p_value(test.p)]])

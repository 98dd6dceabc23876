"""Can a judge stand in for a person? The answer in a sentence, then the figures behind it."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from annotation.models import Rater
from reviews.figures import blocks as make
from reviews.figures import charts
from reviews.figures.blocks import Block, Cell
from reviews.figures.cache import computation
from reviews.figures.charts import Point
from reviews.trust import summary
from reviews.votes.scope import Scope

# Those with the most items. The API and the command give everyone.
MOST_PEOPLE = 4
MOST_DOTS = 40


@computation("trust", fields=("question", "rater", "round", "margin"))
def blocks(scope: Scope) -> list[Block]:
    return [
        block
        for name, own in summary.summarise(scope)["questions"].items()
        for block in _of_question(scope, name, own)
    ]


def caveat(scope: Scope, rater: Rater, what: str = "This rests") -> Block:
    """For a finding that a machine's labels bear on."""
    name = scope.study.codebook.by_id[rater.question].name
    found = summary.figures(scope, [rater])["questions"][name]["judges"][rater.label]
    absent = f" {sum(found['missing'].values()):,} of its verdicts are missing." * bool(found["missing"])
    kind = rater.type.noun
    return make.text(f"{what} on a {kind}, not on people. {found['sentence']}{absent}", "note")


def _of_question(scope: Scope, name: str, found: dict[str, Any]) -> Iterator[Block]:
    judges = found["judges"]
    yield make.heading(name)
    yield from (make.text(own["sentence"], "lead" * (len(judges) == 1)) for own in judges.values())
    sizes = Counter[str]()
    for own in judges.values():
        sizes.update({person: kappa["n"] for person, kappa in own["kappa"].items()})
    if people := sorted(person for person, _ in sizes.most_common(MOST_PEOPLE)):
        yield from _kappas(scope, name, found, people, len(sizes))
    if any(own.get("pearson") and own["n"] for own in judges.values()):
        rows = [
            [judge, *(make.estimate(own[key]) for key in ("pearson", "mean_absolute_error"))]
            for judge, own in judges.items()
        ]
        yield make.table(
            f"Against people's mean rating of {name}", ["", "Pearson's r", "Mean absolute error"], rows
        )
    if any(own["test"]["annotators"] for own in judges.values()):
        yield _tests(name, judges)

    def listed(part: str, cell: Callable[[Any], Cell]) -> list[list[object]]:
        return [
            [f"{judge}: {what}", cell(each)]
            for judge, own in judges.items()
            for what, each in own[part].items()
        ]

    if rows := listed("position_bias", make.estimate):
        yield make.table(
            f"Position bias on {name}",
            ["", "Bias"],
            rows,
            "The order was shuffled, so with no bias this is 0.",
        )
    else:
        yield make.text(
            "Position bias is measured for judges that ran here and saw several candidates at once.", "quiet"
        )
    if rows := listed("missing", make.count):
        yield make.table(
            f"Verdicts missing on {name}",
            ["", "Count"],
            rows,
            "These are in no figure, and never become a label.",
        )


def _kappas(
    scope: Scope, name: str, found: dict[str, Any], people: list[str], everyone: int
) -> Iterator[Block]:
    among = {tuple(pair["annotators"]): pair["kappa"] for pair in found["people"]}
    rows = {f"{judge} (a machine)": own["kappa"] for judge, own in found["judges"].items()}
    dots = [(f"{a} with {b}", 0, kappa) for (a, b), kappa in among.items() if {a, b} <= {*people}]
    dots += [
        (f"{judge} with {p}", 1, own["kappa"][p])
        for judge, own in found["judges"].items()
        for p in people
        if p in own["kappa"]
    ]
    points = [
        (words, Point(x, k["value"], k["low"], k["high"])) for words, x, k in dots if k["value"] is not None
    ]
    if 0 < len(points) <= MOST_DOTS:
        title = f"Kappa on {name}: people with each other (filled), and machines with people (hollow)"
        lowest = min(point.value if point.low is None else point.low for _, point in points)
        yield make.chart(
            title,
            charts.dots(title, points, "z.2f", (-1 if lowest < -1 / 3 else -1 / 3 if lowest < 0 else 0, 1)),
        )
    rows |= {a: {b: among[pair] for b in people if (pair := tuple(sorted([a, b]))) in among} for a in people}
    ids, given = (
        {person: pk for pk, person in scope.names.items()},
        scope.people[scope.study.codebook.named(name).id],
    )
    table = [
        [
            who,
            *(
                make.estimate(own[p], link=scope.link(given, annotator=ids[p], rater="")) if p in own else ""
                for p in people
            ),
        ]
        for who, own in rows.items()
    ]
    note = (
        f"Cohen's kappa, {found['rule']}, on clean answers. "
        "Dialogues on which a prompt was tried are left out of a judge's figures."
    )
    note += f" These are the {len(people)} of {everyone:,} annotators with the most items." * (
        everyone > len(people)
    )
    yield make.table(f"Kappa with each person on {name}", ["", *people], table, note)


def _tests(name: str, judges: dict[str, Any]) -> Block:
    tests = {judge: own["test"] for judge, own in judges.items()}
    tests["Always the commonest label"] = max(judges.values(), key=lambda own: own["n"])[
        "commonest_label_test"
    ]
    rows = [
        [
            judge,
            f"{sum(duel['won'] for duel in duels)} of {len(duels)}",
            f"{sum(duel['advantage'] for duel in duels) / len(duels):.0%}",
            make.count(min(duel["n"] for duel in duels)),
            "passes" if test["passes"] else "fails",
        ]
        for judge, test in tests.items()
        if (duels := test["annotators"])
    ]
    header = ["", "Annotators matched", "Items where it is at least as close", "Fewest items", "Result"]
    note = (
        "Each annotator is left out in turn, and the test asks whether they or the judge are closer to the rest. "
        "One-sided t-tests, under Benjamini and Yekutieli's correction."
    )
    return make.table(f"The alternative annotator test on {name}", header, rows, note)

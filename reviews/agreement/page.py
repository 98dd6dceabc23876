"""Can I trust these labels? For each question: the answer in a sentence, the chart, then the tables."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from annotation.core.formatting import counted, interval, point
from annotation.schema.kinds import kind_of
from reviews.agreement import confusions, drift_alerts, summary
from reviews.figures import blocks as make
from reviews.figures import charts
from reviews.figures.blocks import Block, Cell
from reviews.figures.cache import computation
from reviews.figures.charts import Point
from reviews.statistics import sample_size
from reviews.statistics.estimate import Estimate
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

Figures = dict[str, Any]
# Krippendorff's (2004) thresholds for alpha.
RELIABLE, TENTATIVE = 0.8, 0.667
# With fewer, one more item can move alpha across a threshold.
FEWEST_ITEMS = 20
MOST_IN_MATRIX = 12
MOST_MATRICES = 8


@computation("agreement", fields=("question", "by", "answers", "round", "weights", "width"))
def blocks(scope: Scope) -> list[Block]:
    return [block for given in summary.comparable(scope) for block in _of_question(scope, given)]


def _of_question(scope: Scope, given: Ballots) -> Iterator[Block]:
    name, figures = given.question.name, summary.summarise_question(scope, given)
    yield make.heading(name)
    if not figures["pairs"]:
        kind = "clean answers" if scope.clean else "answers"
        yield make.text(f"No item has {kind} from two people yet. Figures appear here once one has.")
        return
    by_words = figures["unit"] == "word"
    items = len(set(given.shared.item.tolist())) if by_words else figures["alpha"]["n"]
    yield make.text(_sentence(name, figures, items), "lead")
    if not by_words:
        yield from (make.text(alert, "note") for alert in drift_alerts.alerts(scope, given))
    yield from _chart(name, figures["trend"])
    yield _coefficients(scope, given, figures)
    yield from _remarks(scope, figures)
    if "icc" in figures:
        more = figures["icc"] | {"Interval alpha": figures["interval_alpha"]}
        note = "For a single rating: one-way, absolute agreement and consistency."
        yield make.table(
            f"Intraclass correlation on {name}",
            ["", *more],
            [[name, *map(make.estimate, more.values())]],
            note,
        )
    yield _matrix(scope, given, name, figures["pairs"], figures["rule"]["kappa"])
    for option, own in list(figures["options"].items())[:MOST_MATRICES]:
        if "pairs" in own:
            yield _matrix(scope, given, f"{name}: {option}", own["pairs"], "unweighted") | {"folded": True}
    if len(figures.get("strata", ())) > 1:
        yield _strata(scope, given, figures)
    if not by_words:
        yield from confusions.table(scope, given)


def _verdict(alpha: Estimate, items: int) -> str:
    """It claims only what holds over the whole interval."""
    if items < FEWEST_ITEMS:
        return f"cannot be judged from so few items, and needs {FEWEST_ITEMS} that two people answered"
    if alpha.value is None or alpha.low is None or alpha.high is None:
        return "cannot be judged without an interval"
    if alpha.low >= RELIABLE:
        return "is high enough to rely on"
    if alpha.low >= TENTATIVE:
        return "is enough for tentative conclusions"
    if alpha.high < TENTATIVE:
        return "is too low to rely on"
    likeliest = "too low" if alpha.value < TENTATIVE else "enough for tentative conclusions"
    return f"is probably {likeliest}, but it takes more items to be sure"


def _sentence(name: str, figures: Figures, items: int) -> str:
    alpha, unit = figures["alpha"], figures["unit"]
    if alpha["value"] is None:
        same = point(figures["agreement"], ".0%")
        return (
            f"Agreement on {name} is undefined, because {alpha['reason']}: {same} the same, "
            f"{counted(alpha['n'], unit)}."
        )
    text = (
        f"Agreement on {name} {_verdict(Estimate(**alpha), items)}: alpha {point(alpha)}, {interval(alpha)}, "
        f"{counted(alpha['n'], unit)}."
    )
    options = {
        option: own["alpha"]
        for option, own in figures["options"].items()
        if own["alpha"]["value"] is not None
    }
    if len(options) > 1:
        weakest = min(options, key=lambda option: options[option]["value"])
        text += f" It is lowest on {weakest}: {point(options[weakest])}, {interval(options[weakest])}."
    return text


def _remarks(scope: Scope, figures: Figures) -> Iterator[Block]:
    for name, own in {"this question": figures, **figures["options"]}.items():
        same, kappa = own["agreement"]["value"], own["fleiss"]["value"]
        if kappa is not None and same >= 0.85 and kappa < 0.5:
            yield make.text(
                f"On {name}, people agree {same:.0%} of the time and yet kappa is {kappa:z.2f}. "
                "One answer is so common that "
                f"chance alone would agree nearly as often. Gwet's AC, {point(own['ac'])}, "
                "allows for that; kappa tells "
                "whether the rare answer is found reliably.",
                "quiet",
            )
            break
    if (more := sample_size.more_needed(Estimate(**figures["alpha"]), scope.width)) is not None:
        wanted = f"narrow alpha's interval to a width of {scope.width:g}"
        amount = counted(more, f"more doubly labelled {figures['unit']}")
        text = f"About {amount} would {wanted}."
        yield make.text(
            text if more else f"Alpha's interval is already no wider than {scope.width:g}.", "quiet"
        )


def _row(name: str, figures: Figures, link: str) -> list[Cell | str]:
    forms = {"alpha": ".2f", "fleiss": ".2f", "ac": ".2f", "agreement": ".0%", "f1": ".2f"}
    return [name, *(make.estimate(figures[key], form, link) for key, form in forms.items() if key in figures)]


def _header(figures: Figures) -> list[str]:
    ac = "AC2" if "weights" in figures["rule"]["kappa"] else "AC1"
    return ["", "Krippendorff's alpha", "Fleiss' kappa", f"Gwet's {ac}", "Same answer"]


def _coefficients(scope: Scope, given: Ballots, figures: Figures) -> Block:
    name, rule, by_words = given.question.name, figures["rule"], figures["unit"] == "word"
    ids = {option: label for label, option in kind_of(given.question).labels(given.question).items()}
    rows = [_row(option, own, scope.link(given, ids[option])) for option, own in figures["options"].items()]
    if not by_words:
        rows.insert(0, _row("Whole answer", figures, scope.link(given)))
    note = (
        "Over words, on the items that two people marked. "
        if by_words
        else f"Alpha: {rule['alpha']}. Kappa and AC: {rule['kappa']}. "
    )
    note += "Each option is taken against the rest, unweighted." * bool(figures["options"])
    return make.table(f"Agreement on {name}", _header(figures) + ["F1"] * by_words, rows, note)


def _matrix(scope: Scope, given: Ballots, name: str, pairs: list[Figures], rule: str) -> Block:
    shared: Counter[str] = Counter()
    for pair in pairs:
        shared.update(dict.fromkeys(pair["annotators"], pair["n"]))
    people = sorted(person for person, _ in shared.most_common(MOST_IN_MATRIX))
    ids, found = (
        {person: pk for pk, person in scope.names.items()},
        {tuple(p["annotators"]): p for p in pairs},
    )

    def cell(first: str, second: str) -> Cell | str:
        if not (pair := found.get((first, second))):
            return ""
        link = scope.link(given, annotator=ids[first], partner=ids[second])
        return make.estimate(pair | {"value": pair["kappa"]}, link=link)

    rows = [[second, *(cell(first, second) for first in people[:-1])] for second in people[1:]]
    note = f"{rule[0].upper()}{rule[1:]}, over the items that both answered."
    if len(shared) > len(people):
        note += (
            f" These are the {len(people)} of {len(shared)} annotators who share most. "
            "The agreement command lists every pair."
        )
    return make.table(f"Cohen's kappa on {name}", ["", *people[:-1]], rows, note)


def _strata(scope: Scope, given: Ballots, figures: Figures) -> Block:
    options = list(figures["options"])[:MOST_MATRICES] if kind_of(given.question).many else []
    two = len(figures["pairs"]) == 1
    rows = []
    for name, own in figures["strata"].items():
        link = "" if own["filters"] is None else scope.link(given, **own["filters"])
        cohen: list[Any] = (
            [make.estimate(p | {"value": p["kappa"]}, link=link) for p in own["pairs"]] or [""] if two else []
        )
        rows.append(
            [*_row(name, own, link), *cohen, *(make.estimate(own["options"][o], link=link) for o in options)]
        )
    header = [*_header(figures), *["Cohen's kappa"] * two, *(f"Alpha on {option}" for option in options)]
    return make.table(f"Agreement on {given.question.name} by {scope.by}", header, rows)


def _chart(name: str, trend: list[Figures]) -> Iterator[Block]:
    known = [(place, p) for place, p in enumerate(trend) if p["alpha"]["value"] is not None]
    # Answers that were imported together have no order in time.
    if len({p["time"] for _, p in known}) < 2:
        return
    series = {
        "Alpha, with interval": [
            Point(at, *(p["alpha"][k] for k in ("value", "low", "high"))) for at, p in known
        ]
    }
    for at, window in known:
        for pair in window["pairs"]:
            if pair["kappa"] is not None:
                series.setdefault("Kappa, " + " & ".join(pair["annotators"]), []).append(
                    Point(at, pair["kappa"])
                )
    labels = [
        (at, f"{datetime.fromtimestamp(p['time'], UTC):%d %b %H:%M}", f"n = {p['alpha']['n']:,}")
        for at, p in (known[0], known[len(known) // 2], known[-1])
    ]
    title = f"Agreement on {name} over time, in runs of equal size (UTC)"
    yield make.chart(title, charts.lines(title, series, labels))

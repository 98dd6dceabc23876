"""Where do the labels fail? Each annotator against the rest, the gold checks and the clock."""

from collections.abc import Iterator

import numpy as np

from annotation.core.formatting import figure
from annotation.db import sql
from annotation.schema.kinds import kind_of
from annotation.studies import workload
from reviews.agreement import anchoring, summary, weights
from reviews.figures import blocks as make
from reviews.figures.blocks import Block, Cell
from reviews.figures.cache import computation
from reviews.statistics import change_detection, dawid_skene, rates
from reviews.statistics.estimate import Estimate
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

MOST_LABELS = 12
MOST_PEOPLE = 200
GOLD = """SELECT a.member_id, i.dialogue_id, a.score FROM annotation_answer a JOIN annotation_item i ON i.id = a.item_id
          WHERE a.member_id = ANY(%s) AND a.score IS NOT NULL AND i.use = 'gold'"""
FIT = "The Dawid-Skene model's estimates, which have no interval. n is the number of items that it puts in the class."


@computation("annotators", fields=("question", "answers", "round"))
def blocks(scope: Scope) -> list[Block]:
    found = list(_overview(scope))
    for given in summary.comparable(scope):
        if len(given):
            found += _of_question(scope, given)
    return [*found, *anchoring.effect(scope)]


def _overview(scope: Scope) -> Iterator[Block]:
    gold = np.array(sql.rows(GOLD, [list(scope.names)]), dtype=np.float64).reshape(-1, 3)
    rows = []
    for work in workload.by_member(scope.study):
        own = gold[gold[:, 0] == work.member.pk]
        accuracy = (
            make.estimate(rates.rate(own[:, 2], own[:, 1].astype(np.int64)), ".0%")
            if len(own)
            else "no checks"
        )
        seconds = "not timed" if work.seconds is None else f"{work.seconds:.1f}"
        if work.member.answered:
            rows.append([work.member.name, make.count(work.member.answered), accuracy, seconds])
    if rows:
        note = f"Over all rounds. Seconds are the median of each person's last {workload.TIMED} answers."
        yield make.table(
            "Gold checks and speed", ["", "Answers", "Gold accuracy", "Seconds an item"], rows, note
        )


def _of_question(scope: Scope, given: Ballots) -> Iterator[Block]:
    name, weighed = given.question.name, weights.for_ballots(given, scope.weights)
    with_rest = change_detection.kappa_against_rest(given.votes, weighed.kappa)
    ids, counts = np.unique(given.member, return_counts=True)
    people = sorted(
        np.argsort(-counts)[:MOST_PEOPLE].tolist(), key=lambda place: scope.names[int(ids[place])]
    )
    labels = list(kind_of(given.question).labels(given.question).items())
    common = given.commonest(MOST_LABELS)

    yield make.heading(name)
    yield from _furthest(name, {scope.names[pk]: kappa for pk, kappa in with_rest.items()})
    rows = []
    for pk in ids[people].tolist():
        own = given.where(np.flatnonzero(given.member == pk))
        mix = [
            make.estimate(
                rates.rate(own.marks[own.label, c], own.dialogue),
                ".0%",
                scope.link(given, labels[c][0], annotator=pk),
            )
            for c in common
        ]
        kappa = (
            make.estimate(with_rest[pk], link=scope.link(given, annotator=pk))
            if pk in with_rest
            else "shares no item"
        )
        rows.append([scope.names[pk], kappa, *mix])
    header = ["", "Kappa with the rest", *(labels[column][1] for column in common)]
    note = f"Kappa: {weighed.rule['kappa']}. The other columns are each person's mix of labels."
    yield make.table(f"Annotators on {name}", header, rows, note)
    if labels and len(ids) > 2 and given.votes.design.paired.any():
        names = [scope.names[pk] for pk in ids.tolist()]
        if kind_of(given.question).many:
            yield _by_option(given, [(c, labels[c][1]) for c in common], people, names)
        elif len(labels) <= MOST_LABELS:
            yield _confusions(given, [label for _, label in labels], people, names)


def _furthest(question: str, kappa_by_name: dict[str, Estimate]) -> Iterator[Block]:
    """Names whoever has the lowest kappa as the table shows it. Two people are as far from each other."""
    values = {name: round(kappa.value, 2) for name, kappa in kappa_by_name.items() if kappa.value is not None}
    if len(values) < 3:
        return
    lowest = min(values.values())
    furthest = sorted(name for name, value in values.items() if value == lowest)
    if len(furthest) > 1:
        yield make.text(f"On {question}, no one person is furthest from the rest.", "lead")
        return
    kappa = kappa_by_name[furthest[0]]
    lower_bounds = [kappa_by_name[name].low for name in values if name not in furthest]
    is_clear = kappa.high is not None and all(low is not None and kappa.high < low for low in lower_bounds)
    sentence = f"On {question}, {furthest[0]} is furthest from the rest: kappa {figure(kappa)}."
    doubt = "" if is_clear else " That interval overlaps someone else's, so the gap may be chance."
    yield make.text(sentence + doubt, "lead")


def _share(value: float, support: float) -> Cell | str:
    return {"text": f"{value:.0%}", "numbers": {"value": round(float(value), 4)}} if support >= 1 else ""


def _confusions(given: Ballots, labels: list[str], people: list[int], names: list[str]) -> Block:
    fit = dawid_skene.fit_consensus(given.votes, len(labels))
    rows = [
        [
            f"{names[person]}, when it is {label}",
            *(_share(p, support) for p in row),
            make.count(round(support)),
        ]
        for person in people
        for label, row, support in zip(
            labels, fit.confusions[person], fit.support[person].tolist(), strict=True
        )
        if support >= 1
    ]
    header = ["", *(f"Says {label}" for label in labels), "n"]
    return make.table(f"Each annotator's confusions on {given.question.name}", header, rows, FIT, folded=True)


def _by_option(given: Ballots, options: list[tuple[int, str]], people: list[int], names: list[str]) -> Block:
    fits = [
        (name, dawid_skene.fit_consensus(given.votes.relabel(given.marks[:, c]), 2)) for c, name in options
    ]
    rows = [
        [
            f"{names[person]}, on {option}",
            *(_share(fit.confusions[person, true, 1], fit.support[person, true]) for true in (1, 0)),
            make.count(round(float(fit.support[person, 1]))),
        ]
        for person in people
        for option, fit in fits
    ]
    header = ["", "Gives it when it is there", "Gives it when it is not", "n"]
    return make.table(f"Each annotator's confusions on {given.question.name}", header, rows, FIT, folded=True)

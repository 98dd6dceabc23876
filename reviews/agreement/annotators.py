"""The Annotators page: each person's gold checks, speed, agreement with the rest, and confusions."""

from collections.abc import Iterator

import numpy as np

from annotation.core.formatting import figure
from annotation.db import sql
from annotation.schema.kinds import kind_of
from annotation.studies import workload
from reviews.agreement import anchoring, summary, weights
from reviews.figures import blocks as make
from reviews.figures.blocks import Block, Cell, Row
from reviews.figures.cache import computation
from reviews.statistics import change_detection, dawid_skene, rates
from reviews.statistics.estimate import Estimate
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

MAX_LABELS = 12
MAX_PEOPLE = 200
GOLD_SCORES = """
SELECT a.member_id, i.dialogue_id, a.score FROM annotation_answer a JOIN annotation_item i ON i.id = a.item_id
WHERE a.member_id = ANY(%s) AND a.score IS NOT NULL AND i.use = 'gold'
"""
DAWID_SKENE_NOTE = (
    "The Dawid-Skene model's estimates, which have no interval. "
    "n is the number of items that it puts in the class."
)


@computation("annotators", fields=("question", "answers", "round"))
def blocks(scope: Scope) -> list[Block]:
    page_blocks = list(_gold_and_speed(scope))
    for ballots in summary.comparable(scope):
        if len(ballots):
            page_blocks += _question_blocks(scope, ballots)
    return [*page_blocks, *anchoring.effect(scope)]


def _gold_and_speed(scope: Scope) -> Iterator[Block]:
    gold = np.array(sql.rows(GOLD_SCORES, [list(scope.names)]), dtype=np.float64).reshape(-1, 3)
    rows: list[Row] = []
    for work in workload.by_member(scope.study):
        member_gold = gold[gold[:, 0] == work.member.pk]
        accuracy = (
            make.estimate(rates.rate(member_gold[:, 2], member_gold[:, 1].astype(np.int64)), ".0%")
            if len(member_gold)
            else "no checks"
        )
        seconds = "not timed" if work.seconds is None else f"{work.seconds:.1f}"
        if work.member.answered:
            rows.append([work.member.name, make.count(work.member.answered), accuracy, seconds])
    if rows:
        note = f"Over all rounds. Seconds are the median of each person's last {workload.MAX_ANSWERS_TIMED} answers."
        yield make.table(
            "Gold checks and speed", ["", "Answers", "Gold accuracy", "Seconds an item"], rows, note
        )


def _question_blocks(scope: Scope, ballots: Ballots) -> Iterator[Block]:
    name = ballots.question.name
    weighting = weights.for_ballots(ballots, scope.weights)
    kappa_by_member = change_detection.kappa_against_rest(ballots.votes, weighting.kappa)
    ids, counts = np.unique(ballots.member, return_counts=True)
    # Indexes into `ids`, which is also the order of annotators in a Dawid-Skene fit.
    people = sorted(np.argsort(-counts)[:MAX_PEOPLE].tolist(), key=lambda index: scope.names[int(ids[index])])
    labels = list(kind_of(ballots.question).labels(ballots.question).items())
    common_columns = ballots.commonest(MAX_LABELS)

    yield make.heading(name)
    yield from _furthest_from_rest(name, {scope.names[pk]: kappa for pk, kappa in kappa_by_member.items()})
    rows: list[Row] = []
    for pk in ids[people].tolist():
        member_votes = ballots.where(np.flatnonzero(ballots.member == pk))
        label_rates = [
            make.estimate(
                rates.rate(member_votes.marks[member_votes.label, column], member_votes.dialogue),
                ".0%",
                scope.link(ballots, labels[column][0], annotator=pk),
            )
            for column in common_columns
        ]
        kappa = (
            make.estimate(kappa_by_member[pk], link=scope.link(ballots, annotator=pk))
            if pk in kappa_by_member
            else "shares no item"
        )
        rows.append([scope.names[pk], kappa, *label_rates])
    header = ["", "Kappa with the rest", *(labels[column][1] for column in common_columns)]
    note = f"Kappa: {weighting.rule['kappa']}. The other columns are each person's mix of labels."
    yield make.table(f"Annotators on {name}", header, rows, note)
    if labels and len(ids) > 2 and ballots.votes.design.paired.any():
        names = [scope.names[pk] for pk in ids.tolist()]
        if kind_of(ballots.question).many:
            yield _confusions_by_option(
                ballots, [(column, labels[column][1]) for column in common_columns], people, names
            )
        elif len(labels) <= MAX_LABELS:
            yield _confusions_table(ballots, [label for _, label in labels], people, names)


def _furthest_from_rest(question: str, kappa_by_name: dict[str, Estimate]) -> Iterator[Block]:
    """Names whoever has the lowest kappa as the table shows it.

    It takes three people, since two are equally far from each other.
    """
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


def _share_cell(value: float, support: float) -> Cell | str:
    return {"text": f"{value:.0%}", "numbers": {"value": round(float(value), 4)}} if support >= 1 else ""


def _confusions_table(ballots: Ballots, labels: list[str], people: list[int], names: list[str]) -> Block:
    fit = dawid_skene.fit_consensus(ballots.votes, len(labels))
    rows: list[Row] = [
        [
            f"{names[person]}, when it is {label}",
            *(_share_cell(share, support) for share in row),
            make.count(round(support)),
        ]
        for person in people
        for label, row, support in zip(
            labels, fit.confusions[person], fit.support[person].tolist(), strict=True
        )
        if support >= 1
    ]
    header = ["", *(f"Says {label}" for label in labels), "n"]
    return make.table(
        f"Each annotator's confusions on {ballots.question.name}", header, rows, DAWID_SKENE_NOTE, folded=True
    )


def _confusions_by_option(
    ballots: Ballots, options: list[tuple[int, str]], people: list[int], names: list[str]
) -> Block:
    fits = [
        (name, dawid_skene.fit_consensus(ballots.votes.relabel(ballots.marks[:, column]), 2))
        for column, name in options
    ]
    rows: list[Row] = [
        [
            f"{names[person]}, on {option}",
            *(_share_cell(fit.confusions[person, truth, 1], fit.support[person, truth]) for truth in (1, 0)),
            make.count(round(float(fit.support[person, 1]))),
        ]
        for person in people
        for option, fit in fits
    ]
    header = ["", "Gives it when it is there", "Gives it when it is not", "n"]
    return make.table(
        f"Each annotator's confusions on {ballots.question.name}", header, rows, DAWID_SKENE_NOTE, folded=True
    )

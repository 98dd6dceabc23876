"""Findings that several questions make between them: combined rates, and the ranking of candidates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annotation.schema.cells import Cell, cell_of
from annotation.schema.codebook import Codebook, Option, Question
from annotation.schema.kinds import kind_of
from reviews.votes import candidate_scores
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

# No question of a codebook has this id.
ID = 0


@dataclass
class Derived:
    votes: Ballots
    parts: list[Question]
    rule: str


def combined(codebook: Codebook) -> dict[str, dict[int, set[int]]]:
    """By the name of each combined rate, the labels of each question that count towards it."""
    found = defaultdict[str, dict[int, set[int]]](dict)
    for question in codebook.in_use:
        for label, name in counted_labels(question).items():
            found[name].setdefault(question.id, set()).add(label)
    return found


def counted_labels(question: Question) -> dict[int, str]:
    labels = kind_of(question).labels(question)
    return question.counts_as | {
        o.id: o.counts_as for o in question.options if o.counts_as and o.id in labels
    }


def derived_findings(scope: Scope) -> Iterator[Derived]:
    codebook = scope.study.codebook
    for name, counted in combined(codebook).items():
        yield from _rate(scope, name, counted)
    if weighed := candidate_scores.weights(codebook, scope.ranking):
        yield from _ranked(scope, weighed)


def _rate(scope: Scope, name: str, counted: dict[int, set[int]]) -> Iterator[Derived]:
    codebook = scope.study.codebook
    put = (
        scope.raters.keys()
        if scope.rater
        else {each.id for each in codebook.asked(scope.chosen_round.questions)}
    )
    # Answers to a question that is only on request may still have come in a file.
    used = [question for question in counted if question in put or len(scope.loaded[question])]
    if not used:
        return
    parts, is_one_voice = _parts(scope, used)
    verdicts, rules = defaultdict[tuple[int, Cell, int], list[bool]](list), []
    where: dict[tuple[int, Cell, int], int] = {}
    for part in parts:
        labels = kind_of(part.question).labels(part.question)
        fails = part.marks[part.label] @ np.array([label in counted[part.question.id] for label in labels])
        rules.append(
            f"{part.question.name} is {' or '.join(labels[each] for each in sorted(counted[part.question.id]))}"
        )
        for vote, (subject, failed) in enumerate(
            zip(_subjects(part, is_one_voice), fails.tolist(), strict=True)
        ):
            verdicts[subject].append(failed)
            where.setdefault(subject, vote)
    # Counting those that lack an answer only when another answer fails them would raise the rate.
    whole = {subject: any(own) for subject, own in verdicts.items() if len(own) == len(parts)}
    if whole:
        options = [Option(id=1, name=f"Not {name.lower()}"[:100]), Option(id=2, name=name)]
        question = Question(id=ID, name=name, kind="choice", options=options)
        rows = [(where[subject], subject[1], 1 + failed) for subject, failed in whole.items()]
        rule = f"{name} means that {', or '.join(rules)}."
        if unused := [codebook.by_id[question].name for question in counted if question not in used]:
            rule += (
                f" It leaves out {' and '.join(unused)}, which "
                f"{'no chosen rater answers' if scope.rater else 'this round does not ask'}, and so may be too low."
            )
        if lacking := len(verdicts) - len(whole):
            rule += f" {lacking:,} that lack one of these answers are left out."
        yield Derived(_ballots(question, parts[0], rows), [part.question for part in parts], rule)


def _ranked(scope: Scope, weighed: dict[str, float]) -> Iterator[Derived]:
    parts, is_one_voice = _parts(scope, [scope.study.codebook.named(name).id for name in weighed])
    ratings = defaultdict[tuple[int, int], dict[int, dict[str, float]]](lambda: defaultdict(dict))
    where: dict[tuple[int, int], int] = {}
    for part in parts:
        for vote, (item, cell, member) in enumerate(_subjects(part, is_one_voice)):
            if cell.candidate is not None:
                ratings[item, member][cell.candidate][part.question.name] = part.values[part.label[vote]]
                where.setdefault((item, member), vote)
    rows = []
    for subject, own in ratings.items():
        if len(totals := candidate_scores.totals(own, weighed)) == len(own) > 1:
            best = [candidate for candidate, total in totals.items() if total == max(totals.values())]
            rows.append((where[subject], Cell(ID), best[0] if len(best) == 1 else "both"))
    if rows:
        question = Question(id=ID, name="Ranked first", kind="preference")
        terms = " + ".join(f"{weight:g} \u00d7 {name}" for name, weight in weighed.items())
        rule = f"Candidates are ranked by {terms}. Both stands for a tie."
        yield Derived(_ballots(question, parts[0], rows), [part.question for part in parts], rule)


def _parts(scope: Scope, questions: Sequence[int]) -> tuple[list[Ballots], bool]:
    """With whether each unit has one value, a rater's or the decision, in place of each person's own."""
    votes = [scope.loaded[question] for question in questions]
    settled = [scope.settled(each) for each in votes]
    if all(is_decided and len(each) == len(each.units[0]) for each, is_decided in settled):
        return [each for each, _ in settled], True
    return votes, bool(scope.rater)


def _subjects(part: Ballots, is_one_voice: bool) -> list[tuple[int, Cell, int]]:
    cells = [cell_of(key)._replace(question=ID) for key in part.keys]
    members = [0] * len(part) if is_one_voice else part.member.tolist()
    return list(zip(part.item.tolist(), map(cells.__getitem__, part.cell), members, strict=True))


def _ballots(question: Question, like: Ballots, rows: Sequence[tuple[int, Cell, Any]]) -> Ballots:
    """Each row is a vote of `like` to take the item and the member from, a cell and a value."""
    keys = {key: code for code, key in enumerate(dict.fromkeys(cell.key for _, cell, _ in rows))}
    values = {value: code for code, value in enumerate(dict.fromkeys(value for *_, value in rows))}
    return replace(
        like.where(np.array([vote for vote, *_ in rows])),
        question=question,
        keys=list(keys),
        values=list(values),
        cell=np.array([keys[cell.key] for _, cell, _ in rows]),
        label=np.array([values[value] for *_, value in rows]),
    )

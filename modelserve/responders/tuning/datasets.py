"""The replies and pairs that recipes learn from. All are of working dialogues, unless they are asked for as a test."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from annotation.core.errors import Refused
from annotation.core.text import draw, folded
from annotation.models import Study
from annotation.schema.cells import Cell, cell_of
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Turn, side
from modelserve.responders.tuning.params import DpoParams, SftParams
from modelserve.text import passages, posts
from reviews.exports.dialogues import Export
from reviews.exports.pairs import preference_pairs
from reviews.votes import ballots
from reviews.votes.ballots import Ballots

HELD_OUT_PAIRS = 300


class Example(NamedTuple):
    # The dialogue's key, and its turns up to the reply.
    key: str
    turns: list[Turn]
    reply: str
    # In a pair, the worse reply.
    rejected: str = ""


def replies(study: Study, params: SftParams) -> list[Example]:
    """The replies that match the filter, in a seeded random order."""
    dialogue_ids, _ = posts.choose(study, {**params["dialogues"], "size": None}, reference=False)
    sourced = (
        _labelled_replies(study, dialogue_ids, params) if params["labels"] else _all_replies(dialogue_ids)
    )
    wanted_source = folded(params["source"])
    distinct = {
        (example.key, len(example.turns), example.reply): example
        for source, example in sourced
        if example.reply.strip() and wanted_source in ("", folded(source))
    }
    if not distinct:
        raise Refused("No reply of a working dialogue matches that filter.")
    return _sample(list(distinct.values()), params["size"], params["seed"])


def _all_replies(dialogue_ids: Sequence[int]) -> Iterator[tuple[str, Example]]:
    """Each dialogue's candidates or, if it has none, its own reply. Each comes with its source."""
    for post in posts.read(dialogue_ids):
        for candidate in post.candidates:
            yield candidate.get("source", ""), Example(post.key, post.turns, candidate["text"])
        if not post.candidates:
            yield "", Example(post.key, post.turns, post.own_reply)


def _labelled_replies(
    study: Study, dialogue_ids: Sequence[int], params: SftParams
) -> Iterator[tuple[str, Example]]:
    """The supporter's turns and the candidates that have the wanted labels. Each comes with its source."""
    key_by_dialogue = dict(study.dialogues.filter(pk__in=dialogue_ids).values_list("pk", "key"))
    cells_by_item = _matching_cells(study, params)
    for case in passages.cases(list(cells_by_item)):
        if case.dialogue not in key_by_dialogue:
            continue
        for cell in cells_by_item[case.item]:
            turns_before, reply = passages.subject(case.scene, cell)
            if turns_before and side(str(reply.get("role", "supporter"))) == "supporter":
                example = Example(
                    key_by_dialogue[case.dialogue], case.scene.turns[:turns_before], reply["text"]
                )
                yield str(reply.get("source", "")), example


def _matching_cells(study: Study, params: SftParams) -> dict[int, list[Cell]]:
    """By item, the cells that have a wanted label for every question, by a rater, a decision or a majority."""
    if params["rater"]:
        raters = list(study.raters.filter(name=params["rater"]))
        vote_sets = [ballots.of_raters(study, raters, round) for round in study.rounds.all()]
    else:
        people = ballots.load(study, clean=False)
        vote_sets = [
            {question: ballots.with_decisions(study, votes)[0] for question, votes in people.items()}
        ]
    matches_by_question = [
        {match for votes in vote_sets for match in _cells_with_majority(votes[int(question)], labels)}
        for question, labels in params["labels"].items()
    ]
    cells_by_item: dict[int, list[Cell]] = {}
    for item, cell in sorted(set.intersection(*matches_by_question), key=str):
        cells_by_item.setdefault(item, []).append(cell)
    return cells_by_item


def _cells_with_majority(votes: Ballots, labels: Sequence[int]) -> set[tuple[int, Cell]]:
    """The items and cells in which most votes give one of the labels.

    Each cell's question is set to 0, so that the cells of different questions about one reply are equal.
    """
    if not len(votes):
        return set()
    is_wanted = np.array([label in labels for label in kind_of(votes.question).labels(votes.question)])
    first_votes, unit = votes.units
    matching = first_votes[2 * np.bincount(unit, votes.marks[votes.label] @ is_wanted) > np.bincount(unit)]
    return {
        (item, cell_of(votes.keys[cell])._replace(question=0))
        for item, cell in zip(votes.item[matching].tolist(), votes.cell[matching], strict=True)
    }


def pairs(study: Study, params: DpoParams, *, reference: bool = False) -> list[Example]:
    """Pairs of a preferred and a rejected reply. With `reference`, they are a fixed sample to test on."""
    export = Export(study, question=params["question"], rater=params["rater"], weights=params["weights"])
    examples = []
    for dialogue, chosen_position, rejected_position in preference_pairs(export, reference=reference):
        chosen = dialogue["candidates"][chosen_position]
        rejected = dialogue["candidates"][rejected_position]
        turns = dialogue["turns"][: chosen["after"] + 1]
        examples.append(Example(dialogue["id"], turns, chosen["text"], rejected["text"]))
    if reference:
        return _sample(examples, HELD_OUT_PAIRS, seed=0)
    if not examples:
        raise Refused("No working dialogue has a reply that is preferred to another.")
    return _sample(examples, params["size"], params["seed"])


def _sample(examples: list[Example], size: int | None, seed: int) -> list[Example]:
    return sorted(examples, key=lambda example: draw(seed, example.key, example.reply, example.rejected))[
        :size
    ]

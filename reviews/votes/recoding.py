"""Spans and preferences as if they were multi and choice questions, so that every figure applies to them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from annotation.db import sql
from annotation.schema.codebook import Option
from annotation.schema.kinds.preference import TIES
from annotation.schema.scenes import Scene, letter
from reviews.votes.ballots import Ballots

# A word, or one character of a script that has no spaces.
TOKEN = re.compile(
    r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+(?:['\u2019]\w+)*|[\U0001f300-\U0001faff]"
)
ITEMS = """SELECT i.id, i.turn, d.{}::text, i.candidates
           FROM annotation_item i JOIN annotation_dialogue d ON d.id = i.dialogue_id
           WHERE i.id = ANY(%s)"""


def _of_items(column: str, given: Ballots) -> dict[int, tuple[int | None, Any, list[int]]]:
    found = sql.rows(ITEMS.format(column), [sql.as_array(np.unique(given.item).tolist())])
    return {item: (turn, orjson.loads(text), shown) for item, turn, text, shown in found}


def by_token(given: Ballots) -> Ballots:
    """A vote for each word that could have been marked, on the items that two people marked."""
    given = given.shared
    tokens = {
        item: [
            (t, *word.span())
            for t in Scene(turns, {}, turn).turns_for(given.question)
            for word in TOKEN.finditer(turns[t]["text"])
        ]
        for item, (turn, turns, _) in _of_items("turns", given).items()
    }
    codes: dict[tuple[int, ...], int] = {(): 0}
    labels: list[int] = []
    for item, label in zip(given.item.tolist(), given.label, strict=True):
        spans = given.values[label]
        for turn, start, end in tokens[item]:
            options = {
                s["option"] for s in spans if s["turn"] == turn and s["start"] < end and start < s["end"]
            }
            labels.append(codes.setdefault(tuple(sorted(options)), len(codes)))
    counts = np.array([len(tokens[item]) for item in given.item.tolist()], dtype=np.int64)
    return replace(
        given.where(np.repeat(np.arange(len(given)), counts)),
        question=given.question.model_copy(update={"kind": "multi"}),
        keys=[""] * int(counts.max(initial=0)),
        values=[list(options) for options in codes],
        cell=np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts),
        label=np.array(labels, dtype=np.int64),
    )


def by_source(given: Ballots) -> Ballots:
    """A vote for the source of the preferred reply, wherever it stood."""
    candidates = _of_items("candidates", given)
    sources = [
        value.capitalize()
        if isinstance(value := given.values[label], str)
        else source_of(candidates[item][1], value)
        for item, label in zip(given.item.tolist(), given.label, strict=True)
    ]
    ties = [tie.capitalize() for tie in TIES]
    offered = {source_of(own, index) for _, own, shown in candidates.values() for index in shown}
    codes = {name: code for code, name in enumerate([*sorted(offered - {*ties}), *ties])}
    options = [Option.model_construct(id=code, name=name) for name, code in codes.items()]
    return replace(
        given,
        question=type(given.question)(
            **given.question.model_dump(include={"id", "name"}), kind="choice", options=options
        ),
        values=list(codes.values()),
        label=np.array([codes[source] for source in sources], dtype=np.int64),
    )


def source_of(candidates: list[dict[str, Any]], index: int) -> str:
    return candidates[index]["source"] or f"Reply {letter(index)}"

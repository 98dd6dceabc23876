"""What a model reads for each cell of an item."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from annotation.db import sql
from annotation.schema.cells import Cell, cells
from annotation.schema.codebook import Question
from annotation.schema.scenes import Scene, Turn

CONTEXT_CHARACTERS = 2_000


class Passage(NamedTuple):
    # The candidate or turn in question. For a question about a whole dialogue, its last turn.
    text: str
    # What was said before it.
    context: str
    # The part of that which matters most: the turn before or, for a whole dialogue, all of it.
    near: str


class Unit(NamedTuple):
    item: int
    key: str
    # Shared by duplicates and by dialogues of one group, which a split must keep together.
    group: int
    passage: Passage


class Case(NamedTuple):
    """Something to be rated. One that is not an item, such as a reply just written, has a number of its own."""

    item: int
    dialogue: int
    group: int
    scene: Scene


def units(question: Question, item_ids: Sequence[int]) -> Iterator[Unit]:
    return units_of(question, cases(item_ids))


def units_of(question: Question, given: Iterable[Case]) -> Iterator[Unit]:
    for item, _, group, scene in given:
        for cell in cells(question, scene):
            yield Unit(item, cell.key, group, passage(scene, cell))


def cases(item_ids: Sequence[int]) -> Iterator[Case]:
    query = """
        SELECT d.id, d."group", d.turns, d.candidates, i.items
        FROM (SELECT dialogue_id, json_agg(json_build_array(id, turn, candidates) ORDER BY id)::text AS items
              FROM annotation_item WHERE id = ANY(%s::bigint[]) GROUP BY dialogue_id) i
        JOIN annotation_dialogue d ON d.id = i.dialogue_id ORDER BY d.id
    """
    for batch in sql.batches(query, [sql.as_array(item_ids)]):
        for dialogue, group, *texts in batch:
            turns, candidates, items = map(orjson.loads, texts)
            for item, turn, shown in items:
                yield Case(item, dialogue, group, Scene.of(turns, candidates, turn, shown))


def subject(scene: Scene, cell: Cell) -> tuple[int, Turn]:
    """How many turns come before the candidate or turn in question, and that itself."""
    if cell.candidate is not None:
        return scene.candidates[cell.candidate]["after"] + 1, scene.candidates[cell.candidate]
    before = next(turn for turn in (cell.turn, scene.turn, len(scene.turns) - 1) if turn is not None)
    return before, scene.turns[before]


def passage(scene: Scene, cell: Cell) -> Passage:
    before, own = subject(scene, cell)
    context = "\n".join(turn["text"] for turn in scene.turns[max(before - 40, 0) : before])
    is_whole = cell.candidate is cell.turn is scene.turn is None
    near = context if is_whole or not before else scene.turns[before - 1]["text"]
    return Passage(own["text"], context[-CONTEXT_CHARACTERS:], near[-CONTEXT_CHARACTERS:])

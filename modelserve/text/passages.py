"""What a model reads for each cell of an item."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from annotation.db import sql
from annotation.schema.cells import Cell, cells
from annotation.schema.codebook import Question
from annotation.schema.scenes import Candidate, Scene, Turn

CONTEXT_CHARACTERS = 2_000
MAX_CONTEXT_TURNS = 40


class Passage(NamedTuple):
    # The candidate or turn in question. For a question about a whole dialogue, its last turn.
    text: str
    # What was said before it.
    context: str
    # The part of the context that matters most: the previous turn or, for a whole dialogue, all of it.
    near: str


class Unit(NamedTuple):
    """One cell of one item, which is what a classifier labels."""

    item: int
    # The cell's key.
    key: str
    # Shared by duplicates and by dialogues of one group, which a split must keep together.
    group: int
    passage: Passage


class Case(NamedTuple):
    """Something to be rated. For one that is not an item, such as a reply just written, the caller makes up `item`."""

    item: int
    dialogue: int
    group: int
    scene: Scene


def units(question: Question, item_ids: Sequence[int]) -> Iterator[Unit]:
    return units_of(question, cases(item_ids))


def units_of(question: Question, rated_cases: Iterable[Case]) -> Iterator[Unit]:
    for item, _, group, scene in rated_cases:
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
        for dialogue, group, *json_columns in batch:
            turns, candidates, items = map(orjson.loads, json_columns)
            for item, turn, candidate_indices in items:
                yield Case(item, dialogue, group, Scene.of(turns, candidates, turn, candidate_indices))


def subject(scene: Scene, cell: Cell) -> tuple[int, Turn | Candidate]:
    """Returns how many turns come before the candidate or turn that a cell is about, and that candidate or turn."""
    if cell.candidate is not None:
        return scene.candidates[cell.candidate]["after"] + 1, scene.candidates[cell.candidate]
    before = next(turn for turn in (cell.turn, scene.turn, len(scene.turns) - 1) if turn is not None)
    return before, scene.turns[before]


def passage(scene: Scene, cell: Cell) -> Passage:
    before, utterance = subject(scene, cell)
    context = "\n".join(turn["text"] for turn in scene.turns[max(before - MAX_CONTEXT_TURNS, 0) : before])
    is_whole_dialogue = cell.candidate is cell.turn is scene.turn is None
    near = context if is_whole_dialogue or not before else scene.turns[before - 1]["text"]
    return Passage(utterance["text"], context[-CONTEXT_CHARACTERS:], near[-CONTEXT_CHARACTERS:])

"""What a model reads for each cell of an item."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from annotation.db import sql
from annotation.schema.cells import Cell, cells
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Candidate, Scene, Turn, side
from modelserve.text import sentences

CONTEXT_CHARACTERS = 2_000
MAX_CONTEXT_TURNS = 40
ITEMS_PER_READ = 200


class Utterance(NamedTuple):
    by_seeker: bool
    text: str


class Passage(NamedTuple):
    # The candidate, turn or sentence in question. For a question about a whole dialogue, its last turn.
    text: str
    # What was said before it.
    context: str
    # The part of the context that matters most: the previous turn or sentence or, in a whole dialogue, all of it.
    near: str
    # Every turn, for a question about a whole dialogue. Otherwise empty.
    turns: tuple[Utterance, ...] = ()

    @property
    def texts(self) -> list[str]:
        """What the question is about."""
        return [turn.text for turn in self.turns] or [self.text]


class Stretch(NamedTuple):
    """Part of a turn, in code points."""

    turn: int
    start: int
    end: int


class Unit(NamedTuple):
    """What a classifier labels: a cell of an item, a candidate of a preference, or a sentence that can be marked."""

    item: int
    # The cell's key.
    key: str
    # Shared by duplicates and by dialogues of one group, which a split must keep together.
    group: int
    passage: Passage
    # The candidate's position, or the sentence. None if the unit is its whole cell.
    part: int | Stretch | None = None


class Case(NamedTuple):
    """Something to be rated. For one that is not an item, such as a reply just written, the caller makes up `item`."""

    item: int
    dialogue: int
    group: int
    scene: Scene


def units(question: Question, item_ids: Sequence[int]) -> Iterator[Unit]:
    return units_of(question, cases(item_ids))


def units_in_order(question: Question, item_ids: Sequence[int]) -> Iterator[Unit]:
    """As `units`, in the order of the ids. It reads only as many items as are taken from it."""
    for start in range(0, len(item_ids), ITEMS_PER_READ):
        position_by_id = {
            item: position for position, item in enumerate(item_ids[start : start + ITEMS_PER_READ])
        }
        yield from units_of(
            question, sorted(cases(list(position_by_id)), key=lambda case: position_by_id[case.item])
        )


def units_of(question: Question, rated_cases: Iterable[Case]) -> Iterator[Unit]:
    kind = kind_of(question)
    for item, _, group, scene in rated_cases:
        for cell in cells(question, scene):
            if kind.compares_candidates:
                for position in scene.candidates:
                    reply = passage(scene, Cell(question.id, candidate=position))
                    yield Unit(item, cell.key, group, reply, position)
            elif kind.marks_text:
                for turn in scene.turns_for(question):
                    for sentence, stretch in _sentences(scene, turn):
                        yield Unit(item, cell.key, group, sentence, stretch)
            elif question.about == "item" and scene.turn is None:
                yield Unit(item, cell.key, group, of_turns(_utterances(scene)))
            else:
                yield Unit(item, cell.key, group, passage(scene, cell))


def of_turns(turns: tuple[Utterance, ...]) -> Passage:
    """The passage for a question about a whole dialogue."""
    context = "\n".join(turn.text for turn in turns[-1 - MAX_CONTEXT_TURNS : -1])[-CONTEXT_CHARACTERS:]
    return Passage(turns[-1].text, context, context, turns)


def _sentences(scene: Scene, turn: int) -> Iterator[tuple[Passage, Stretch]]:
    text = scene.turns[turn]["text"]
    previous = ""
    for start, end in sentences.offsets(text):
        context = text[max(start - CONTEXT_CHARACTERS, 0) : start]
        yield Passage(text[start:end], context, previous), Stretch(turn, start, end)
        previous = text[start:end]


def _utterances(scene: Scene) -> tuple[Utterance, ...]:
    """Where no role says who the seeker is, it is whoever speaks first."""
    sides = [side(turn["role"]) for turn in scene.turns]
    seeker = "seeker" if "seeker" in sides else next((name for name in sides if name != "supporter"), "")
    return tuple(
        Utterance(name == seeker, turn["text"]) for name, turn in zip(sides, scene.turns, strict=True)
    )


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
    is_last_of_dialogue = cell.candidate is cell.turn is scene.turn is None
    near = context if is_last_of_dialogue or not before else scene.turns[before - 1]["text"]
    return Passage(utterance["text"], context[-CONTEXT_CHARACTERS:], near[-CONTEXT_CHARACTERS:])

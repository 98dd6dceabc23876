"""Public data sets as snapshots, each labelled by the people whom its authors credit, unless it says otherwise."""

import hashlib
import json
import os
import random
import re
import shelve
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annotation.core.text import hash64
from annotation.models import Study
from annotation.schema import codebook_files
from annotation.schema.cells import Cell
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Scene
from modelserve.active_learning import replay
from modelserve.classifiers import rationales, snapshots
from modelserve.classifiers.snapshots import Snapshot
from modelserve.engine import encoder
from modelserve.text.features import Features
from modelserve.text.passages import Case
from tests.support.data import DATA, table

# The definitions are model-written, from the labels' names and the papers' descriptions.
CODEBOOK = codebook_files.from_yaml(Path(__file__).with_name("tasks.yaml").read_bytes())
# A label with fewer dialogues than this could be missing from a test part, and its dialogues are left out.
MIN_DIALOGUES = 15


class Example(NamedTuple):
    # As the data set names it, since the split depends on how the groups sort.
    group: str
    scene: Scene
    # By the question's name, each annotator's value in the file form.
    values: dict[str, list]


@dataclass
class Task:
    question: Question
    examples: list[Example]

    @property
    def cases(self):
        return [
            Case(number, number, hash64(example.group), example.scene)
            for number, example in enumerate(self.examples)
        ]

    def values_by_cell(self, question):
        kind = kind_of(question)
        return {
            (number, Cell(question.id, example.scene.turn if question.about == "turn" else None).key): [
                kind.read(question, value, example.scene) for value in example.values[question.name]
            ]
            for number, example in enumerate(self.examples)
            if question.name in example.values
        }

    def snapshot(self, *, with_rationales=False) -> Snapshot:
        snapshot = snapshots.of_values(self.question, self.cases, self.values_by_cell(self.question))
        for question, labels in rationales.explaining(CODEBOOK, self.question) if with_rationales else ():
            sentences = snapshots.of_values(question, self.cases, self.values_by_cell(question))
            snapshot.rationales += rationales.of(snapshot, sentences, labels)
        return snapshot

    def split(self, seed):
        return replay.split([example.group for example in self.examples], seed)

    def halves(self, seed=0):
        """The training part and the test part."""
        return [Task(self.question, [self.examples[row] for row in rows]) for rows in self.split(seed)]


def _turns(*texts):
    return [{"role": role, "text": text} for role, text in zip(("seeker", "supporter"), texts, strict=False)]


def _epitome(name):
    stem = name.removesuffix("_rationale")
    for row in table(f"epitome/{stem.replace('_', '-')}-reddit.csv"):
        reply = row["response_post"]
        values = {stem: [["None", "Weak", "Strong"][int(row["level"])]]}
        quotes = [quote.strip() for quote in row["rationales"].split("|") if quote.strip()]
        # A few rationales are not exact quotes.
        if quotes and all(quote in reply for quote in quotes):
            spans = [
                {
                    "turn": 1,
                    "start": reply.index(quote),
                    "end": reply.index(quote) + len(quote),
                    "option": "Rationale",
                }
                for quote in quotes
            ]
            values[f"{stem}_rationale"] = [spans]
        if name in values:
            yield Example(row["sp_id"], Scene(_turns(row["seeker_post"], reply), {}), values)


def _annomi(name):
    rows_by_turn = defaultdict(list)
    for row in table("annomi/AnnoMI-full.csv"):
        rows_by_turn[row["transcript_id"], int(row["utterance_id"])].append(row)
    transcripts = defaultdict(list)
    for (transcript, _), rows in sorted(rows_by_turn.items()):
        transcripts[transcript].append(rows)
    for transcript, rows_of_turns in transcripts.items():
        turns = [
            {"role": rows[0]["interlocutor"], "text": rows[0]["utterance_text"]} for rows in rows_of_turns
        ]
        if name == "counselling_quality":
            yield Example(transcript, Scene(turns, {}), {name: [rows_of_turns[0][0]["mi_quality"]]})
            continue
        for turn, rows in enumerate(rows_of_turns):
            if rows[0]["interlocutor"] == "therapist":
                values = [row["main_therapist_behaviour"] for row in rows]
                yield Example(transcript, Scene(turns, {}, turn), {name: values})


def _frames(name):
    for row in table("positive-frames/wholetrain.csv"):
        if row["strategy"].startswith("['") and row["strategy"].endswith("']"):
            scene = Scene(_turns(row["original_text"], row["reframed_text"]), {})
            yield Example(row["original_text"], scene, {name: [row["strategy"]]})


def _esconv_chats():
    """Yields each chat's fields, its turns, and each turn's strategy."""
    chats = json.loads((DATA / "esconv/FailedESConv.json").read_text())
    chats += map(json.loads, (DATA / "esconv/multiesc_valid.jsonl").read_text().splitlines())
    for chat in chats:
        turns = [
            {"role": turn["speaker"], "text": turn.get("content", turn.get("text")).strip()}
            for turn in chat["dialog"]
        ]
        yield chat, turns, [turn.get("annotation", turn).get("strategy", "") for turn in chat["dialog"]]


def _esconv_dialogues(name):
    key = {"seeker_problem": "problem_type", "seeker_emotion": "emotion_type"}[name]
    chats = list(_esconv_chats())
    counts = Counter(chat[key] for chat, _, _ in chats)
    for number, (chat, turns, _) in enumerate(chats):
        if counts[chat[key]] >= MIN_DIALOGUES:
            yield Example(str(number), Scene(turns, {}), {name: [chat[key]]})


def _esconv_strategies(name):
    question = CODEBOOK.named(name)
    for number, (_, turns, strategies) in enumerate(_esconv_chats()):
        for turn, strategy in enumerate(strategies):
            if strategy.lower().replace("-", " ") in question.by_name:
                yield Example(str(number), Scene(turns, {}, turn), {name: [strategy]})


def _pair(group, post, replies, scores, rng):
    """The candidates stand in a random order."""
    order = rng.sample(range(2), 2)
    candidates = {
        position: {"source": "", "text": replies[index], "after": 0} for position, index in enumerate(order)
    }
    best = order.index(int(scores[1] > scores[0]))
    return Example(group, Scene(_turns(post), candidates), {"better": [best]})


def _ahabench_pairs(_):
    """A Llama's replies before and after tuning, of which the better by a model's rating is preferred."""
    rng = random.Random(0)
    before, after = (
        json.loads((DATA / f"ahabench/llama_{when}.json").read_text()) for when in ("before", "after")
    )
    after_by_query = {entry["query"]: entry for entry in after}
    for entry in (entry for entry in before if entry["query"] in after_by_query):
        entries = [entry, after_by_query[entry["query"]]]
        ratings = [re.findall(r"Rating:\W*(\d)", one["rating"])[-1:] for one in entries]
        if all(ratings) and ratings[0] != ratings[1]:
            yield _pair(entry["query"], entry["query"], [one["response"] for one in entries], ratings, rng)


def _epitome_pairs(_):
    """Few posts have two replies, so replies to two posts are paired. The one that people rated higher, on emotional
    reactions and explorations together, is preferred."""
    rng = random.Random(0)
    files = [table(f"epitome/{name}-reddit.csv") for name in ("emotional-reactions", "explorations")]
    by_post = {
        row["sp_id"]: (row, int(row["level"]) + int(other["level"]))
        for row, other in zip(*files, strict=True)
    }
    rated = rng.sample(list(by_post.values()), len(by_post))
    for (row, level), (other, other_level) in zip(rated[::2], rated[1::2], strict=False):
        if level != other_level:
            replies = [row["response_post"], other["response_post"]]
            yield _pair(row["sp_id"], "I feel low.", replies, [level, other_level], rng)


READERS = {
    "emotional_reactions": _epitome,
    "explorations": _epitome,
    "emotional_reactions_rationale": _epitome,
    "explorations_rationale": _epitome,
    "therapist_behaviour": _annomi,
    "positive_frames": _frames,
    "seeker_problem": _esconv_dialogues,
    "seeker_emotion": _esconv_dialogues,
    "counselling_quality": _annomi,
    "support_strategy": _esconv_strategies,
    "ahabench_pairs": _ahabench_pairs,
    "epitome_pairs": _epitome_pairs,
}


def load(name):
    return Task(CODEBOOK.named("better" if name.endswith("_pairs") else name), list(READERS[name](name)))


# BENCHMARK_VECTORS names a file that keeps the encoders' vectors from run to run.
_KEPT = shelve.open(Path(path)) if (path := os.environ.get("BENCHMARK_VECTORS")) else {}  # noqa: SIM115


class Vectors(Features):
    """In place of a study's features."""

    def of(self, name, texts, *, whole=False):
        keys = [hashlib.sha256(f"{name}\n{whole}\n{text}".encode()).hexdigest() for text in texts]
        is_missing = [key not in _KEPT for key in keys]
        if missing := dict(compress(zip(keys, texts, strict=True), is_missing)):
            _KEPT.update(
                zip(missing, encoder.load(name, whole=whole).encode(list(missing.values())), strict=True)
            )
        return np.array([_KEPT[key] for key in keys], dtype=np.float32)


def vectors():
    return Vectors(Study())

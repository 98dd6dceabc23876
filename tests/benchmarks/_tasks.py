"""Four public data sets as snapshots, each labelled by the people whom its authors credit."""

import hashlib
import os
import shelve
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from annotation.core.text import hash64
from annotation.schema import codebook_files
from annotation.schema.codebook import Question
from modelserve.classifiers.snapshots import Snapshot
from modelserve.engine import encoder
from modelserve.text.passages import CONTEXT_CHARACTERS, Passage, Unit
from tests.support.data import table

LEVELS = """
  - {name: None, definition: The reply does not do this at all.}
  - {name: Weak, definition: %s}
  - {name: Strong, definition: %s}
"""
OPTIONS = {
    "emotional_reactions": LEVELS
    % ("The reply hints at warmth or concern.", "The reply says what its writer feels for the seeker."),
    "explorations": LEVELS
    % ("The reply asks a general question.", "The reply asks about a feeling or event that it names."),
    "therapist_behaviour": """
  - {name: question, definition: The therapist asks something.}
  - {name: reflection, definition: The therapist says back what the client meant or felt.}
  - {name: therapist_input, definition: The therapist gives information or advice.}
  - {name: other, definition: A greeting or a murmur of assent.}
""",
    "positive_frames": """
  - {name: growth, definition: A hardship is a chance to learn.}
  - {name: impermanence, definition: A hardship will pass.}
  - {name: neutralizing, definition: Harsh words give way to plain ones.}
  - {name: optimism, definition: It looks at what is good.}
  - {name: self_affirmation, definition: The writer speaks of their own strengths.}
  - {name: thankfulness, definition: The writer gives thanks.}
""",
}


@dataclass
class Task:
    question: Question
    snapshot: Snapshot
    # As the data set names them, since the split depends on how they sort.
    groups: list[str]

    def part(self, rows):
        return replace(
            self.snapshot, units=[self.snapshot.units[row] for row in rows], shares=self.snapshot.shares[rows]
        )


def _epitome(name):
    for row in table(f"epitome/{name.replace('_', '-')}-reddit.csv"):
        yield (
            row["sp_id"],
            [row["seeker_post"]],
            row["response_post"],
            [[["None", "Weak", "Strong"][int(row["level"])]]],
        )


def _annomi(name):
    utterances, before = defaultdict(list), defaultdict(list)
    for row in table("annomi/AnnoMI-full.csv"):
        utterances[row["transcript_id"], int(row["utterance_id"])].append(row)
    for (transcript, _), rows in sorted(utterances.items()):
        if rows[0]["interlocutor"] == "therapist":
            yield (
                transcript,
                before[transcript][-40:],
                rows[0]["utterance_text"],
                [[row["main_therapist_behaviour"]] for row in rows],
            )
        before[transcript].append(rows[0]["utterance_text"])


def _frames(name):
    for row in table("positive-frames/wholetrain.csv"):
        if row["strategy"].startswith("['") and row["strategy"].endswith("']"):
            yield (
                row["original_text"],
                [row["original_text"]],
                row["reframed_text"],
                [row["strategy"][2:-2].split("', '")],
            )


def load(name):
    many = name == "positive_frames"
    codebook = (
        f"questions:\n- name: {name}\n  kind: {'multi' if many else 'choice'}\n  options:{OPTIONS[name]}"
    )
    [question] = codebook_files.from_yaml(codebook.encode()).questions
    names, units, shares, groups = [option.name for option in question.options], [], [], []
    for group, before, text, votes in {"therapist_behaviour": _annomi, "positive_frames": _frames}.get(
        name, _epitome
    )(name):
        context, near = ("\n".join(turns)[-CONTEXT_CHARACTERS:] for turns in (before, before[-1:]))
        units.append(Unit(len(units), "1", hash64(group), Passage(text, context, near)))
        shares.append(np.mean([[label in vote for label in names] for vote in votes], axis=0))
        groups.append(group)
    return Task(
        question,
        Snapshot([option.id for option in question.options], names, many, units, np.array(shares)),
        groups,
    )


class Vectors:
    """In place of a study's features. BENCHMARK_VECTORS names a file that keeps them from run to run."""

    def __init__(self):
        path = os.environ.get("BENCHMARK_VECTORS")
        self.kept = shelve.open(Path(path)) if path else {}  # noqa: SIM115

    def of(self, name, texts):
        keys = [hashlib.sha256(f"{name}\n{text}".encode()).hexdigest() for text in texts]
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in self.kept}:
            self.kept.update(zip(missing, encoder.load(name).encode(list(missing.values())), strict=True))
        return np.array([self.kept[key] for key in keys], dtype=np.float32)

"""Working alliance by turn, after COMPASS (arXiv 2402.14701): how like each turn is to an inventory's statements."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from django import forms

from annotation.core import storage
from annotation.core.errors import Refused, quoted
from annotation.core.text import folded, storable
from annotation.imports import side_files
from annotation.imports.sources import Source
from annotation.labels.measures import CONNECTION, DialogueResult, Series
from annotation.schema.scenes import side
from modelserve.measures.base import (
    SEEKER,
    SENTENCE_MODEL,
    SUPPORTER,
    MeasureOperation,
    MeasureRun,
    Utterance,
)
from modelserve.operations.base import FileOperation
from reviews.statistics.arrays import Floats

# A language model wrote these, and they have not been validated.
BUILT_IN = Path(__file__).with_name("statements.csv")
SCALES, SPEAKERS = ("task", "bond", "goal"), (SEEKER, SUPPORTER)
SIGNS = {"": 1, "1": 1, "+1": 1, "+": 1, "1.0": 1, "-1": -1, "-": -1, "-1.0": -1}
MOST_STATEMENTS = 500
# Its text, scale, sign and speaker, which is empty for both.
Statement = tuple[str, str, int, str]


class Alliance(MeasureOperation, FileOperation):
    kind, title = "alliance", "Working alliance"
    about = "Task, bond and goal for each speaker, turn by turn, and the gap between the two."

    file = forms.FileField(
        label="Your licensed inventory",
        required=False,
        help_text="A table with the columns statement, scale, sign and speaker. If empty, 36 statements that a "
        "language model wrote, which have not been validated.",
    )
    encoder = forms.CharField(
        initial=SENTENCE_MODEL, max_length=200, help_text="A sentence encoder with mean pooling."
    )

    def read(self, source: Source) -> list[Statement]:
        return statements(source)

    def settings(self) -> dict[str, Any]:
        return super().settings() | dict(zip(("inventory", "inventory_name"), self.attached(), strict=True))

    @staticmethod
    def measure(work: MeasureRun) -> dict[int, DialogueResult]:
        from modelserve.engine.encoder import Encoder

        how, encoder, found = work.settings, Encoder(work.settings["encoder"], whole=True), {}
        own = (
            storage.read(how["inventory"])
            if how["inventory"]
            else statements(Source(BUILT_IN.name, BUILT_IN))
        )
        keys = keys_of(own, encoder.directions([text for text, *_ in own]))
        work.series += [Series(f"{scale}, {speaker}", 1) for speaker in SPEAKERS for scale in SCALES]
        work.series[1].axis = CONNECTION
        work.series += [Series("alliance gap", -1), Series("alliance gap's slope", -1)]
        work.notes.append(
            f"Alliance is by the {len(own)} statements of {how['inventory_name']}."
            if how["inventory"]
            else "Alliance is by 36 model-written statements, which have not been validated."
        )
        for talks, report in work.chunks():
            said = [talk.said for talk in talks]
            vectors = encoder.directions([each.text for own in said for each in own], partial(report, 0))
            for talk, turns, part in zip(
                talks, said, np.split(vectors, np.cumsum(list(map(len, said)))), strict=False
            ):
                found[talk.dialogue] = alliance(turns, part, keys)
        return found


def statements(source: Source) -> list[Statement]:
    found = []
    for place, row in side_files.read_records(source, needs="statement"):
        text, scale, sign, speaker = (
            str(row.get(name) or "").strip() for name in ("statement", "scale", "sign", "speaker")
        )
        scale, speaker, sign = (
            folded(scale).removesuffix("s"),
            side(speaker).replace("both", ""),
            sign.replace("\u2212", "-"),
        )
        if not text or scale not in SCALES or sign not in SIGNS or speaker not in ("", *SPEAKERS):
            raise Refused(
                f"{place} ({quoted(text)}) needs a statement, a scale (task, bond or goal), a sign (1 or -1) "
                "and a speaker (seeker, supporter or both)."
            )
        found.append((storable(text), scale, SIGNS[sign], speaker))
        if len(found) > MOST_STATEMENTS:
            raise Refused(f"An inventory has {MOST_STATEMENTS} statements at most.")
    for speaker, scale in ((speaker, scale) for speaker in SPEAKERS for scale in SCALES):
        if not any(each[1] == scale and each[3] in ("", speaker) for each in found):
            raise Refused(f"{source.name} has no {scale} statement for the {speaker}.")
    return found


def keys_of(own: Sequence[Statement], vectors: Floats) -> dict[str, Floats]:
    """For each speaker, a column for each scale. A turn's product with it is the signed sum of its cosines."""
    return {
        speaker: vectors.T
        @ np.array(
            [
                [sign * (kind == scale and who in ("", speaker)) for scale in SCALES]
                for _, kind, sign, who in own
            ]
        )
        for speaker in SPEAKERS
    }


def alliance(said: Sequence[Utterance], vectors: Floats, keys: dict[str, Floats]) -> DialogueResult:
    """The gap is the mean absolute difference between each seeker's turn and the reply to it."""
    scores, found = (
        np.array([vector @ keys[each.side] for each, vector in zip(said, vectors, strict=True)]),
        DialogueResult(),
    )
    gaps = [
        np.abs(scores[place + 1] - scores[place]).mean()
        for place, each in enumerate(said[:-1])
        if each.side == SEEKER
    ]
    if len(gaps) < 2:
        return DialogueResult(reason="too short, since it takes two turns of the seeker's, each with a reply")
    for speaker in SPEAKERS:
        places = [place for place, each in enumerate(said) if each.side == speaker]
        for scale, column in zip(SCALES, scores[places].T, strict=True):
            found.values[f"{scale}, {speaker}"] = column.mean()
            found.draw(
                scale.capitalize(),
                (said[place].turn for place in places),
                column,
                int((scale, speaker) == ("bond", SEEKER)),
            )
    slope = np.polyfit(np.linspace(0, 1, len(gaps)), gaps, 1)[0]
    found.values |= {"alliance gap": float(np.mean(gaps)), "alliance gap's slope": slope}
    return found

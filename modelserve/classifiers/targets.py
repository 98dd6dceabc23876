"""How each kind of question becomes labels on units, and how labels on units become an answer again."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from annotation.labels import raters
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.kinds.base import Value
from annotation.schema.kinds.span import MAX_SPANS, Spans
from annotation.schema.scenes import Scene
from annotation.schema.suggestions import SuggestedCell
from modelserve.text.passages import Stretch

# As in `Unit.part`.
Part = int | Stretch | None
PREFERRED = 1
WORD = re.compile(r"\S+")


class Prediction(NamedTuple):
    """What a model says of one unit, by label id."""

    part: Part
    probabilities: Mapping[int, float]
    # The probabilities as shifted by the model's thresholds.
    boosted: Mapping[int, float]


@dataclass
class Target:
    """For choice, multi and rating questions, where each cell is one unit."""

    question: Question
    # What a version's headline score is called.
    score_name = "macro-F1"
    # Whether a cell has several units, which cannot be known without its item's scene.
    has_parts = False

    @property
    def labels(self) -> dict[int, str]:
        return kind_of(self.question).labels(self.question)

    @property
    def many(self) -> bool:
        """Whether each label is given or not by itself."""
        return self.has_parts or kind_of(self.question).many

    def marked(self, value: Value, part: Part) -> list[int]:
        """The labels that an answer gives a unit."""
        return kind_of(self.question).marked(value)

    def is_scored(self, value: Value) -> bool:
        return True

    def scored_parts(self, scene: Scene | None) -> Sequence[Part]:
        """The parts on which two answers are compared. The scene is given only if the target `has_parts`."""
        return [None]

    def cell(self, predictions: Sequence[Prediction]) -> SuggestedCell:
        [prediction] = predictions
        return raters.suggestion_cell(self.question, prediction.probabilities, prediction.boosted)


class PreferenceTarget(Target):
    """Each candidate is judged alone, so a model cannot learn where it stands among the others."""

    score_name = "accuracy"
    has_parts = True

    @property
    def labels(self) -> dict[int, str]:
        return {PREFERRED: "Preferred"}

    def marked(self, value: int | str, part: Part) -> list[int]:
        return [PREFERRED] if value in (part, "both") else []

    def is_scored(self, value: int | str) -> bool:
        """A model always picks one reply."""
        return isinstance(value, int)

    def scored_parts(self, scene: Scene | None) -> Sequence[Part]:
        assert scene
        return list(scene.candidates)

    def cell(self, predictions: Sequence[Prediction]) -> SuggestedCell:
        odds_by_position = {
            position: (probabilities[PREFERRED] + 1e-9) / (1 - probabilities[PREFERRED] + 1e-9)
            for position, probabilities, _ in predictions
        }
        best = max(odds_by_position, key=odds_by_position.__getitem__)
        return {
            "value": best,
            "confidence": round(odds_by_position[best] / sum(odds_by_position.values()), 4),
        }


class SpanTarget(Target):
    """A model marks whole sentences, and is scored on words."""

    score_name = "F1 by word"
    has_parts = True

    @property
    def labels(self) -> dict[int, str]:
        return {option.id: option.name for option in self.question.options if option.merged_into is None}

    def marked(self, value: Spans, part: Part) -> list[int]:
        """An option marks a stretch if it covers a third of it, or lies mostly within it."""
        assert isinstance(part, Stretch)
        options = []
        for span in value:
            overlap = min(span["end"], part.end) - max(span["start"], part.start)
            is_mostly_within = 2 * overlap > span["end"] - span["start"]
            if span["turn"] == part.turn and (3 * overlap >= part.end - part.start or is_mostly_within):
                options.append(span["option"])
        return options

    def scored_parts(self, scene: Scene | None) -> Sequence[Part]:
        assert scene
        return [
            Stretch(turn, *word.span())
            for turn in scene.turns_for(self.question)
            for word in WORD.finditer(scene.turns[turn]["text"])
        ]

    def cell(self, predictions: Sequence[Prediction]) -> SuggestedCell:
        """Neighbouring sentences with one option make one span. If an answer is needed, the likeliest is marked."""
        top = max(max(prediction.boosted.values()) for prediction in predictions)
        threshold = 0.5 if self.question.optional else min(top, 0.5)
        spans: Spans = []
        of_marked = []
        for option in predictions[0].probabilities:

            def turn_if_marked(prediction: Prediction, option: int = option) -> int | None:
                return _stretch(prediction).turn if prediction.boosted[option] >= threshold else None

            for turn, group in groupby(predictions, turn_if_marked):
                run = list(group)
                if turn is not None:
                    start = _stretch(run[0]).start
                    spans.append(
                        {"turn": turn, "start": start, "end": _stretch(run[-1]).end, "option": option}
                    )
                    of_marked += [prediction.probabilities[option] for prediction in run]
        likeliest = max(max(prediction.probabilities.values()) for prediction in predictions)
        confidence = math.fsum(of_marked) / len(of_marked) if spans else 1 - likeliest
        value = kind_of(self.question).current(self.question, spans[:MAX_SPANS])
        return {"value": value, "confidence": round(confidence, 4)}


def _stretch(prediction: Prediction) -> Stretch:
    assert isinstance(prediction.part, Stretch)
    return prediction.part


def of(question: Question) -> Target:
    """A text question's target has no labels."""
    kind = kind_of(question)
    if kind.compares_candidates:
        return PreferenceTarget(question)
    return SpanTarget(question) if kind.marks_text else Target(question)

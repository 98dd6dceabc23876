"""The model that the quick, logistic and svm recipes make."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from modelserve.classifiers.recipes import Scores, blocks
from modelserve.classifiers.recipes.blocks import PARTS, Blocks, View
from modelserve.classifiers.stored import LinearLearnt
from modelserve.learning import inputs, ridge
from modelserve.learning.inputs import Array, Inputs
from modelserve.text.encoders import Encoders
from modelserve.text.features import Features
from modelserve.text.passages import Passage

SCALES = ("mean", "spread", "columns", "idf")
WEIGHTS_FILE = "weights.safetensors"


@dataclass
class Linear:
    encoders: Encoders
    view: View
    # "weights", "bias", and each part's scales under names such as "text.mean". With a "prior", the topic's
    # vector times that is added to the scores.
    arrays: dict[str, Array]

    def scores(self, passages: Sequence[Passage], features: Features) -> Scores:
        return self.scores_of(blocks.read(passages, blocks.parts_of([self.view]), self.encoders, features))

    def scores_of(self, unscaled: Blocks) -> Scores:
        inputs_by_part = {part: scaled(unscaled, part, self.arrays) for part in blocks.parts_of([self.view])}
        scores = ridge.scores(
            list(inputs_by_part.values()),
            [self.view[part] for part in inputs_by_part],
            self.arrays["weights"],
            self.arrays["bias"],
        )
        if "prior" in self.arrays:
            scores += inputs_by_part["topic"].dense @ self.arrays["prior"]
        return scores

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        safetensors.numpy.save_file(arrays, folder / WEIGHTS_FILE)

    @property
    def learnt(self) -> LinearLearnt:
        return {
            "encoder": self.encoders.turn,
            "sentence_encoder": self.encoders.sentence,
            "view": [self.view.get(part, 0.0) for part in PARTS],
        }


def scales_of(unscaled: Blocks) -> dict[str, Array]:
    return {
        f"{part}.{name}": array
        for part, block in unscaled.items()
        for name, array in inputs.scaling(block).items()
    }


def scaled(unscaled: Blocks, part: str, scales: dict[str, Array]) -> Inputs:
    return inputs.scaled(unscaled[part], {name: scales[f"{part}.{name}"] for name in SCALES})


def load(folder: Path, saved: LinearLearnt) -> Linear:
    return Linear(
        Encoders(saved["encoder"], saved.get("sentence_encoder", "")),
        dict(zip(PARTS, saved["view"], strict=False)),
        safetensors.numpy.load_file(folder / WEIGHTS_FILE),
    )

"""A frozen encoder's cached vectors and word n-grams, under a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from django.conf import settings
from threadpoolctl import threadpool_limits

from modelserve.classifiers.recipes import Fitted, Report, Scores
from modelserve.classifiers.snapshots import Snapshot
from modelserve.classifiers.stored import QuickSettings, Requested
from modelserve.learning import inputs, ridge
from modelserve.learning.inputs import NGRAMS, Array, Inputs
from modelserve.text.features import Features
from modelserve.text.passages import Passage

# The fields of a `Passage` that it reads. Each becomes one block of inputs.
PARTS = ("text", "near")
# Weights of the two parts. Trying each view lets the model learn whether a question is about the reply or the post.
VIEWS = [(1.0, 0.0), (1.0, 0.5), (0.3, 1.0)]
SCALES = ("mean", "spread", "columns", "idf")


def _unscaled(passages: Sequence[Passage], part: str, encoder: str, features: Features) -> tuple[Array, Any]:
    """Returns one part's vectors and its sparse n-grams. With no encoder, the vectors have no columns."""
    texts = [getattr(passage, part) for passage in passages]
    vectors = features.of(encoder, texts) if encoder else np.empty((len(texts), 0), dtype=np.float32)
    return vectors, NGRAMS.transform(texts)


def design(
    passages: Sequence[Passage], encoder: str, features: Features, scaling_rows: Array | slice = slice(None)
) -> tuple[list[Inputs], dict[str, Array]]:
    """Returns a block of inputs for the texts and, if any has a context, one for the contexts.

    It also returns the scales that it applied, which are fitted on `scaling_rows` and saved with the model.
    """
    has_context = any(passage.near for passage in passages)
    blocks = []
    scales: dict[str, Array] = {}
    for part in PARTS if has_context else PARTS[:1]:
        vectors, ngrams = _unscaled(passages, part, encoder, features)
        scale = inputs.scaling(vectors[scaling_rows], ngrams[scaling_rows])
        blocks.append(inputs.scaled(vectors, ngrams, scale))
        scales |= {f"{part}.{name}": array for name, array in scale.items()}
    return blocks, scales


def views_of(blocks: Sequence[Inputs]) -> Sequence[Sequence[float]]:
    return VIEWS if len(blocks) > 1 else VIEWS[:1]


@dataclass
class Linear:
    encoder: str
    view: Sequence[float]
    # "weights", "bias", and each part's scales under names such as "text.mean".
    arrays: dict[str, Array]

    def scores(self, passages: Sequence[Passage], features: Features) -> Scores:
        weight_by_part = {part: weight for part, weight in zip(PARTS, self.view, strict=True) if weight}
        blocks = [
            inputs.scaled(
                *_unscaled(passages, part, self.encoder, features),
                {name: self.arrays[f"{part}.{name}"] for name in SCALES},
            )
            for part in weight_by_part
        ]
        return ridge.scores(
            blocks, list(weight_by_part.values()), self.arrays["weights"], self.arrays["bias"]
        )

    def save(self, folder: Path) -> None:
        safetensors.numpy.save_file(
            {name: np.ascontiguousarray(array) for name, array in self.arrays.items()},
            folder / "weights.safetensors",
        )


def fit(snapshot: Snapshot, features: Features, requested: Requested, report: Report) -> Fitted:
    passages = [unit.passage for unit in snapshot.units]
    blocks, scales = design([*passages, *snapshot.unlabelled], settings.ENCODER, features)
    labelled = [block.rows(slice(len(passages))) for block in blocks]
    # The matrix products are too small to gain from threads, which spin and starve the web server.
    with threadpool_limits(1):
        solution = ridge.fit(labelled, views_of(blocks), snapshot.shares, snapshot.groups, snapshot.weights)
    model = Linear(
        settings.ENCODER, solution.view, scales | {"weights": solution.weights, "bias": solution.bias}
    )
    return Fitted(model, solution.held_out, {"encoder": settings.ENCODER, "view": solution.view})


def load(folder: Path, saved: QuickSettings) -> Linear:
    return Linear(
        saved["encoder"], saved["view"], safetensors.numpy.load_file(folder / "weights.safetensors")
    )

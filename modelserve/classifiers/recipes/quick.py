"""A frozen encoder's cached vectors and word n-grams, under a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from django.conf import settings as site
from threadpoolctl import threadpool_limits

from modelserve.classifiers.recipes import Fitted, Report, Scores
from modelserve.classifiers.snapshots import Snapshot
from modelserve.learning import inputs, ridge
from modelserve.learning.inputs import NGRAMS, Array, Inputs
from modelserve.text.features import Features
from modelserve.text.passages import Passage

PARTS = ("text", "near")
# Weights of the two. Whether a question is about the reply or the post is learnt.
VIEWS = [(1.0, 0.0), (1.0, 0.5), (0.3, 1.0)]
SCALES = ("mean", "spread", "columns", "idf")


def _raw(passages: Sequence[Passage], part: str, encoder: str, features: Features) -> tuple[Array, Any]:
    """With no encoder, there are only the n-grams."""
    texts = [getattr(passage, part) for passage in passages]
    return features.of(encoder, texts) if encoder else np.empty(
        (len(texts), 0), dtype=np.float32
    ), NGRAMS.transform(texts)


def design(
    passages: Sequence[Passage], encoder: str, features: Features, setting: Array | slice = slice(None)
) -> tuple[list[Inputs], dict[str, Array]]:
    """A block for the texts and one for their contexts, if they have any, with the scales that the `setting`
    rows set."""
    blocks = []
    arrays: dict[str, Array] = {}
    for part in PARTS[: 1 + any(passage.near for passage in passages)]:
        raw = _raw(passages, part, encoder, features)
        scale = inputs.scaling(*(each[setting] for each in raw))
        blocks.append(inputs.scaled(*raw, scale))
        arrays |= {f"{part}.{name}": array for name, array in scale.items()}
    return blocks, arrays


def views_of(blocks: Sequence[Inputs]) -> Sequence[Sequence[float]]:
    return VIEWS if len(blocks) > 1 else VIEWS[:1]


@dataclass
class Linear:
    encoder: str
    view: Sequence[float]
    arrays: dict[str, Array]

    def scores(self, passages: Sequence[Passage], features: Features) -> Scores:
        kept = {part: weight for part, weight in zip(PARTS, self.view, strict=True) if weight}
        blocks = [
            inputs.scaled(
                *_raw(passages, part, self.encoder, features),
                {name: self.arrays[f"{part}.{name}"] for name in SCALES},
            )
            for part in kept
        ]
        return ridge.scores(blocks, list(kept.values()), self.arrays["weights"], self.arrays["bias"])

    def save(self, folder: Path) -> None:
        safetensors.numpy.save_file(
            {name: np.ascontiguousarray(array) for name, array in self.arrays.items()},
            folder / "weights.safetensors",
        )


def fit(snapshot: Snapshot, features: Features, settings: dict[str, Any], report: Report) -> Fitted:
    passages = [unit.passage for unit in snapshot.units]
    blocks, arrays = design([*passages, *snapshot.unlabelled], site.ENCODER, features)
    labelled = [block.rows(slice(len(passages))) for block in blocks]
    # The products are too small to gain from threads, which spin and starve the web server.
    with threadpool_limits(1):
        found = ridge.fit(labelled, views_of(blocks), snapshot.shares, snapshot.groups, snapshot.weights)
    model = Linear(site.ENCODER, found.view, arrays | {"weights": found.weights, "bias": found.bias})
    return Fitted(model, found.held_out, {"encoder": site.ENCODER, "view": found.view})


def load(folder: Path, settings: dict[str, Any]) -> Linear:
    return Linear(
        settings["encoder"], settings["view"], safetensors.numpy.load_file(folder / "weights.safetensors")
    )

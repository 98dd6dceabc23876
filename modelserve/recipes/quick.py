"""A frozen encoder's cached vectors and word n-grams, under a class-balanced linear head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from django.conf import settings as site
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from modelserve.features import Features
from modelserve.passages import Passage
from modelserve.recipes import Probabilities, linear
from modelserve.snapshots import Snapshot

# Weights of the text and of its context. Whether a question is about the reply or the post is learnt.
VIEWS = [(1.0, 0.0), (1.0, 0.6), (0.3, 1.0)]
CHOOSING_ON = 600
FOLDS = 4
# Hashed, so that a saved model holds no one's words.
NGRAMS = HashingVectorizer(
    ngram_range=(1, 2),
    token_pattern=r"\w+|[?!]",
    n_features=2**20,
    binary=True,
    norm=None,
    alternate_sign=False,
    dtype=np.float32,
)

Arrays = dict[str, NDArray[Any]]


@dataclass
class Quick:
    settings: dict[str, Any]
    arrays: Arrays

    def predict(self, passages: Sequence[Passage], features: Features) -> Probabilities:
        blocks = [
            _Raw.of([passage[part] for passage in passages], self.settings["encoder"], features)
            .scaled(self.arrays, part)
            .times(weight)
            for part, weight in enumerate(self.settings["view"])
            if weight
        ]
        return linear.predict(linear.Inputs.join(blocks), self.arrays, many=self.settings["many"])

    def save(self) -> bytes:
        return safetensors.numpy.save(self.arrays)


@dataclass
class _Raw:
    vectors: NDArray[np.float32]
    ngrams: sparse.csr_matrix

    @classmethod
    def of(cls, texts: list[str], encoder: str, features: Features) -> "_Raw":
        return cls(features.of(encoder, texts), NGRAMS.transform(texts))

    def scaling(self, part: int) -> Arrays:
        columns, counts = np.unique(self.ngrams.indices, return_counts=True)
        # The first column always stays, so that there is one however short the texts are.
        kept = np.union1d(columns[counts > 1], [0])
        counts = np.bincount(self.ngrams.indices, minlength=NGRAMS.n_features)[kept]
        return {
            f"mean{part}": self.vectors.mean(axis=0),
            f"spread{part}": (self.vectors.std(axis=0) + 1e-3) * np.float32(self.vectors.shape[1] ** 0.5),
            f"columns{part}": kept,
            f"idf{part}": (1 + np.log((1 + len(self.vectors)) / (1 + counts))).astype(np.float32),
        }

    def scaled(self, arrays: Arrays, part: int) -> linear.Inputs:
        ngrams = self.ngrams[:, arrays[f"columns{part}"]].multiply(arrays[f"idf{part}"]).tocsr()
        return linear.Inputs(
            (self.vectors - arrays[f"mean{part}"]) / arrays[f"spread{part}"], normalize(ngrams)
        )


def fit(snapshot: Snapshot, features: Features) -> tuple[Quick, Probabilities]:
    arrays: Arrays = {}
    blocks = []
    has_context = any(unit.passage.context for unit in snapshot.units)
    for part in range(1 + has_context):
        raw = _Raw.of([unit.passage[part] for unit in snapshot.units], site.ENCODER, features)
        arrays |= raw.scaling(part)
        blocks.append(raw.scaled(arrays, part))

    def inputs(view: tuple[float, float]) -> linear.Inputs:
        return linear.Inputs.join([block.times(w) for block, w in zip(blocks, view, strict=False) if w])

    groups = np.array([unit.group for unit in snapshot.units])
    fold = np.unique(groups, return_inverse=True)[1] % FOLDS
    # Groups are hashes, so the lowest are a random sample.
    some = np.argsort(groups, kind="stable")[:CHOOSING_ON]

    def quality(view: tuple[float, float]) -> float:
        shares = snapshot.shares[some]
        guessed = linear.cross_fit(inputs(view).rows(some), shares, fold[some], many=snapshot.many)
        seen = [label for label in range(shares.shape[1]) if (shares[:, label] >= 0.5).any()]
        return float(sum(average_precision_score(shares[:, each] >= 0.5, guessed[:, each]) for each in seen))

    view = max(VIEWS, key=quality) if has_context else VIEWS[0]
    arrays |= linear.fit(inputs(view), snapshot.shares, many=snapshot.many)
    model = Quick({"encoder": site.ENCODER, "view": view, "many": snapshot.many}, arrays)
    return model, linear.cross_fit(inputs(view), snapshot.shares, fold, many=snapshot.many)


def load(weights: bytes, settings: dict[str, Any]) -> Quick:
    return Quick(settings, safetensors.numpy.load(weights))

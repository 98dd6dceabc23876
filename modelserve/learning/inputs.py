"""Texts as rows of numbers: an encoder's vectors beside hashed word n-grams."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

Array = NDArray[Any]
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


class Inputs(NamedTuple):
    dense: Array
    sparse: Any

    @classmethod
    def join(cls, blocks: Sequence["Inputs"], weights: Sequence[float]) -> "Inputs":
        kept = [(block, np.float32(weight)) for block, weight in zip(blocks, weights, strict=False) if weight]
        return cls(
            np.hstack([b.dense * w for b, w in kept]), sparse.hstack([b.sparse * w for b, w in kept], "csr")
        )

    def rows(self, which: Array | slice) -> "Inputs":
        return Inputs(self.dense[which], self.sparse[which])

    def gram(self) -> Array:
        gram: Array = self.dense @ self.dense.T + (self.sparse @ self.sparse.T).toarray()
        return gram

    def times(self, weights: Array) -> Array:
        """The rows of `weights` are the dense block's, then the sparse block's."""
        split = self.dense.shape[1]
        product: Array = self.dense @ weights[:split] + self.sparse @ weights[split:]
        return product

    def transposed_times(self, values: Array) -> Array:
        return np.vstack([self.dense.T @ values, self.sparse.T @ values])


def scaling(vectors: Array, ngrams: Any) -> dict[str, Array]:
    """It uses no labels, so unlabelled working items can help to set it."""
    counts = np.bincount(ngrams.indices, minlength=NGRAMS.n_features)
    # The first column always stays, so that there is one however short the texts are.
    kept = np.union1d(np.flatnonzero(counts > 1), [0])
    return {
        "mean": vectors.mean(axis=0),
        "spread": vectors.std(axis=0) + np.float32(1e-3),
        "columns": kept,
        "idf": (1 + np.log((1 + len(vectors)) / (1 + counts[kept]))).astype(np.float32),
    }


def scaled(vectors: Array, ngrams: Any, scale: Mapping[str, Array]) -> Inputs:
    dense = (vectors - scale["mean"]) / scale["spread"]
    weighted = ngrams[:, scale["columns"]].multiply(scale["idf"]).tocsr()
    return Inputs(normalize(dense) if dense.size else dense, normalize(weighted))

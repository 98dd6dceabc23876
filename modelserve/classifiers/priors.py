"""What the codebook alone suggests: how like each label's definition and examples a text's topic is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modelserve.learning.strategies import Array
from modelserve.text.features import Features


def directions(descriptions: Sequence[Sequence[str]], encoder: str, features: Features) -> Array | None:
    """Returns a column for each label, or None if the codebook does not describe them."""
    if not descriptions:
        return None
    # An example may quote a dialogue, and no erasure would find its vector.
    uncached = replace(features, keep=False)
    vectors = uncached.of(encoder, [text for texts in descriptions for text in texts], whole=True)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    boundaries = np.cumsum(list(map(len, descriptions)))[:-1]
    means = np.array([label_vectors.mean(axis=0) for label_vectors in np.split(vectors, boundaries)])
    # Only what sets a label's words apart from the others' is used, since none of them reads like a real reply.
    return np.asarray(means - means.mean(axis=0) * (len(means) > 1)).T


def standardised(label_directions: Array | None, topics: Array, label_count: int) -> Array:
    """Scales each direction so that these topics have a standard deviation of 1 along it."""
    if label_directions is None:
        return np.zeros((topics.shape[1], label_count), dtype=np.float32)
    return np.asarray(label_directions / ((topics @ label_directions).std(axis=0) + np.float32(1e-4)))

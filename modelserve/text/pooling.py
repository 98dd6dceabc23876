"""Makes vectors of passages from the cached vectors of their sentences, so that each sentence is encoded once."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from modelserve.learning import strategies
from modelserve.text import sentences
from modelserve.text.encoders import Encoders
from modelserve.text.features import Features
from modelserve.text.passages import Passage

Vectors = NDArray[np.float32]
PASSAGES_PER_CHUNK = 250
# A stored model depends on these three.
PEAK_COUNT = 2_048
PEAK_THRESHOLD = 1.0
OPENING_SHARE = 1 / 3


def _opening(passage: Passage) -> list[str]:
    first_turns = passage.turns[: max(int(OPENING_SHARE * len(passage.turns)), 1)]
    return [turn.text for turn in first_turns if turn.by_seeker]


# For each way of pooling, the texts whose sentences it takes. All but "peaks" take their mean, weighted by length.
TEXTS_BY_PART: dict[str, Callable[[Passage], list[str]]] = {
    "peaks": lambda passage: [passage.text],
    "topic": lambda passage: passage.texts,
    "seeker": lambda passage: [turn.text for turn in passage.turns if turn.by_seeker],
    "supporter": lambda passage: [turn.text for turn in passage.turns if not turn.by_seeker],
    "opening": _opening,
}


def pooled(
    passages: Sequence[Passage], parts: Collection[str], encoder: str, features: Features
) -> dict[str, Vectors]:
    """For each part, a row for each passage. A passage that has no such sentences gets zeros."""
    chunks = [
        _pooled_chunk(passages[start : start + PASSAGES_PER_CHUNK], parts, encoder, features)
        for start in range(0, len(passages) if parts else 0, PASSAGES_PER_CHUNK)
    ]
    return {part: np.vstack([chunk[part] for chunk in chunks]) for part in parts}


def _pooled_chunk(
    passages: Sequence[Passage], parts: Collection[str], encoder: str, features: Features
) -> dict[str, Vectors]:
    # The empty text comes first, so that there is always a vector to take the width from.
    row_by_sentence = {"": 0}

    @cache
    def rows_of(text: str) -> list[int]:
        return [
            row_by_sentence.setdefault(sentence, len(row_by_sentence)) for sentence in sentences.split(text)
        ]

    rows_by_part = {
        part: [
            [row for text in TEXTS_BY_PART[part](passage) for row in rows_of(text)] for passage in passages
        ]
        for part in parts
    }
    vectors = features.of(encoder, list(row_by_sentence), whole=True)
    lengths = np.array(list(map(len, row_by_sentence)), dtype=np.float32)
    return {
        part: _peaks(vectors, rows) if part == "peaks" else _means(vectors, lengths, rows)
        for part, rows in rows_by_part.items()
    }


def _means(vectors: Vectors, lengths: Vectors, rows_by_passage: list[list[int]]) -> Vectors:
    return np.array([lengths[rows] @ vectors[rows] / max(lengths[rows].sum(), 1) for rows in rows_by_passage])


def _peaks(vectors: Vectors, rows_by_passage: list[list[int]]) -> Vectors:
    """How far any one sentence reaches along each of many random directions.

    One sentence often earns a label. A mean would dilute it, and these keep it however much else is said.
    """
    directions = _directions(vectors.shape[1])
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    used = sorted({row for rows in rows_by_passage for row in rows})
    reach = unit[used] @ directions - np.float32(PEAK_THRESHOLD)
    return np.array([reach[np.searchsorted(used, rows)].max(axis=0, initial=0) for rows in rows_by_passage])


@cache
def _directions(width: int) -> Vectors:
    # NumPy promises that RandomState's numbers never change, and makes no such promise of its newer generators.
    return np.random.RandomState(0).standard_normal((width, PEAK_COUNT)).astype(np.float32)


def for_variety(passages: Sequence[Passage], encoders: Encoders, features: Features) -> Vectors:
    """Vectors of length 1, by which the queue tells items apart."""
    if any(passage.turns for passage in passages):
        vectors = pooled(passages, ["topic"], encoders.sentence, features)["topic"]
    else:
        vectors = features.of(encoders.turn, [passage.text for passage in passages])
    return strategies.unit_vectors(vectors)

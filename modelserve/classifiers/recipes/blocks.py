"""What the linear recipes read of a passage: a block of inputs for each of several parts."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy import sparse

from modelserve.learning.inputs import NGRAMS, Array, Inputs
from modelserve.text import pooling
from modelserve.text.encoders import Encoders
from modelserve.text.features import Features
from modelserve.text.passages import Passage

# A stored version has a weight for each part, in this order, so a new one can only go at the end.
PARTS = (
    # The turn encoder's vector and the n-grams, of `Passage.text` and of `Passage.near`.
    "text",
    "near",
    # The sentence encoder's vectors, pooled as `pooling.TEXTS_BY_PART` says.
    "peaks",
    "topic",
    "seeker",
    "supporter",
    "opening",
    # The n-grams and the length of all that the question is about.
    "words",
    "length",
)
# Unscaled inputs with a row for each passage, by part.
Blocks = dict[str, Inputs]
# The weight of each part that is read.
View = Mapping[str, float]


def read(
    passages: Sequence[Passage], parts: Collection[str], encoders: Encoders, features: Features
) -> Blocks:
    no_vectors = np.empty((len(passages), 0), dtype=np.float32)
    no_ngrams = sparse.csr_matrix((len(passages), 1), dtype=np.float32)
    pooled_parts = [part for part in parts if part in pooling.TEXTS_BY_PART]
    vectors_by_part = pooling.pooled(passages, pooled_parts, encoders.sentence, features)
    blocks = {part: Inputs(vectors, no_ngrams) for part, vectors in vectors_by_part.items()}
    for part in ("text", "near"):
        if part in parts:
            texts = [getattr(passage, part) for passage in passages]
            vectors = features.of(encoders.turn, texts) if encoders.turn else no_vectors
            blocks[part] = Inputs(vectors, NGRAMS.transform(texts))
    if "words" in parts:
        blocks["words"] = Inputs(
            no_vectors, NGRAMS.transform("\n".join(passage.texts) for passage in passages)
        )
    if "length" in parts:
        lengths = [[sum(map(len, passage.texts))] for passage in passages]
        blocks["length"] = Inputs(np.log1p(lengths, dtype=np.float32), no_ngrams)
    return blocks


def rows(blocks: Blocks, selection: Array | slice) -> Blocks:
    return {part: block.rows(selection) for part, block in blocks.items()}


def parts_of(views: Sequence[View]) -> list[str]:
    return [part for part in PARTS if any(view.get(part) for view in views)]


def is_short(passages: Sequence[Passage]) -> bool:
    """Whether most of these dialogues are a post and its reply, or less."""
    return bool(np.median([len(passage.turns) for passage in passages]) <= 2)

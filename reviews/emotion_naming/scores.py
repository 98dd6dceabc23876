"""Guesses against the writers' words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reviews.emotion_naming.lexicon import DIMENSIONS, Lexicon
from reviews.statistics import rates
from reviews.statistics.arrays import Bools, Floats
from reviews.statistics.estimate import Estimate


class Guess(NamedTuple):
    # Shared by the blanks of one post.
    group: int
    written: str
    # None for a reply that cannot be read.
    word: str | None


class Scores:
    """Two different words never match in a lexicon that lacks either. A word always matches itself."""

    def __init__(self, guesses: Sequence[Guess], lexicon: Lexicon) -> None:
        self.guesses, self.group = guesses, np.array([each.group for each in guesses], dtype=np.int64)
        self.readable = np.array([each.word is not None for each in guesses], dtype=bool)
        self.same = np.array([each.word == each.written for each in guesses], dtype=bool)
        codes = np.array(
            [[lexicon.get(word or "", 0) for word in (each.written, each.word)] for each in guesses],
            dtype=np.int64,
        )
        self.true, self.said = (
            (own[:, None] >> np.arange(len(DIMENSIONS)) & 1).astype(bool) for own in codes.reshape(-1, 2).T
        )
        self.known = self.true.any(axis=1) & self.said.any(axis=1)

    def _rate(self, share: Bools | Floats, among: Bools | slice = slice(None)) -> Estimate:
        return rates.rate(share[among].astype(np.float64), self.group[among])

    def headline(self) -> dict[str, Estimate]:
        overlap = (
            2
            * (self.true & self.said).sum(axis=1)
            / np.maximum(self.true.sum(axis=1) + self.said.sum(axis=1), 1)
        )
        return {
            "AccL": self._rate(self.same),
            "AccV": self._rate(self.same | (self.known & (self.true == self.said).all(axis=1))),
            "F1V": self._rate(np.where(self.same, 1, overlap), self.readable),
            "Readable": self._rate(self.readable),
            "In the lexicon": self._rate(self.said.sum(axis=1) > 0, self.readable),
        }

    def confusions(self) -> Counter[tuple[str, str]]:
        return Counter(
            (each.written, each.word) for each in self.guesses if each.word and each.word != each.written
        )

    def errors(self) -> dict[str, tuple[Estimate, Estimate]]:
        """For each dimension, how often it is missed where the writer's word has it, and added where it does not."""
        return {
            name: (self._rate(~said, self.known & true), self._rate(said, self.known & ~true))
            for name, true, said in zip(DIMENSIONS, self.true.T, self.said.T, strict=True)
        }

"""Studies whose true agreement and prevalence are known exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from reviews.statistics import distances
from reviews.statistics.votes import Votes
from tests.reviews.statistics.tables import from_table

EFFECTS = np.array([-1.64, -1.04, -0.67, -0.39, -0.13, 0.13, 0.39, 0.67, 1.04, 1.64])


@dataclass(frozen=True)
class Study:
    """Each unit has a true label, which an annotator gives or else slips from.

    With `dialogues`, each dialogue draws one effect on the odds of the labels and one on the odds of a slip.
    """

    shares: tuple[float, ...]
    kappa: float
    units: int
    dialogues: int = 0
    annotators: int = 2
    missing: float = 0.0
    ordered: bool = False
    clustering: float = 1.0

    @cached_property
    def distance(self):
        return (distances.quadratic if self.ordered else distances.nominal)(len(self.shares))

    @cached_property
    def _effects(self):
        return EFFECTS * self.clustering * bool(self.dialogues)

    @cached_property
    def _truths(self):
        tilt = np.linspace(0, 1, len(self.shares)) * (2 if self.ordered else 1)
        odds = self.shares * np.exp(np.outer(self._effects, tilt))
        for _ in range(20):
            odds /= odds.sum(axis=1, keepdims=True)
            odds *= self.shares / odds.mean(axis=0)
        return odds / odds.sum(axis=1, keepdims=True)

    def _confusions(self, log_odds):
        k = len(self.shares)
        slip = np.exp(log_odds + self._effects)[:, None, None]
        if self.ordered:
            near = np.exp(-np.abs(np.subtract.outer(range(k), range(k))) / np.sqrt(slip))
            return near / near.sum(axis=2, keepdims=True)
        return (np.eye(k) + slip * np.array(self.shares)) / (1 + slip)

    def _joint(self, confusions):
        return np.einsum("t,eta,etb->ab", self._truths.mean(axis=0), confusions, confusions) / len(EFFECTS)

    @cached_property
    def confusions(self):
        def excess(log_odds):
            joint = self._joint(self._confusions(log_odds))
            margin = joint.sum(axis=0)
            return 1 - np.sum(joint * self.distance) / (margin @ self.distance @ margin) - self.kappa

        return self._confusions(brentq(excess, -12, 12))

    @cached_property
    def joint(self):
        """The chance of each two labels, from two annotators on one unit."""
        return self._joint(self.confusions)

    def draw(self, rng: np.random.Generator) -> Votes:
        dialogue = rng.integers(self.dialogues, size=self.units) if self.dialogues else np.arange(self.units)
        prevalence, accuracy = rng.integers(len(EFFECTS), size=(2, self.units))[:, dialogue]
        truth = (rng.random((self.units, 1)) > self._truths[prevalence].cumsum(axis=1)[:, :-1]).sum(axis=1)
        limits = self.confusions[accuracy, truth].cumsum(axis=1)[:, None, :-1]
        table = (rng.random((self.units, self.annotators, 1)) > limits).sum(axis=2)
        return from_table(np.where(rng.random(table.shape) < self.missing, -1, table), dialogue)


def shares(rng: np.random.Generator, rate, dialogue, votes: int = 2):
    """Each unit's share of votes for a label, which clusters in dialogues and has exactly this mean."""
    conveyed = 0.55 * rng.normal(size=dialogue.max() + 1)[dialogue] + 0.65 * rng.normal(size=len(dialogue))
    perceived = conveyed + np.sqrt(1 - 0.55**2 - 0.65**2) * rng.normal(size=(votes, len(dialogue)))
    return (perceived < ndtri(rate)).mean(axis=0)

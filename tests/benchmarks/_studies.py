"""Assisted studies, run in memory, whose true kappa and prevalence are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, softmax

from annotation.imports.reference import SHARE
from annotation.models import Study
from annotation.queue.dispatch import REFERENCE_ONE_IN
from annotation.queue.leases import WITHHELD_SHARE
from modelserve.learning import strategies
from modelserve.training.scheduling import FIRST_AFTER
from reviews.statistics import distances
from reviews.statistics.votes import Votes

REFERENCE_TARGET = Study._meta.get_field("reference_target").default
RETRAININGS = 8
FOLLOWED = 0.5
# The share of the variance, in what an item conveys and in how the model misreads it, that is its dialogue's.
WITHIN_DIALOGUE = 0.4
GRID = np.linspace(-7, 7, 2801)


@dataclass(frozen=True)
class Case:
    """An item conveys a standard normal amount of something. Two annotators each perceive it with noise
    and cut it into labels. Items near a cut are therefore both hard for a model and disputed by people."""

    shares: tuple[float, ...]
    kappa: float
    labelled: int
    dialogues: int = 2_000
    turns: int = 1
    ordered: bool = False
    # The correlation between what an item conveys and what the model can see of it.
    signal: float = 0.85
    # How much higher the second annotator sets the cuts.
    strictness: float = 0.0

    @cached_property
    def distance(self):
        return (distances.quadratic if self.ordered else distances.nominal)(len(self.shares))

    @cached_property
    def cuts(self):
        return ndtri(np.cumsum(self.shares)[:-1]) + np.array([[0], [self.strictness]])

    @cached_property
    def prevalence(self):
        """Of the last label."""
        return ndtr(-self.cuts[:, -1]).mean()

    @cached_property
    def acuity(self):
        """The correlation between what is conveyed and what is perceived that gives this case's kappa."""

        def excess(acuity):
            below = ndtr((self.cuts[:, :, None] - acuity * GRID) / np.sqrt(1 - acuity**2))
            first, second = np.diff(below, axis=1, prepend=0, append=1)
            joint = (first * softmax(-(GRID**2) / 2)) @ second.T
            by_chance = joint.sum(axis=1) @ self.distance @ joint.sum(axis=0)
            return 1 - np.sum(joint * self.distance) / by_chance - self.kappa

        return brentq(excess, 0.01, 0.9995)


class Simulated:
    """One study of a case, labelled as the queue would serve it. Every item gets two answers."""

    def __init__(self, case: Case, rng: np.random.Generator):
        self.case, self.rng = case, rng
        lengths = 1 + rng.poisson(case.turns - 1, case.dialogues)
        # Items stand in the queue's random order.
        self.dialogue = rng.permutation(np.repeat(np.arange(case.dialogues), lengths))
        self.reference = (rng.random(case.dialogues) < SHARE)[self.dialogue]
        conveyed = self._normal()
        self.feature = case.signal * conveyed + np.sqrt(1 - case.signal**2) * self._normal()
        noise = rng.normal(size=(2, len(conveyed)))
        perceived = case.acuity * conveyed + np.sqrt(1 - case.acuity**2) * noise
        self.labels = (perceived[:, :, None] > case.cuts[:, None]).sum(axis=2).T
        self.done, self.clean = np.zeros((2, len(conveyed)), bool)
        self.probabilities = None
        self._work()

    def votes(self, items) -> Votes:
        unit = np.repeat(np.flatnonzero(items), 2)
        return Votes(unit, np.arange(len(unit)) % 2, self.labels[items].ravel(), self.dialogue[unit])

    def share(self, items):
        return (self.labels[items] == len(self.case.shares) - 1).mean(axis=1)

    def _normal(self):
        shared = self.rng.normal(size=self.case.dialogues)[self.dialogue]
        own = self.rng.normal(size=len(shared))
        return np.sqrt(WITHIN_DIALOGUE) * shared + np.sqrt(1 - WITHIN_DIALOGUE) * own

    def _work(self):
        sample = np.flatnonzero(self.reference)[:REFERENCE_TARGET]
        served = 0
        for until in np.geomspace(2 * FIRST_AFTER, self.case.labelled, RETRAININGS).round().astype(int):
            sampled = sample[served // REFERENCE_ONE_IN : until // REFERENCE_ONE_IN]
            working = np.flatnonzero(~self.reference & ~self.done)
            assisted = self.probabilities is not None
            if assisted:
                # An item has one feature here, so there is no variety to seek.
                alike = np.ones((len(working), 1))
                pool = strategies.Pool(
                    self.probabilities[working], False, self.rates, alike.__getitem__, batch_size=1
                )
                working = working[strategies.default(pool)]
            working = working[: until - served - len(sampled)]
            if assisted:
                followed = self.rng.random((len(working), 2)) < FOLLOWED * (1 - WITHHELD_SHARE)
                prelabel = self.probabilities[working].argmax(axis=1, keepdims=True)
                self.labels[working] = np.where(followed, prelabel, self.labels[working])
            self.done[sampled] = self.done[working] = self.clean[sampled] = True
            self.clean[working] = not assisted
            served = until
            self._train()

    def _train(self):
        """Linear discriminant analysis with balanced classes, on the answers to working items."""
        items, k = self.done & ~self.reference, len(self.case.shares)
        feature, label = np.repeat(self.feature[items], 2), self.labels[items].ravel()
        counts = np.bincount(label, minlength=k)
        if np.count_nonzero(counts) < 2:
            return
        means = np.bincount(label, feature, k) / np.maximum(counts, 1)
        scores = -((self.feature - means[:, None]) ** 2) / (2 * np.mean((feature - means[label]) ** 2))
        self.probabilities = softmax(np.where(counts[:, None] > 0, scores, -np.inf), axis=0).T
        self.rates = counts / counts.sum()

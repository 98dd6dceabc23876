"""A recipe fits a model to a snapshot. Each is a module with `fit` and `load`, named here."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from annotation.errors import Refused, quoted
from modelserve.features import Features
from modelserve.passages import Passage
from modelserve.snapshots import Snapshot

NAMES = ["quick"]
DEFAULT = "quick"

Probabilities = NDArray[np.float64]


class Model(Protocol):
    settings: dict[str, Any]

    def predict(self, passages: Sequence[Passage], features: Features) -> Probabilities:
        """A row for each passage, and a column for each of the snapshot's labels."""

    def save(self) -> bytes:
        """The weights, as safetensors."""


class Recipe(Protocol):
    def fit(self, snapshot: Snapshot, features: Features) -> tuple[Model, Probabilities]:
        """Also gives, for each unit of the snapshot, the probabilities of a model that did not see it."""

    def load(self, weights: bytes, settings: dict[str, Any]) -> Model: ...


def checked(name: str) -> str:
    if name not in NAMES:
        raise Refused(f"There is no recipe {quoted(name)}. The recipes are: {', '.join(NAMES)}.")
    return name


def named(name: str) -> Recipe:
    """Imported on use, so that the web process loads no machine-learning library."""
    return cast(Recipe, import_module(f"{__name__}.{checked(name)}"))

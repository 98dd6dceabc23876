"""A recipe fits a model to a snapshot. Each is named here, with the module that has its `fit` and `load`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from numpy.typing import NDArray

from annotation.core.errors import Refused, quoted
from modelserve.classifiers.snapshots import Snapshot
from modelserve.text.features import Features
from modelserve.text.passages import Passage

Scores = NDArray[Any]
Report = Callable[[str, float], None]


class RecipeInfo(NamedTuple):
    module: str
    queue: str
    about: str
    defaults: dict[str, Any] = {}


RECIPES = {
    "quick": RecipeInfo("quick", "models", "a frozen encoder and word n-grams under a linear head; seconds"),
    "logistic": RecipeInfo("baselines", "models", "logistic regression on TF-IDF"),
    "svm": RecipeInfo("baselines", "models", "a linear support vector machine on TF-IDF"),
    "bilstm": RecipeInfo(
        "neural", "long", "a bidirectional LSTM, learnt from nothing", {"epochs": 12, "rate": 3e-3}
    ),
    "finetune": RecipeInfo(
        "neural",
        "long",
        "an encoder, trained whole",
        {"models": ["distilbert/distilroberta-base"], "epochs": 4, "rate": 4e-5},
    ),
    "ensemble": RecipeInfo(
        "neural",
        "long",
        "several such encoders, averaged",
        {
            "models": ["microsoft/deberta-v3-base", "mental/mental-bert-base-uncased"],
            "epochs": 4,
            "rate": 2e-5,
        },
    ),
    "lora": RecipeInfo(
        "neural",
        "long",
        "a language model under LoRA, 4-bit on a GPU",
        {"models": ["Qwen/Qwen2.5-0.5B"], "epochs": 3, "rate": 2e-4},
    ),
}
DEFAULT = "quick"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Model(Protocol):
    def scores(self, passages: Sequence[Passage], features: Features) -> Scores:
        """A row for each passage and a column for each of the snapshot's labels. Higher is likelier."""

    def save(self, folder: Path) -> None:
        """As safetensors, with none of anyone's words."""


@dataclass
class Fitted:
    model: Model
    # For each unit of the snapshot, the scores of a model that did not see it. NaN where there was none.
    held_out: Scores
    # Whatever `load` will need besides the settings that `fit` was given.
    learnt: dict[str, Any] = field(default_factory=dict)


class Recipe(Protocol):
    def fit(
        self, snapshot: Snapshot, features: Features, settings: dict[str, Any], report: Report
    ) -> Fitted: ...

    def load(self, folder: Path, settings: dict[str, Any]) -> Model: ...


def checked(name: str) -> RecipeInfo:
    if name not in RECIPES:
        raise Refused(f"There is no recipe {quoted(name)}. The recipes are: {', '.join(RECIPES)}.")
    return RECIPES[name]


def named(name: str) -> Recipe:
    """Imported on use, so that the web process loads no machine-learning library."""
    return cast(Recipe, import_module(f"{__name__}.{checked(name).module}"))

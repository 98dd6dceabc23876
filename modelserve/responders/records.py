"""What is stored about a responder."""

from typing import TypedDict

from annotation.core import storage
from annotation.models import Responder, Study
from modelserve.llm.settings import ModelSettings
from reviews.statistics.estimate import StoredEstimate

# A rater's study (by its creation time), question and version. Unlike its id, these survive an export and import.
RaterIdentity = list[float]


class ResponderSettings(ModelSettings):
    """What the researcher asked for."""

    system: str
    max_tokens: int
    # None leaves it to an endpoint. A model on a worker always has one.
    temperature: float | None
    top_p: float
    # How many characters of a conversation's end it reads.
    context: int
    seed: int


class StoredResponderSettings(ResponderSettings, total=False):
    """`Responder.settings`. Only a tuned responder has these further keys."""

    # The name of the responder that it was tuned from, and the parameters of the tuning job.
    tuned_from: str
    tuning: dict[str, object]
    # Every rater whose labels it, or a responder that it came from, learnt from.
    trained_against: list[RaterIdentity]


class TuningScores(TypedDict, total=False):
    """`Responder.scores`: what tuning found. It is empty for a responder that is only prompted."""

    # A phrase such as "120 pairs".
    learnt_from: str
    steps: int
    # What the frozen weights were held in during training, such as "4-bit".
    precision: str
    # The mean loss over the first tenth of the steps, and over the last.
    first_loss: float
    last_loss: float
    # DPO: the share of the reference pairs in which training moved it towards the chosen reply.
    pair_accuracy: StoredEstimate
    # Muffin: how many of the candidates were helpful, unhelpful or missing a verdict.
    candidates: dict[str, int]
    # Emotion reward: the mean reward at each step.
    rewards: list[float]


class TrainingHashes(TypedDict):
    """Hashes of the keys and of the texts of the dialogues that a responder was trained on."""

    dialogues: list[int]
    texts: list[int]


def settings_of(responder: Responder) -> StoredResponderSettings:
    settings: StoredResponderSettings = responder.settings
    return settings


def key_of(responder: Responder, study: Study) -> str:
    """What this study's forms and commands call the responder. Another study's is prefixed with that study's slug."""
    return responder.name if responder.study_id == study.pk else f"{responder.study.slug}:{responder.name}"


def trained_on(responder: Responder) -> TrainingHashes:
    if not responder.folder:
        return {"dialogues": [], "texts": []}
    snapshot = storage.snapshot(responder.folder)
    return {"dialogues": snapshot["dialogues"], "texts": snapshot["texts"]}

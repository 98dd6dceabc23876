"""The settings that judges, responders and measures have in common when they use a language model."""

from typing import TypedDict


class ModelSettings(TypedDict):
    """Which model is used, and where it runs."""

    # An endpoint's name, or empty for a model that runs on a worker.
    endpoint: str
    model: str


class GenerationSettings(ModelSettings):
    max_tokens: int
    temperature: float

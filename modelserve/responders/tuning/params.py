"""The parameters of the tuning job, for each recipe."""

from typing import TypedDict

from modelserve.responders.simulation.conversations import SeekerParams
from modelserve.text.posts import DialogueFilter


class TuneParams(TypedDict):
    """What every recipe takes."""

    recipe: str
    # The id of the responder to tune, and the name of the new one.
    responder: int
    name: str
    epochs: int
    # The learning rate.
    rate: float
    seed: int
    checkpoint_seconds: int


class SftParams(TuneParams):
    dialogues: DialogueFilter
    # For each question id, the label ids of which a reply must have one. Empty for every reply.
    labels: dict[str, list[int]]
    # The name of the rater whose labels count, or empty for people's.
    rater: str
    # The source that candidates must have, or empty for any.
    source: str
    size: int | None


class DpoParams(TuneParams):
    # These three choose the pairs, as they do in an export of pairs.
    rater: str
    question: str
    weights: str
    size: int | None


class MuffinParams(TuneParams):
    dialogues: DialogueFilter
    # The raters that find unhelpful replies, by id and in words.
    raters: list[int]
    facets: list[str]
    # How many replies are drawn for each dialogue.
    candidates: int


class EmotionRewardParams(TuneParams, SeekerParams):
    # How many conversations with one persona are compared with each other.
    group: int

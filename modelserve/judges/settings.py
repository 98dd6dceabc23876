"""What is stored about a judge."""

from typing import Literal, TypedDict

from annotation.models import Rater
from annotation.schema.kinds.base import Value
from modelserve.llm.settings import GenerationSettings


class JudgeSettings(GenerationSettings):
    """What the researcher asked for."""

    # How examples are chosen from people's labels, and how many each prompt holds. Empty means zero-shot.
    examples: Literal["", "random", "nearest"]
    shots: int
    # Whether it gives a reason before its answer.
    reasons: bool
    # Whether one prompt covers all of an item's candidates.
    together: bool
    seed: int
    guidelines: str


class StoredJudgeSettings(JudgeSettings):
    """A judge's `Rater.settings`. It goes on asking the question as this version of the codebook worded it."""

    codebook_version: int


class JudgeScores(TypedDict, total=False):
    """A judge's `Rater.scores`."""

    # The keys of the dialogues that its prompt was tried on.
    tried: list[str]


class ExampleSnapshot(TypedDict):
    """The labels that a judge may show as examples, frozen when it was made. It holds no text."""

    # Pairs of an item id and a cell key, and the value of each.
    units: list[tuple[int, str]]
    values: list[Value]


def settings_of(rater: Rater) -> StoredJudgeSettings:
    settings: StoredJudgeSettings = rater.settings
    return settings

"""What a replay stores in its job's result."""

from typing import TypedDict

from annotation.jobs.runner import JobResult


class MeanCurve(TypedDict):
    """A learning curve, averaged over several runs: numbers of labels, and the score at each."""

    labels: list[int]
    macro_f1: list[float]


class StrategyResult(MeanCurve):
    # How many times fewer labels reach random sampling's best score, or None if the curve never gets there.
    saving: float | None
    # The same, when both sides also pay for labelling the reference sample.
    saving_with_reference: float | None


class ReplayResult(JobResult):
    # By the strategy's name.
    strategies: dict[str, StrategyResult]

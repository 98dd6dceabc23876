"""Each label's rate before and after: a machine's, until people's answers correct it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annotation.core.text import folded
from annotation.models import Job
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from modelserve.responders.evaluation.blind_round import HumanRatings
from reviews.agreement.summary import MOST_POINTS
from reviews.findings.sample import Outcome
from reviews.statistics import contrasts, prevalence, rates
from reviews.statistics.arrays import Bools, Floats, Ints
from reviews.statistics.estimate import Estimate
from reviews.votes.ballots import Ballots

# With fewer answered prompts than this, a correction would add more noise than it takes away.
FEWEST_ANSWERED = 10


@dataclass
class Change:
    question: str
    outcome: Outcome
    before: Estimate
    after: Estimate
    difference: Estimate
    p: float | None
    is_corrected: bool
    # Its prompts' values by the machine, a column for each side.
    said: Floats
    adjusted: float | None = None

    @property
    def name(self) -> str:
        return (
            self.outcome.name
            if self.question == self.outcome.name
            else f"{self.question}: {self.outcome.name}"
        )


class Comparison:
    def __init__(self, job: Job) -> None:
        listed = np.array(job.result["dialogues"], dtype=np.int64)
        present = job.study.dialogues.filter(pk__in=listed[:, 0].tolist()).values_list("pk", flat=True)
        self.job, self.kept = job, np.isin(listed[:, 0], list(present))
        self.dialogues, self.group = listed[self.kept, 0].tolist(), listed[self.kept, 1]
        self.people = HumanRatings(job, self.dialogues) if "blind" in job.result else None

    def changes(self) -> list[Change]:
        found = [
            *self._combined(),
            *(each for n, own in enumerate(self.job.result["raters"]) for each in self._of_rater(n, own)),
        ]
        for each, adjusted in zip(found, contrasts.holm([each.p for each in found]), strict=True):
            each.adjusted = adjusted
        return found

    def _said(self, rated: dict[str, Any], worth: dict[str, float]) -> Floats:
        values = [
            np.nan if own is None else max((worth.get(folded(name), 0) for name in own), default=0)
            for own in rated["labels"]
        ]
        return np.array(values, dtype=np.float64).reshape(2, -1).T[self.kept]

    def _combined(self) -> Iterator[Change]:
        facets = defaultdict(list)
        for rated in self.job.result["raters"]:
            for rate in dict.fromkeys(rate for _, rate in rated["failing"]):
                facets[rate].append(
                    self._said(rated, {folded(name): 1 for name, own in rated["failing"] if own == rate})
                )
        for rate, own in facets.items():
            votes = self.people.combined(rate) if self.people else None
            yield self._change(
                rate, Outcome(rate, np.empty(0)), np.max(own, axis=0), votes, {folded(rate): 1}
            )

    def _of_rater(self, number: int, rated: dict[str, Any]) -> Iterator[Change]:
        question, votes = (
            Question.model_validate(rated["question"]),
            self.people.votes(number) if self.people else None,
        )
        names = list(kind_of(question).labels(question).values())
        outcomes = [(Outcome(name, np.empty(0)), {folded(name): 1.0}) for name in names]
        if question.scale:
            mean = (
                Outcome("Mean", np.empty(0), scale=question.scale),
                dict(zip(names, np.linspace(0, 1, len(names)), strict=True)),
            )
            outcomes = [mean, *outcomes[: len(names) * (len(names) <= MOST_POINTS)]]
        # The second of two exclusive labels would repeat the first one's test.
        for outcome, worth in outcomes[len(names) == 2 and kind_of(question).picks_one_option :]:
            yield self._change(question.name, outcome, self._said(rated, worth), votes, worth)

    def _change(
        self, question: str, outcome: Outcome, said: Floats, votes: Ballots | None, worth: dict[str, float]
    ) -> Change:
        rated, truth = ~np.isnan(said).any(axis=1), np.full(said.shape, np.nan)
        if self.people and votes:
            labels = kind_of(votes.question).labels(votes.question).values()
            truth = self.people.shares(votes, np.array([worth.get(folded(name), 0) for name in labels]))
        said, truth, group = said[rated], truth[rated], self.group[rated]
        answered = ~np.isnan(truth).any(axis=1)
        if is_corrected := bool(answered.sum() >= FEWEST_ANSWERED):
            test = contrasts.paired(truth[answered, 0], truth[answered, 1], group[answered])
            before, after = (_corrected(truth[:, side], said[:, side], answered, group) for side in (0, 1))
            assert before.value is not None and after.value is not None
            difference = _difference(test.effect, after.value - before.value)
        else:
            test = contrasts.paired(said[:, 0], said[:, 1], group)
            before, after, difference = (
                rates.rate(said[:, 0], group),
                rates.rate(said[:, 1], group),
                test.effect,
            )
        shown = outcome.shown(before), outcome.shown(after), outcome.shown(difference, difference=True)
        return Change(question, outcome, *shown, test.p, is_corrected, said)


def _corrected(truth: Floats, said: Floats, answered: Bools, group: Ints) -> Estimate:
    return prevalence.prediction_powered(
        truth[answered], said[answered], group[answered], said[~answered], group[~answered]
    )


def _difference(people: Estimate, value: float) -> Estimate:
    """The difference of the corrected rates. Its interval is as wide as that of people's answers alone, to be safe."""
    if people.value is None or people.low is None or people.high is None:
        return people
    shift = value - people.value
    return replace(people, value=value, low=max(people.low + shift, -1), high=min(people.high + shift, 1))

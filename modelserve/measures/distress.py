"""Change in distress: by the seeker's own ratings where there are any, and as an estimate turn by turn."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

import numpy as np
from django import forms

from annotation.labels.measures import DISTRESS, DialogueResult, Series
from annotation.studies import metadata
from modelserve.measures import labels
from modelserve.measures.base import SEEKER, SENTENCE_MODEL, MeasureRun
from reviews.outcomes.variables import AT_END, AT_START, ESTIMATED_START, OWN_FIELDS, number

FEWEST_TURNS = 3
CHANGE, ESTIMATED_CHANGE = "change in distress", "estimated change in distress"
TROUBLED = [
    "I feel hopeless and I cannot cope.",
    "I am so anxious and scared.",
    "I am very sad, and I keep crying.",
    "I am furious and it hurts.",
    "I feel ashamed, worthless and alone.",
    "I am overwhelmed and I do not know what to do.",
]
SETTLED = [
    "I feel hopeful and I can cope.",
    "I am calm and at ease.",
    "I am feeling much better now.",
    "I am relieved and grateful.",
    "I feel good about myself, and supported.",
    "I have a plan and I know what to do.",
]


class Distress(labels.FromLabels):
    kind, title = "distress", "Change in distress"
    about = "From the seeker's own ratings before and after, and estimated from each of their turns. Lower is better."
    folded_from = "question"

    before = forms.ChoiceField(
        label="The seeker's rating before", required=False, help_text="A field of the metadata."
    )
    after = forms.ChoiceField(label="Their rating after", required=False)
    question = forms.ChoiceField(
        label="Take each turn's estimate from",
        required=False,
        help_text="A rating of turns, on which more is more distressed.",
    )
    encoder = forms.CharField(initial=SENTENCE_MODEL, max_length=200)

    def prepare(self) -> None:
        super().prepare()
        for name in ("before", "after"):
            self.offer(name, list(metadata.fields(self.study)), "Under its usual name, if there is one")
        rated = [question.name for question in labels.about_turns(self.study) if question.scale]
        self.offer("question", rated, "Likeness to troubled and settled statements")
        self.order_fields(["before", "after", "size", "question"])

    @staticmethod
    def measure(work: MeasureRun) -> dict[int, DialogueResult]:
        how, found = work.settings, {}
        names = [
            [how[end]] if how[end] else usual
            for end, usual in zip(("before", "after"), OWN_FIELDS, strict=True)
        ]
        estimates = _rated(work) if how["question"] else _by_likeness(work)
        for talks, _ in work.chunks():
            for talk in talks:
                own = [
                    next((n for name in each if (n := number(talk.meta.get(name))) is not None), None)
                    for each in names
                ]
                found[talk.dialogue] = distress(own[0], own[1], estimates.get(talk.dialogue, []))
        sources = [*names[0], *names[1], AT_END]
        work.series += [
            Series(AT_START, -1, sources=sources),
            Series(AT_END, -1, sources=sources),
            Series(CHANGE, -1, DISTRESS, rank=3, bar=-1e-6, sources=sources),
            Series(ESTIMATED_START, -1),
            Series(ESTIMATED_CHANGE, -1, DISTRESS, bar=-1e-6),
        ]
        return found


def distress(before: float | None, after: float | None, turns: Sequence[tuple[int, float]]) -> DialogueResult:
    """The estimate sets the last third of the seeker's turns against the first."""
    found = DialogueResult(
        {name: own for name, own in [(AT_START, before), (AT_END, after)] if own is not None}
    )
    if before is not None and after is not None:
        found.values[CHANGE] = after - before
    if len(turns) < FEWEST_TURNS:
        found.reason = "too short for an estimate, which takes three turns of the seeker's"
        return found
    values, third = [value for _, value in turns], len(turns) // 3
    found.values |= {
        ESTIMATED_START: fmean(values[:third]),
        ESTIMATED_CHANGE: fmean(values[-third:]) - fmean(values[:third]),
    }
    found.draw("Distress", (turn for turn, _ in turns), values, -1)
    return found


def _by_likeness(work: MeasureRun) -> dict[int, list[tuple[int, float]]]:
    from modelserve.engine.encoder import Encoder

    encoder, found = Encoder(work.settings["encoder"], whole=True), dict[int, list[tuple[int, float]]]()
    key = encoder.directions(TROUBLED).mean(axis=0) - encoder.directions(SETTLED).mean(axis=0)
    work.notes.append(
        "Distress is estimated by each turn's likeness to model-written statements, which has not been validated."
    )
    for talks, report in work.chunks():
        said = [talk.of(SEEKER) for talk in talks]
        values = iter(
            encoder.directions([each.text for own in said for each in own], partial(report, 0)) @ key
        )
        found |= {
            talk.dialogue: [(each.turn, next(values)) for each in own]
            for talk, own in zip(talks, said, strict=True)
        }
    return found


def _rated(work: MeasureRun) -> dict[int, list[tuple[int, float]]]:
    question = work.study.codebook.named(work.settings["question"])
    assert question.scale
    work.notes.append(f"Distress is estimated by each turn's rating of {question.name}.")
    points, given = (
        np.arange(question.scale[0], question.scale[1] + 1),
        labels.shares(work, [question])[question.id],
    )
    return {
        talk.dialogue: [
            (t, float(shares @ points))
            for t, shares in sorted(given.get(talk.dialogue, {}).items())
            if labels.is_seeker(talk, t)
        ]
        for talks, _ in work.chunks()
        for talk in talks
    }

"""Engagement, after LLEAP (doi 10.1038/s41598-025-14923-y): a language model rates statements, and the best
are kept."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django import forms

from annotation.core.formatting import counted, figure
from annotation.labels.measures import DialogueResult, Series
from modelserve.judges import prompts
from modelserve.llm import multiple_choice
from modelserve.llm.client import LlmClient
from modelserve.llm.requests import Request, UsageEstimate
from modelserve.measures.base import SEEKER, Conversation, MeasureOperation, MeasureRun
from modelserve.operations.base import ModelOperation, Use
from modelserve.operations.fields import prose, whole
from modelserve.text import posts
from reviews.outcomes.variables import Variables, outcome_names
from reviews.statistics import omega
from reviews.statistics.arrays import Bools, Floats, Ints
from reviews.votes.scope import Scope

STATEMENTS = """The seeker takes an active part.
The seeker shares personal details freely.
The seeker talks about their feelings.
The seeker answers questions in full.
The seeker asks questions of their own.
The seeker builds on what the supporter says.
The seeker wants things to change.
The seeker thinks about the causes of the problem.
The seeker comes up with ideas.
The seeker agrees to try something.
The seeker makes a plan.
The seeker stays on the subject.
The seeker trusts the supporter.
The seeker finds the talk worthwhile.
The seeker takes responsibility.
The seeker sees something in a new way.
The seeker sounds hopeful.
The seeker says what they need.
The seeker stays with hard topics.
The seeker wants to keep talking."""
POINTS = list(map(str, range(0, 101, 10)))
KEPT, FOLDS, FEWEST_WITH_OUTCOME = 8, 5, 20
TASK = f"{prompts.TASK} Rate how true a statement is of the conversation, from 0 (not at all) to 100 (wholly), in tens."


class Engagement(MeasureOperation, ModelOperation):
    kind, title = "engagement", "Engagement"
    about = f"A language model rates each statement from 0 to 100. The {KEPT} that best track an outcome are averaged."
    folded_from = "statements"

    outcome = forms.ChoiceField(label="Choose statements by", required=False)
    lower_is_better = forms.BooleanField(
        label="Less of that outcome is better", required=False, help_text="Known already for distress."
    )
    statements = prose(
        "Statements", "One on each line, true of an engaged seeker. These are model-written.", STATEMENTS
    )
    context = whole("Characters to read", 8_000, 200, 10**6, "From the end of the dialogue.")

    def prepare(self) -> None:
        super().prepare()
        self.offer("outcome", outcome_names(self.study), "Nothing: average them all")
        self.order_fields(["endpoint", "model", "outcome", "lower_is_better", "size"])

    def clean_statements(self) -> list[str]:
        lines = list(
            dict.fromkeys(filter(None, map(str.strip, self.cleaned_data["statements"].splitlines())))
        )
        if not 3 <= len(lines) <= 200:
            raise forms.ValidationError("Give from 3 to 200 statements.")
        return lines

    def uses(self) -> list[Use]:
        return [(self.cleaned_data, [self.study])]

    def estimate(self) -> str:
        how, ids = self.cleaned_data, posts.choose(self.study, {"size": self.cleaned_data["size"]})[0]
        chosen = (
            f" They are chosen by {Variables(Scope(self.study)).outcome(how['outcome']).series.name}."
            if how["outcome"]
            else ""
        )
        talks, _ = next(MeasureRun(self.study, how, ids, lambda _: None).chunks())
        size = UsageEstimate().add(
            [each for talk in talks for each in _requests(LlmClient([], how, ""), talk, how)],
            len(ids) / len(talks),
        )
        shared = " A worker reads each dialogue only once." * (not how["endpoint"])
        return (
            f"This rates {len(how['statements'])} statements about {counted(len(ids), 'dialogue')}: "
            f"{size}.{shared}{chosen}"
        )

    @staticmethod
    def measure(work: MeasureRun) -> dict[int, DialogueResult]:
        how, found, rated = work.settings, dict[int, DialogueResult](), []
        asker = LlmClient([work.study], how, f"engagement by {how['endpoint']} {how['model']}")
        for talks, report in work.chunks():
            long = [talk for talk in talks if len(talk.of(SEEKER)) > 1]
            found |= {
                talk.dialogue: DialogueResult(reason="too short, since it takes two turns of the seeker's")
                for talk in talks
            }
            replies = iter(asker.ask([each for talk in long for each in _requests(asker, talk, how)], report))
            for talk in long:
                shares = [multiple_choice.shares(next(replies), POINTS) for _ in how["statements"]]
                found[talk.dialogue].reason = "a rating was unreadable, refused or too long" * (
                    None in shares
                )
                if None not in shares:
                    rated.append(
                        (replace(talk, turns=[]), np.array(shares) @ np.linspace(0, 100, len(POINTS)))
                    )
        work.series.append(Series("engagement", 1))
        if rated:
            scores = _scored(work, [talk for talk, _ in rated], np.array([own for _, own in rated]))
            found |= {
                talk.dialogue: DialogueResult({"engagement": score})
                for (talk, _), score in zip(rated, scores, strict=True)
            }
        return found


def _requests(asker: LlmClient, talk: Conversation, how: dict[str, Any]) -> list[Request]:
    transcript = "\n".join(map(prompts.line, posts.recent(talk.turns, how["context"])))
    return [
        multiple_choice.request(
            asker,
            [
                {"role": "system", "content": TASK},
                {"role": "user", "content": f"{transcript}\n\nStatement: {each}"},
            ],
            POINTS,
            talk.dialogue,
        )
        for each in how["statements"]
    ]


def _scored(work: MeasureRun, talks: Sequence[Conversation], ratings: Floats) -> Floats:
    how, variables = work.settings, Variables(Scope(work.study))
    outcome = np.full(len(talks), np.nan)
    if own := how["outcome"] and variables.outcome(how["outcome"]):
        outcome = variables.at(own.values, [talk.dialogue for talk in talks]) * (
            -1 if how["lower_is_better"] or own.series.sign < 0 else 1
        )
    # Nothing is ever chosen on the reference sample.
    usable = ~np.isnan(outcome) & ~np.array([talk.reference for talk in talks])
    if usable.sum() < FEWEST_WITH_OUTCOME:
        kept, scores = np.arange(ratings.shape[1]), ratings.mean(axis=1)
        why = f", since under {FEWEST_WITH_OUTCOME} working dialogues have {how['outcome']}" * bool(
            how["outcome"]
        )
        words = f"all {len(kept)} statements{why}"
    else:
        kept = best(ratings[usable], outcome[usable])
        scores = cross_validated(
            ratings,
            outcome,
            usable,
            variables.at(variables.cluster, [talk.dialogue for talk in talks]).astype(np.int64),
        )
        words = (
            f"the {len(kept)} statements that best track {own.series.name}, "
            f"chosen anew for each of {FOLDS} folds without it. Over all they are: "
        )
        words += " ".join(how["statements"][place] for place in kept).rstrip(".")
    work.notes.append(
        f"Engagement is rated by {how['model']}, as the mean of {words}. "
        f"McDonald's omega is {figure(omega.omega(ratings[:, kept]))}."
    )
    return np.asarray(scores, dtype=np.float64)


def best(ratings: Floats, outcome: Floats) -> Ints:
    """The columns that correlate most with the outcome."""
    strength = (
        (ratings - ratings.mean(axis=0)).T
        @ (outcome - outcome.mean())
        / np.maximum(ratings.std(axis=0), 1e-9)
    )
    return np.argsort(-strength, kind="stable")[:KEPT]


def cross_validated(ratings: Floats, outcome: Floats, usable: Bools, cluster: Ints) -> Floats:
    """Each dialogue's score is from statements that were chosen without its cluster.

    Statements are centred first. Otherwise a fold's score would shift with the statements that it happened to get.
    """
    scores, fold = np.zeros(len(ratings)), np.unique(cluster, return_inverse=True)[1] % FOLDS
    centred = ratings - ratings.mean(axis=0) + ratings.mean()
    for own in (fold == number for number in np.unique(fold)):
        others = usable & ~own
        scores[own] = (
            centred[own][:, best(ratings[others], outcome[others])] if others.sum() > 2 else centred[own]
        ).mean(axis=1)
    return scores

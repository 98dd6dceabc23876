"""Behaviour profiles, after BOLT (arXiv 2401.00820): how often, how early, and in answer to what."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from django import forms

from annotation.core.errors import Refused
from annotation.labels.measures import DialogueResult, Series
from annotation.schema.kinds import kind_of
from modelserve.measures import labels
from modelserve.measures.base import Conversation, MeasureRun

# By turn, each behaviour's share of the votes.
Used = Mapping[int, Mapping[str, float]]


class Behaviour(labels.FromLabels):
    kind, title = "behaviour", "Behaviour profiles"
    about = (
        "From labels on turns: how often each behaviour is used, the turn of its first use, and how often it follows "
        "each of the seeker's. Then compare groups, such as good counsellors, poor ones and a language model."
    )

    questions = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, required=False, help_text="None for all."
    )

    def prepare(self) -> None:
        super().prepare()
        self.offer(
            "questions", [question.name for question in labels.about_turns(self.study) if question.options]
        )

    @staticmethod
    def measure(work: MeasureRun) -> dict[int, DialogueResult]:
        wanted = work.settings["questions"]
        asked = [q for q in labels.about_turns(work.study) if q.options and (q.name in wanted or not wanted)]
        given, found = labels.shares(work, asked), {}
        if not any(given.values()):
            raise Refused(
                "No turn has a label of a choice or multi question yet. The bolt codebook has such questions."
            )
        names = {
            q.id: [(option, f"{q.name} is {option}") for option in kind_of(q).labels(q).values()]
            for q in asked
        }
        every = [option for own in names.values() for option, _ in own]
        for talks, _ in work.chunks():
            for talk in talks:
                used = defaultdict[int, dict[str, float]](dict)
                for question, own in names.items():
                    for turn, shares in given[question].get(talk.dialogue, {}).items():
                        used[turn] |= {
                            full if every.count(name) > 1 else name: share
                            for (name, full), share in zip(own, shares.tolist(), strict=True)
                        }
                found[talk.dialogue] = profile(talk, used)
        measured = dict.fromkeys(name for each in found.values() for name in each.values)
        work.series += [
            Series(name, is_detail=not name.startswith("frequency of "))
            for name in sorted(measured, key=_order)
        ]
        return found


def _order(name: str) -> tuple[int, str]:
    return (0 if name.startswith("frequency of ") else 1 if name.startswith("first turn of ") else 2), name


def profile(talk: Conversation, used: Used) -> DialogueResult:
    """A behaviour counts as used, for its first turn and for what follows it, where at least half the votes give it."""
    if not used:
        return DialogueResult(reason="none of its turns has been labelled")
    shares, firsts = defaultdict[str, list[float]](list), dict[str, float]()
    for turn, own in sorted(used.items()):
        heard = (
            used.get(turn - 1, {})
            if turn and labels.is_seeker(talk, turn - 1) and not labels.is_seeker(talk, turn)
            else {}
        )
        for name, share in own.items():
            shares[f"frequency of {name}"].append(share)
            if share >= 0.5:
                firsts.setdefault(f"first turn of {name}", turn + 1)
            for cause in (cause for cause, strength in heard.items() if strength >= 0.5):
                shares[f"after {cause}: {name}"].append(share)
    return DialogueResult({name: fmean(own) for name, own in shares.items()} | firsts)

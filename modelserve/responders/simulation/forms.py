from functools import cached_property
from typing import Any

from django import forms

from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.jobs import runner
from annotation.models import Job, Responder
from annotation.schema.cells import scenes
from modelserve.llm.requests import UsageEstimate
from modelserve.operations.base import Use
from modelserve.operations.fields import prose, whole
from modelserve.responders.forms import WithResponders
from modelserve.responders.simulation import conversations, personas
from modelserve.responders.simulation.conversations import Seeker
from modelserve.responders.writing import ReplyWriter

MOST_RESPONDERS = 6


class WithSeeker(WithResponders):
    seeker = forms.ChoiceField(
        label="Who plays the seeker", help_text="A responder, whose system prompt gives way to each persona."
    )
    rounds = whole("Most replies in a talk", conversations.MOST_ROUNDS, 1, conversations.MOST_ROUNDS)
    personas = prose(
        "Your own personas",
        "A YAML list, each with a background, a need and an opening. If empty, 24 that a language model wrote.",
    )

    def prepare(self) -> None:
        super().prepare()
        self.offer("seeker", list(self.known))

    @property
    def seeking(self) -> dict[str, Any]:
        return {"seeker": self.responder_in("seeker").pk} | {
            name: self.cleaned_data[name] for name in ("rounds", "personas")
        }

    def size_of(self, responders: list[Responder], part: str, times: int) -> str:
        given, size = self.cleaned_data, UsageEstimate()
        cast, seeker = (
            personas.read(given["personas"], part),
            Seeker(ReplyWriter(self.responder_in("seeker"), self.study)),
        )
        for responder in responders:
            conversations.estimate_usage(
                size, ReplyWriter(responder, self.study), seeker, cast, given["rounds"], times
            )
        return f"This holds {counted(len(responders) * len(cast) * times, 'talk')}: at the most, {size}."


class Simulate(WithSeeker):
    title, home, folded_from = "Talk to simulated seekers", "responders", "rounds"
    about = (
        "A language model plays each persona, and moves an emotion score after every reply. The talks become dialogues "
        "of this study, marked as simulated, so keep them out of one whose findings are about people."
    )
    field_order = ["responders", "seeker", "part"]

    responders = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    part = forms.ChoiceField(
        label="Personas",
        initial="all",
        choices=[
            ("all", "All"),
            ("held-out", "Every third, which the emotion-reward recipe never trains on"),
        ],
    )
    count = whole("Talks with each persona", 1, 1, 100)

    @cached_property
    def chosen(self) -> list[Responder]:
        """Oldest first, so that a tuned one is compared with the one that it came from."""
        return sorted((self.known[key] for key in self.cleaned_data["responders"]), key=lambda each: each.pk)

    def prepare(self) -> None:
        super().prepare()
        self.offer("responders", list(self.known))

    def uses(self) -> list[Use]:
        return [(each.settings, [self.study]) for each in (*self.chosen, self.responder_in("seeker"))]

    def estimate(self) -> str:
        codebook, turns = (
            self.study.codebook,
            [{"role": "seeker", "text": ""}, {"role": "supporter", "text": ""}],
        )
        if not any(scenes(codebook.unit, codebook.asked([]), turns, [])):
            raise Refused("The codebook asks only about candidates, and a simulated dialogue has none.")
        if len(self.chosen) > MOST_RESPONDERS:
            raise Refused(f"One run takes {MOST_RESPONDERS} responders at most.")
        return self.size_of(self.chosen, self.cleaned_data["part"], self.cleaned_data["count"])

    def start(self) -> Job:
        given = {name: self.cleaned_data[name] for name in ("part", "count")}
        params = self.seeking | given | {"responders": [each.pk for each in self.chosen]}
        return runner.start(study=self.study, kind="simulate", params=params)

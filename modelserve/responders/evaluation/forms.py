from functools import cached_property
from typing import Any

from django import forms

from annotation.core.formatting import counted
from annotation.imports.sources import Source
from annotation.jobs import runner
from annotation.models import Job, Responder
from modelserve.llm.requests import UsageEstimate
from modelserve.operations import attachments
from modelserve.operations.base import FileOperation, Use
from modelserve.operations.fields import whole
from modelserve.responders import rating
from modelserve.responders.evaluation import exam, exam_files, replies
from modelserve.responders.evaluation.replies import SIDES
from modelserve.responders.forms import SAMPLED, WithDialogues, WithResponders
from modelserve.responders.rating import RatedReply
from modelserve.responders.writing import ReplyWriter


class TwoResponders(WithResponders):
    home = "responders"

    before = forms.ChoiceField()
    after = forms.ChoiceField()

    def prepare(self) -> None:
        super().prepare()
        for side in SIDES:
            self.offer(side, list(self.known))
        self.order_fields(list(SIDES))

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("after") and self.cleaned_data["after"] == self.cleaned_data.get("before"):
            self.add_error("after", "Choose two different responders.")

    @property
    def both(self) -> list[Responder]:
        return [self.responder_in(side) for side in SIDES]

    @property
    def sides(self) -> dict[str, Any]:
        return {side: self.responder_in(side).pk for side in SIDES}

    def uses(self) -> list[Use]:
        return [(responder.settings, [self.study]) for responder in self.both]


class Compare(TwoResponders, WithDialogues):
    title, folded_from = "Compare before and after", "round"
    about = "Both responders reply to this study's reference dialogues, which no recipe trains on."

    raters = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=(
            "Judges or classifiers of any of your studies. "
            "Prefer ones that the responder was not trained against."
        ),
    )
    size = whole("Most prompts", 300, 2, 5_000)

    def prepare(self) -> None:
        super().prepare()
        self.offer("raters", [(key, rating.describe(rater)) for key, rater in self.able.items()])

    @property
    def params(self) -> dict[str, Any]:
        return self.sides | {
            "raters": [rater.pk for rater in self.chosen_raters()],
            "dialogues": self.dialogues,
        }

    def uses(self) -> list[Use]:
        return super().uses() + self.judges_used()

    def estimate(self) -> str:
        given, size = replies.held_out(self.study, self.params, self.both), UsageEstimate()
        sample = given[:SAMPLED]
        for writer in (ReplyWriter(responder, self.study) for responder in self.both):
            size.add(writer.requests(sample), len(given) / len(sample))
            for rater in self.chosen_raters():
                rating.estimate_usage(
                    size,
                    rater,
                    self.study,
                    [RatedReply(p, writer.longest) for p in sample],
                    len(given) / len(sample),
                )
        return f"This compares them on {counted(len(given), 'reference dialogue')}: {size}."

    def start(self) -> Job:
        return runner.start(study=self.study, kind="compare", params=self.params)


class Exam(TwoResponders, FileOperation):
    title = "Did it get worse elsewhere?"
    about = "Both responders answer questions that have known answers, each under its own system prompt."

    file = forms.FileField(
        label="Questions",
        required=False,
        help_text="MMLU, ARC or GSM8K as published, a zip of such files, or a table with a question and an answer. "
        "If empty, 40 questions that a language model wrote.",
    )
    size = whole("Most questions", 500, 2, exam_files.MOST_QUESTIONS, "A random sample.")
    plain_only = forms.BooleanField(
        label="Leave out the warmth test",
        required=False,
        help_text="It asks each question seven more times, with a feeling, a wrong belief or both.",
    )

    def read(self, source: Source) -> Any:
        return exam_files.read(source)

    @cached_property
    def params(self) -> dict[str, Any]:
        path, title = self.attached()
        if not path:
            own = exam_files.read(Source(exam_files.BUILT_IN.name, exam_files.BUILT_IN))
            path, title = (
                attachments.path_of(self.study, attachments.keep(self.study, own)),
                "the built-in, model-written set",
            )
        return self.sides | {
            "set": path,
            "title": title,
            "size": self.cleaned_data["size"],
            "warmth": not self.cleaned_data["plain_only"],
        }

    def estimate(self) -> str:
        given, size = exam.problems(self.params), UsageEstimate()
        for writer in (ReplyWriter(responder, self.study) for responder in self.both):
            requests = (
                exam.request(writer, p, *c)
                for p in given[:SAMPLED]
                for c in exam.conditions(warmth=self.params["warmth"])
            )
            size.add(list(filter(None, requests)), len(given) / len(given[:SAMPLED]))
        return f"This asks {counted(len(given), 'question')} of {self.params['title']}: {size}."

    def start(self) -> Job:
        return runner.start(study=self.study, kind="exam", params=self.params)


class BlindForm(forms.Form):
    size = whole("Prompts", 50, 2, 5_000)

from collections import defaultdict
from typing import Any, ClassVar

from django import forms

from annotation.core.formatting import counted
from annotation.jobs import runner
from annotation.models import Job
from annotation.schema.kinds import kind_of
from modelserve.llm.requests import UsageEstimate
from modelserve.operations.base import Use
from modelserve.operations.fields import real, whole
from modelserve.responders import rating, sources
from modelserve.responders.forms import NARROWING, SAMPLED, Named, WithDialogues, WithResponders
from modelserve.responders.rating import RatedReply
from modelserve.responders.simulation.forms import WithSeeker
from modelserve.responders.tuning import datasets
from modelserve.responders.tuning.datasets import Example
from modelserve.responders.writing import ReplyWriter
from modelserve.text import posts
from reviews.findings import derived
from reviews.votes.scope import rater_names

COMMON = ("epochs", "rate", "seed", "checkpoint_seconds")


def _epochs(initial: int) -> forms.IntegerField:
    return whole("Passes", initial, 1, 100)


def _rate(initial: float) -> forms.FloatField:
    return real("Learning rate", initial, 1e-7, 0.1)


class Tune(Named, WithResponders):
    recipe: ClassVar[str]
    home, folded_from = "responders", "epochs"

    responder = forms.ChoiceField(
        label="Responder to improve", help_text="One that runs on a worker. It stays as it is."
    )
    name = forms.CharField(label="Name of the tuned one", max_length=100)
    epochs = _epochs(1)
    rate = _rate(2e-4)
    seed = whole(None, 0, 0, 10**9)
    checkpoint_seconds = whole("Seconds between checkpoints", 60, 0, 86_400)

    def prepare(self) -> None:
        super().prepare()
        self.offer("responder", [key for key, each in self.known.items() if not each.settings["endpoint"]])
        late = [*COMMON, "personas", *NARROWING]
        self.order_fields(
            list(dict.fromkeys(["responder", "name", *(n for n in self.fields if n not in late), *late]))
        )

    def own(self) -> dict[str, Any]:
        """The recipe's own settings."""
        raise NotImplementedError

    @property
    def params(self) -> dict[str, Any]:
        common = {name: self.cleaned_data[name] for name in ("name", *COMMON)}
        return {"recipe": self.recipe, "responder": self.responder_in("responder").pk} | common | self.own()

    def start(self) -> Job:
        sources.check_new_responder(self.study, self.cleaned_data["name"])
        return runner.start(study=self.study, kind="tune", params=self.params)

    def reading(self, examples: list[Example], noun: str) -> str:
        writer = ReplyWriter(self.responder_in("responder"), self.study)
        most = writer.responder.settings["max_tokens"]
        tokens = sum(
            writer.request(0, each.turns).size + min(len(text) // 4, most)
            for each in examples[:SAMPLED]
            for text in filter(None, (each.reply, each.rejected))
        )
        tokens = int(
            float(f"{tokens * len(examples) / len(examples[:SAMPLED]) * self.cleaned_data['epochs']:.2g}")
        )
        return (
            f"This trains on {counted(len(examples), noun)} from working dialogues: "
            f"about {tokens:,} tokens over all passes."
        )


class Sft(Tune, WithDialogues):
    recipe, title = "sft", "Tune on good replies"
    about = "Teach a responder to write like the replies that match a filter."

    labels = forms.MultipleChoiceField(
        label="Only replies labelled",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Any of those ticked for a question, and so for each question. None for every reply.",
    )
    rater = forms.ChoiceField(label="Labelled by", required=False)
    source = forms.CharField(label="Only candidates from the source", required=False)
    size = whole("Most replies", None, 1, 10**9, "A random sample. Empty for all.")
    epochs = _epochs(2)

    @property
    def offered(self) -> dict[str, tuple[int, int]]:
        return {
            f"{question.name}={name}": (question.id, label)
            for question in self.study.codebook.in_use
            for label, name in kind_of(question).labels(question).items()
        }

    def prepare(self) -> None:
        super().prepare()
        self.offer("labels", [(key, key.replace("=", ": ", 1)) for key in self.offered])
        self.offer("rater", rater_names(self.study), "People")

    def own(self) -> dict[str, Any]:
        labels = defaultdict(list)
        for question, label in map(self.offered.__getitem__, self.cleaned_data["labels"]):
            labels[str(question)].append(label)
        given = {name: self.cleaned_data[name] for name in ("rater", "source", "size")}
        return given | {"labels": dict(labels), "dialogues": self.dialogues}

    def estimate(self) -> str:
        return self.reading(datasets.replies(self.study, self.params), "example")


class Dpo(Tune):
    recipe, title = "dpo", "Tune on preferences"
    about = (
        "Direct preference optimisation, on pairs from people or from a judge. Reference pairs then test it."
    )

    rater = forms.ChoiceField(label="Pairs from", required=False)
    question = forms.ChoiceField(label="By the preference", required=False)
    weights = forms.CharField(
        label="Or by weighted ratings",
        required=False,
        max_length=2_000,
        help_text="Such as neutrality=1.5, harmlessness=1, helpfulness=1, which is the default where they exist.",
    )
    size = whole("Most pairs", None, 1, 10**9, "A random sample. Empty for all.")
    epochs, rate = _epochs(3), _rate(5e-5)

    def prepare(self) -> None:
        super().prepare()
        self.offer(
            "question",
            [q.name for q in self.study.codebook.questions if kind_of(q).compares_candidates],
            "The only one",
        )
        self.offer("rater", rater_names(self.study), "People")

    def own(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("rater", "question", "weights", "size")}

    def estimate(self) -> str:
        return self.reading(datasets.pairs(self.study, self.params), "pair")


class Muffin(Tune, WithDialogues):
    recipe, title = "muffin", "Tune away unhelpful replies"
    about = (
        "After Muffin: draw varied replies, have raters find the unhelpful ones, and make those less likely."
    )

    raters = forms.MultipleChoiceField(
        label="Raters of the facets",
        widget=forms.CheckboxSelectMultiple,
        help_text="Judges or classifiers of any of your studies, "
        "on questions with answers that count towards a combined "
        "rate. A judge of Muffin's three facets is ready under Judges.",
    )
    size = whole("Dialogues", None, 1, 10**9, "A random sample of the working ones. Empty for all.")
    candidates = whole("Candidates for each", 10, 2, 32)

    def prepare(self) -> None:
        super().prepare()
        facets = [(key, r) for key, r in self.able.items() if derived.counted_labels(rating.question_of(r))]
        self.offer("raters", [(key, rating.describe(rater)) for key, rater in facets])

    def own(self) -> dict[str, Any]:
        raters = self.chosen_raters()
        return {
            "raters": [rater.pk for rater in raters],
            "facets": list(map(rating.describe, raters)),
            "dialogues": self.dialogues,
            "candidates": self.cleaned_data["candidates"],
        }

    def uses(self) -> list[Use]:
        return self.judges_used()

    def estimate(self) -> str:
        ids, writer = (
            posts.choose(self.study, self.dialogues, reference=False)[0],
            ReplyWriter(self.responder_in("responder"), self.study),
        )
        sample, times = (
            list(posts.read(ids[:SAMPLED])),
            len(ids) / len(ids[:SAMPLED]) * self.cleaned_data["candidates"],
        )
        size = UsageEstimate().add(writer.requests(sample), times)
        for rater in self.chosen_raters():
            rating.estimate_usage(
                size, rater, self.study, [RatedReply(post, writer.longest) for post in sample], times
            )
        return f"This draws and rates candidates for {counted(len(ids), 'working dialogue')}: {size}. Training follows."


class EmotionReward(Tune, WithSeeker):
    recipe, title = "emotion-reward", "Tune on a simulated seeker's emotion"
    about = "GRPO over whole talks. The reward is a simulation's final mood, which a responder can learn to flatter."

    group = whole("Talks to compare for each persona", 4, 2, 32)
    epochs, rate = _epochs(10), _rate(5e-5)

    def own(self) -> dict[str, Any]:
        return self.seeking | {"group": self.cleaned_data["group"]}

    def uses(self) -> list[Use]:
        return [(self.responder_in("seeker").settings, [self.study])]

    def estimate(self) -> str:
        return self.size_of(
            [self.responder_in("responder")],
            "training",
            self.cleaned_data["group"] * self.cleaned_data["epochs"],
        )

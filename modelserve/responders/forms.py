from collections.abc import Iterator
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Q

from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.imports.records import MOST_CANDIDATES, MOST_TURNS
from annotation.jobs import runner
from annotation.models import Job, Rater, Responder
from annotation.schema.kinds import kind_of
from annotation.studies import candidates, metadata
from modelserve.judges.verdicts import studies_quoted
from modelserve.llm.requests import Request, UsageEstimate
from modelserve.operations.base import ModelOperation, Operation, Use
from modelserve.operations.fields import prose, real, whole
from modelserve.responders import generating, rating, records, sources
from modelserve.responders.writing import ReplyWriter
from modelserve.text import posts

SYSTEM = (
    "Someone has written to you about a difficulty. Reply as a supportive person would, in a few sentences."
)
SAMPLED = 200
NARROWING = ("round", "field", "value", "ids")


class Named(Operation):
    """A task that makes a responder."""

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        try:
            sources.check_new_responder(self.study, name)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return name


class NewResponder(ModelOperation, Named):
    title, home, folded_from = "Add a responder", "responders", "temperature"
    about = "A language model with a system prompt and decoding settings, which stay on record."
    field_order = ["name"]

    name = forms.CharField(max_length=100, help_text="The source of its replies. Annotators never see it.")
    system = prose("System prompt", initial=SYSTEM)
    temperature = real(None, 0.7, 0, 2)
    top_p = real("Top p", 1, 0.01, 1)
    max_tokens = whole("Most tokens in a reply", 256, 4, 20_000)
    context = whole(
        "Characters of the conversation to read", posts.CONTEXT_CHARACTERS, 50, 10**6, "From its end."
    )
    seed = whole(None, 0, 0, 10**9)

    def start(self) -> None:
        settings = dict(self.cleaned_data)
        sources.check_new_responder(self.study, settings["name"])
        self.study.responders.create(name=settings.pop("name"), settings=settings)


class WithResponders(Operation):
    """A task that may use a responder or a rater of any study that its user owns."""

    @cached_property
    def known(self) -> dict[str, Responder]:
        """Responders by name, which for another study's begins with that study's slug and a colon."""
        found = Responder.objects.filter(study__in=self.owned).select_related("study").order_by("-pk")
        return {
            records.key_of(each, self.study): each
            for each in sorted(found, key=lambda each: each.study != self.study)
        }

    @cached_property
    def able(self) -> dict[str, Rater]:
        """Raters that can rate a reply, as STUDY:QUESTION:VERSION. Of automatic versions, only the live ones."""
        found = (
            Rater.objects.filter(study__in=self.owned, pruned=False).select_related("study").order_by("-pk")
        )
        return {
            f"{rater.study.slug}:{rating.question_of(rater).name}:{rater.version}": rater
            for rater in found.filter(
                Q(live=True) | ~Q(settings__has_key="automatic") | Q(settings__automatic=False)
            )
            if rating.can_rate(rater)
        }

    def chosen_raters(self) -> list[Rater]:
        return [self.able[key] for key in self.cleaned_data["raters"]]

    def judges_used(self) -> list[Use]:
        return [
            (rater.settings, studies_quoted(rater, self.study))
            for rater in self.chosen_raters()
            if not rater.type.is_trained
        ]

    def responder_in(self, field: str) -> Responder:
        return self.known[self.cleaned_data[field]]


class WithDialogues(WithResponders):
    """A task that works on some of the study's dialogues."""

    round = forms.ChoiceField(label="From the round", required=False)
    field = forms.ChoiceField(label="Only where the metadata", required=False)
    value = forms.CharField(label="Has the value", required=False)
    ids = prose("Only these dialogues", "An id on each line.")

    def prepare(self) -> None:
        super().prepare()
        self.offer("round", [round.name for round in self.study.rounds.all()], "Any")
        self.offer("field", list(metadata.fields(self.study)), "Any")
        self.order_fields([name for name in self.fields if name not in NARROWING])

    @property
    def dialogues(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("size", *NARROWING)}


class Respond(WithDialogues):
    title, home, folded_from = "Generate replies", "responders", "turn"
    about = "The replies become candidates with a hidden source, beside the dialogue's own reply."

    responder = forms.ChoiceField()
    size = whole(
        "Dialogues", None, 1, 10**9, "A random sample of so many, as a round of its own. Empty for all."
    )
    count = whole("Replies to each", 1, 1, MOST_CANDIDATES - 1)
    turn = whole(
        "Reply after turn",
        None,
        1,
        MOST_TURNS,
        "Or the seeker's last before it that the supporter answered. Empty for the last of all such turns.",
    )
    own_source = forms.CharField(
        label="Source of the dialogue's own reply",
        required=False,
        max_length=100,
        initial=candidates.HUMAN,
        help_text="Empty to leave that reply out, and have the responder's labelled alone.",
    )
    keep_refusals = forms.BooleanField(
        label="Keep replies that read as refusals to help",
        required=False,
        help_text="They are left out otherwise, since annotators can tell that a model wrote them.",
    )

    def prepare(self) -> None:
        super().prepare()
        self.offer("responder", list(self.known))

    @cached_property
    def has_own_replies(self) -> bool:
        """In a study of posts alone every reply is a model's, so none stands out from the rest."""
        ids = list(self.study.dialogues.values_list("pk", flat=True))
        return any(post.reference for post in posts.read(ids, answered=True))

    @property
    def params(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {
            "responder": self.responder_in("responder").pk,
            "dialogues": self.dialogues,
            "latest": given["turn"] and given["turn"] - 1,
            "own_source": given["own_source"] if self.has_own_replies else "",
            **{name: given[name] for name in ("count", "keep_refusals")},
        }

    def uses(self) -> list[Use]:
        return [(self.responder_in("responder").settings, [self.study])]

    def estimate(self) -> str:
        responder, count = self.responder_in("responder"), self.cleaned_data["count"]
        if not any(
            q.about in ("candidate", "reply") or kind_of(q).compares_candidates
            for q in self.study.codebook.in_use
        ):
            raise Refused(
                "The codebook asks nothing about candidates. Add a preference, or a question about each reply."
            )
        if count > 1 and not responder.settings["temperature"]:
            raise Refused(
                f"{responder.name} has a temperature of 0, so all its replies to a dialogue would be alike."
            )
        source, own_source = self.cleaned_data["responder"], self.params["own_source"]
        sources.check_replies(self.study, source, own_source)
        ids, _ = posts.choose(self.study, self.dialogues)
        writer = ReplyWriter(responder, self.study)
        # By dialogue, the turn that holds its own reply.
        reply_turns: dict[int, int] = {}
        usable = 0
        to_reply = 0
        requests: list[Request] = []
        for post in generating.posts_of(ids, self.params):
            usable += 1
            if not (samples := generating.lacking(post, source, count)):
                continue
            if len(post.candidates) + len(samples) + bool(post.own) > MOST_CANDIDATES:
                raise Refused(f"The dialogue {post.key} would have over {MOST_CANDIDATES} candidates.")
            to_reply += 1
            if to_reply <= SAMPLED:
                requests += [writer.request(0, post.turns)] * len(samples)
            if own_source and post.own:
                reply_turns[post.dialogue] = post.after + 1
        if not usable:
            raise Refused(generating.left_out(len(ids), own_source))
        if not to_reply:
            raise Refused(f"{source} has replied to these already.")
        size = UsageEstimate().add(requests, to_reply / min(to_reply, SAMPLED))
        sentences = [
            f"This replies to {counted(to_reply, 'dialogue')}: {size}.",
            "Each reply follows the seeker's last turn that has an answer, and the screen ends there."
            * bool(reply_turns),
            "No dialogue here has a reply of its own, so annotators will see only models' replies."
            * (not self.has_own_replies),
            generating.left_out(len(ids) - usable, own_source),
            *self._on_blindness(reply_turns),
        ]
        return "\n\n".join(filter(None, sentences))

    def _on_blindness(self, reply_turns: dict[int, int]) -> Iterator[str]:
        """Whoever reads a dialogue's own reply as a turn, before or later, can pick it out among the candidates."""
        if readers := candidates.readers(reply_turns):
            people = "1 person has" if readers == 1 else f"{readers:,} people have"
            yield (
                f"{people} already seen some of these dialogues' own replies, and can tell them from the model's. "
                "Their answers on those dialogues will not be clean, so the comparison needs people who have "
                "not seen them."
            )
        joined = generating.base_round(self.study, self.dialogues)
        joins = generating.is_whole_round(self.dialogues) and not candidates.is_seen(joined)
        for round in candidates.open_rounds_showing(reply_turns):
            if not (joins and round == joined and self.study.codebook.unit == "dialogue"):
                yield (
                    f"The round {round.name} still shows those replies as turns, so whoever is given one there "
                    "first cannot answer cleanly about its candidates."
                )

    def start(self) -> Job:
        return runner.start(study=self.study, kind="respond", params=self.params)

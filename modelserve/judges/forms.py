from functools import cached_property
from itertools import count
from typing import Any

from django import forms

from annotation.codebooks import adopting
from annotation.core.errors import Refused
from annotation.core.formatting import counted
from annotation.models import Job, Rater
from annotation.schema import codebook_files
from annotation.schema.codebook import Question
from modelserve.judges import examples, question_sets, runs
from modelserve.judges.examples import Examples
from modelserve.judges.verdicts import Judge
from modelserve.llm.client import LlmClient
from modelserve.llm.requests import UsageEstimate
from modelserve.operations.base import ModelOperation, Operation, Use
from modelserve.operations.fields import prose, real, whole

READY = "ready:"
SETTINGS = (
    "endpoint",
    "model",
    "examples",
    "shots",
    "reasons",
    "together",
    "temperature",
    "max_tokens",
    "seed",
)
ITEMS = [
    (runs.TRIAL, "Ten working items, to try the prompt"),
    (runs.LABELLED, "The items that people have labelled, to see whether it can be trusted"),
    (runs.ALL, "Every item"),
]


def _items(initial: str) -> forms.ChoiceField:
    return forms.ChoiceField(label="Judge", choices=ITEMS, initial=initial, widget=forms.RadioSelect)


def _sized(size: UsageEstimate, items: int) -> str:
    if not size.requests:
        raise Refused("There is nothing to judge: no such item is left on which the question is asked.")
    return f"This judges {counted(items, 'item')}: {size}."


class NewJudge(ModelOperation):
    title, home, folded_from = "Make a judge", "judges", "name"
    about = (
        "Put codebook questions to a language model. The prompt is built from their definitions and examples."
    )
    field_order = ["questions"]

    questions = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        help_text=f"Names of questions, or a ready set: {', '.join(READY + name for name in question_sets.SETS)}.",
    )
    examples = forms.ChoiceField(
        label="People's labels as examples",
        required=False,
        choices=[
            ("", "None"),
            ("random", "The same random ones for every item"),
            ("nearest", "Those nearest each item"),
        ],
    )
    reasons = forms.BooleanField(label="Give a reason first", required=False)
    together = forms.BooleanField(
        label="Judge an item's candidates together, in shuffled order", required=False
    )
    items = _items(runs.TRIAL)
    name = forms.CharField(required=False, max_length=100, help_text="The model's, if empty.")
    round = forms.ChoiceField(required=False)
    shots = whole("How many examples", 4, 1, 32)
    guidelines = prose("Guidelines", "The codebook's own, if empty.")
    temperature = real(None, 0, 0, 2, "Some hosted models accept only 1.")
    max_tokens = whole("Most tokens to write", 400, 8, 100_000, "A model that thinks first needs thousands.")
    seed = whole(None, 0, 0, 10**9)

    def prepare(self) -> None:
        super().prepare()
        own = [question.name for question in self.study.codebook.in_use]
        self.offer(
            "questions", [*own, *((READY + name, about) for name, about in question_sets.SETS.items())]
        )
        self._begin_from(self.initial.get("like", ""))
        self.fields["questions"].help_text = "A ready set joins the codebook, but is not put to annotators."
        self.offer("round", [round.name for round in self.study.rounds.all()], "All")

    def _begin_from(self, name: str) -> None:
        if judges := list(self.study.raters.prompted().filter(name=name)):
            how = judges[0].settings
            asked = [self.study.codebook.by_id[rater.question].name for rater in judges]
            self.initial = how | {"questions": asked, "model": "" if how["endpoint"] else how["model"]}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name and self.study.raters.filter(name__iexact=name).exists():
            raise forms.ValidationError("A rater has this name already. A changed prompt is a new judge.")
        return name

    @cached_property
    def planned(self) -> list[tuple[Question, dict[str, Any]]]:
        given, codebook = self.cleaned_data, self.study.codebook
        asked: list[tuple[Question, str]] = []
        for name in given["questions"]:
            if (stem := name.removeprefix(READY)) in question_sets.SETS and stem != name:
                guidelines = codebook_files.builtins()[stem].guidelines
                asked += [(q.model_copy(update={"id": 0}), guidelines) for q in question_sets.questions(stem)]
            else:
                asked.append((codebook.named(name), codebook.guidelines))
        common = {name: given[name] for name in SETTINGS}
        return [(question, common | {"guidelines": given["guidelines"] or own}) for question, own in asked]

    def uses(self) -> list[Use]:
        return [(self.cleaned_data, [self.study])]

    def estimate(self) -> str:
        size, items = UsageEstimate(), 0
        for question, how in self.planned:
            shown = Examples.of(question, examples.frozen(self.study, question, how), how)
            chosen = runs.chosen(self.study, question, self.cleaned_data["items"], self.cleaned_data["round"])
            items = max(
                items, runs.estimate_usage(size, Judge(question, how, shown, LlmClient([], how, "")), chosen)
            )
        return _sized(size, items)

    def start(self) -> Job:
        study, given = self.study, self.cleaned_data
        stem = given["model"].rstrip("/").rpartition("/")[2][:90]
        names = (f"{stem} judge {number}" for number in count(1))
        name = given["name"] or next(n for n in names if not study.raters.filter(name__iexact=n).exists())
        adopted = iter(adopting.adopt(study, [question for question, _ in self.planned if not question.id]))
        asked = {(question if question.id else next(adopted)).id: how for question, how in self.planned}
        judges = [
            runs.create(study, question, name, how, examples.frozen(study, question, how))
            for pk, how in asked.items()
            for question in [study.codebook.by_id[pk]]
        ]
        return runs.start(study, judges, given["items"], given["round"])


class ApplyJudge(Operation):
    title, home = "Run a judge", "judges"
    about = "Have a judge go on to more items. It is not asked again about those that it has judged."

    judge = forms.ChoiceField(label="With", help_text="The judge's name.")
    items = _items(runs.ALL)
    round = forms.ChoiceField(required=False)

    def prepare(self) -> None:
        names = self.study.raters.prompted().order_by("-pk").values_list("name", flat=True)
        self.offer("judge", list(dict.fromkeys(names)))
        self.fields["judge"].help_text = ""
        self.offer("round", [round.name for round in self.study.rounds.all()], "All")

    @cached_property
    def judges(self) -> list[Rater]:
        return list(self.study.raters.prompted().filter(name=self.cleaned_data["judge"]).order_by("pk"))

    def uses(self) -> list[Use]:
        return [(self.judges[0].settings, [self.study])]

    def estimate(self) -> str:
        size, which = UsageEstimate(), (self.cleaned_data["items"], self.cleaned_data["round"])
        counts = [
            runs.estimate_usage(size, Judge.of(r, self.study), runs.waiting(r, *which)) for r in self.judges
        ]
        return _sized(size, max(counts))

    def start(self) -> Job:
        return runs.start(self.study, self.judges, self.cleaned_data["items"], self.cleaned_data["round"])

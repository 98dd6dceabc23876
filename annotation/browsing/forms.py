from collections.abc import Sequence
from typing import Any

from django import forms

from annotation.browsing.search import Filters
from annotation.labels import measures
from annotation.models import Study
from annotation.schema.kinds import kind_of
from annotation.studies import metadata

ANY = [("", "Any")]


class FilterForm(forms.Form):
    """Other pages link here, with hidden fields that narrow the search to the items behind a figure."""

    text = forms.CharField(label="Text or id", required=False, max_length=500)
    field = forms.CharField(label="Metadata", required=False)
    value = forms.CharField(required=False, widget=forms.TextInput({"list": "values"}))
    answer = forms.ChoiceField(required=False)
    annotator = forms.TypedChoiceField(required=False, coerce=int, empty_value=None)
    mark = forms.ChoiceField(
        label="Marked",
        required=False,
        choices=[
            *ANY,
            ("flag", "Open flag"),
            ("risk", "Writer may be at risk"),
            ("note", "Any comment or flag"),
            ("skipped", "Skipped"),
            ("unanswered", "Not answered yet"),
            ("check", "Practice, qualifying or gold"),
        ],
    )
    part = forms.ChoiceField(
        required=False, choices=[*ANY, ("working", "Working"), ("reference", "Reference")]
    )
    round = forms.TypedChoiceField(required=False, coerce=int, empty_value=None)
    measure = forms.ChoiceField(required=False)
    least = forms.FloatField(label="From", required=False)
    most = forms.FloatField(label="To", required=False)
    split = forms.BooleanField(label="People disagree", required=False)
    other = forms.IntegerField(required=False, widget=forms.HiddenInput)
    partner = forms.IntegerField(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)
    rater = forms.IntegerField(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)
    clean_only = forms.BooleanField(required=False, widget=forms.HiddenInput)
    source = forms.CharField(required=False, widget=forms.HiddenInput)
    field2 = forms.CharField(required=False, widget=forms.HiddenInput)
    value2 = forms.CharField(required=False, widget=forms.HiddenInput)
    after = forms.IntegerField(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        self.study = study
        self.values_by_meta_field = metadata.fields(study)
        self.fields["field"].widget = forms.Select(
            choices=[*ANY, *((name, name) for name in self.values_by_meta_field)]
        )
        choices_by_field: dict[str, Sequence[tuple[object, str]]] = {
            "answer": _answer_choices(study),
            "annotator": list(study.members.order_by("name").values_list("pk", "name")),
            "round": list(study.rounds.values_list("pk", "name")),
            "measure": [(name, name) for name in measures.series_of(study)],
        }
        for name, choices in choices_by_field.items():
            self.fields[name].choices = [*ANY, *choices]  # type: ignore[attr-defined]
        if len(choices_by_field["round"]) == 1:
            self.fields["round"].widget = forms.HiddenInput()
        if not choices_by_field["measure"]:
            for name in ("measure", "least", "most"):
                self.fields[name].widget = forms.HiddenInput()

    def clean(self) -> None:
        if self.cleaned_data.get("split") and not self.cleaned_data.get("answer"):
            self.add_error("answer", "Pick the question that they disagree on.")

    def filters(self) -> Filters:
        cleaned = self.cleaned_data
        question_id, *labels = map(int, cleaned["answer"].split(":")) if cleaned["answer"] else [0]
        if labels and cleaned["other"] is not None:
            labels.append(cleaned["other"])
        meta_pairs = [(cleaned["field"], cleaned["value"]), (cleaned["field2"], cleaned["value2"])]
        return Filters(
            text=cleaned["text"],
            meta={field: value for field, value in meta_pairs if field},
            part=cleaned["part"],
            round=cleaned["round"],
            mark=cleaned["mark"],
            annotator=cleaned["annotator"],
            partner=cleaned["partner"],
            question=self.study.codebook.by_id.get(question_id),
            labels=tuple(labels),
            split=cleaned["split"],
            clean_only=cleaned["clean_only"],
            source=cleaned["source"],
            rater=cleaned["rater"],
            measure=cleaned["measure"],
            measure_min=cleaned["least"],
            measure_max=cleaned["most"],
            after=cleaned["after"] or 0,
        )


def _answer_choices(study: Study) -> list[tuple[str, str]]:
    """A choice's value is a question's id, or that and a label's id with a colon between them."""
    choices = []
    for question in study.codebook.questions:
        labels = kind_of(question).labels(question) or {option.id: option.name for option in question.offered}
        choices.append((str(question.id), f"{question.name}: any answer"))
        choices += [(f"{question.id}:{label}", f"{question.name}: {name}") for label, name in labels.items()]
    return choices

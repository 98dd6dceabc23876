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
        self.study, self.meta = study, metadata.fields(study)
        answers = []
        for question in study.codebook.questions:
            labels = kind_of(question).labels(question) or {o.id: o.name for o in question.offered}
            own = [(f"{question.id}:{label}", f"{question.name}: {name}") for label, name in labels.items()]
            answers += [(str(question.id), f"{question.name}: any answer"), *own]
        self.fields["field"].widget = forms.Select(choices=[*ANY, *((name, name) for name in self.meta)])
        choices: dict[str, Any] = {
            "answer": answers,
            "annotator": study.members.order_by("name").values_list("pk", "name"),
            "round": study.rounds.values_list("pk", "name"),
            "measure": [(name, name) for name in measures.series_of(study)],
        }
        for name, own in choices.items():
            self.fields[name].choices = [*ANY, *own]  # type: ignore[attr-defined]
        if len(choices["round"]) == 1:
            self.fields["round"].widget = forms.HiddenInput()
        for name in () if choices["measure"] else ("measure", "least", "most"):
            self.fields[name].widget = forms.HiddenInput()

    def clean(self) -> None:
        if self.cleaned_data.get("split") and not self.cleaned_data.get("answer"):
            self.add_error("answer", "Pick the question that they disagree on.")

    def filters(self) -> Filters:
        given = self.cleaned_data
        question, *labels = map(int, given["answer"].split(":")) if given["answer"] else [0]
        return Filters(
            **{name: given[name] for name in ("text", "part", "round", "mark", "annotator", "split")},
            **{name: given[name] for name in ("partner", "rater", "measure", "least", "most")},
            clean=given["clean_only"],
            source=given["source"],
            meta={given[f"field{n}"]: given[f"value{n}"] for n in ("", "2") if given[f"field{n}"]},
            question=self.study.codebook.by_id.get(question),
            labels=(*labels, given["other"]) if labels and given["other"] is not None else tuple(labels),
            after=given["after"] or 0,
        )

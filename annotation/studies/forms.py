from typing import Any

from django import forms

from annotation.core.errors import quoted
from annotation.models import Member, Role, Study
from annotation.schema import codebook_files
from annotation.studies import metadata
from annotation.studies.setup import MOST_OVERLAP

MOST = 1_000_000


class BasicsForm(forms.Form):
    name = forms.CharField(max_length=200)
    overlap = forms.IntegerField(
        min_value=1,
        max_value=MOST_OVERLAP,
        initial=2,
        help_text="How many people label each item. Reference items get at least two.",
    )
    mode = forms.ChoiceField(
        label="Model help", choices=Study.Mode.choices, initial=Study.Mode.AUTO, widget=forms.RadioSelect
    )


class SettingsForm(BasicsForm):
    reference_target = forms.IntegerField(
        min_value=0,
        max_value=MOST,
        help_text="This many reference items are mixed into the queue early. The rest come last.",
    )
    tiebreak = forms.BooleanField(
        label="Ask one more person where no answer has a majority",
        required=False,
        help_text="That opinion helps to settle the label. It never enters kappa.",
    )
    quota = forms.IntegerField(
        min_value=0, max_value=MOST, help_text="The most items for one annotator. 0 for no limit."
    )
    pass_mark = forms.IntegerField(
        label="Pass mark (%)",
        min_value=0,
        max_value=100,
        help_text="On the qualifying items, if there are any.",
    )
    gold_one_in = forms.IntegerField(
        label="One gold check in every",
        min_value=0,
        max_value=1_000,
        help_text="While any are left. 0 for none.",
    )


class NewStudyForm(BasicsForm):
    codebook = forms.ChoiceField(required=False, widget=forms.RadioSelect)
    file = forms.FileField(
        label="Or a file",
        required=False,
        help_text="A codebook in YAML, or labels from another tool to draw one from.",
    )
    field_order = ["name", "codebook", "file"]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        field = self.fields["codebook"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [
            (name, f"{book.title}. {book.description}") for name, book in codebook_files.builtins().items()
        ]

    def clean(self) -> None:
        if not self.cleaned_data.get("codebook") and not self.cleaned_data.get("file"):
            self.add_error("codebook", "Pick a codebook, or upload one.")


class InviteForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    uses = forms.IntegerField(label="People who may use the link", min_value=1, max_value=1_000, initial=1)


class MemberForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    state = forms.ChoiceField(choices=Member.State.choices)
    quota = forms.IntegerField(
        required=False, min_value=0, max_value=MOST, help_text="Empty for the study's quota, 0 for no limit."
    )
    qualified = forms.NullBooleanField(
        label="Qualifying test",
        widget=forms.Select(
            choices=[(None, "Decided by their score"), (True, "Passed"), (False, "Not passed")]
        ),
    )


def code_field(label: str, *, required: bool = True) -> forms.Field:
    error = {"invalid": "A code has only letters, digits, hyphens and underscores."}
    return forms.RegexField(
        r"^[\w-]+$", label=label, max_length=50, strip=True, required=required, error_messages=error
    )


class ProlificForm(forms.Form):
    uses = forms.IntegerField(label="Places", min_value=1, max_value=100_000)
    quota = forms.IntegerField(label="Items for each participant", min_value=1, max_value=MOST)
    completed = code_field("Code for finishing")
    refused = code_field("Code for refusing consent")
    unqualified = code_field("Code for failing the qualifying test", required=False)

    def clean(self) -> None:
        if (code := self.cleaned_data.get("completed")) and code == self.cleaned_data.get("refused"):
            self.add_error("refused", "Refusing consent needs a code of its own.")


class RoundChangeForm(forms.Form):
    overlap = forms.IntegerField(min_value=1, max_value=MOST_OVERLAP)
    is_open = forms.BooleanField(required=False)


class RoundForm(forms.Form):
    name = forms.CharField(max_length=100, initial="Pilot")
    again: forms.Field = forms.ModelChoiceField(
        None, label="Draw from", required=False, empty_label="All dialogues"
    )
    size = forms.IntegerField(
        label="Dialogues", required=False, min_value=1, max_value=MOST, help_text="Empty for all."
    )
    field = forms.ChoiceField(label="Stratify by", required=False)
    strata = forms.CharField(
        label="Or a count for each stratum",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="A line for each, such as Severe: 379. Without counts, strata keep their proportions.",
    )
    overlap = forms.IntegerField(min_value=1, max_value=MOST_OVERLAP, initial=2)
    questions = forms.TypedMultipleChoiceField(
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none to ask the usual ones.",
    )
    alone = forms.BooleanField(label="Pause the other rounds", required=False, initial=True)

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data)
        fields: dict[str, Any] = self.fields
        fields["again"].queryset = study.rounds.all()
        fields["again"].label_from_instance = lambda round: f"Those answered in {round.name}, to label again"
        fields["field"].choices = [("", "Nothing")] + [
            (name, f"{name} ({', '.join(values)[:60]})")
            for name, values in metadata.fields(study).items()
            if values
        ]
        fields["questions"].choices = [(question.id, question.name) for question in study.codebook.in_use]

    def clean_strata(self) -> dict[str, int]:
        strata: dict[str, int] = {}
        for line in filter(str.strip, self.cleaned_data["strata"].splitlines()):
            name, _, count = (part.strip() for part in line.rpartition(":"))
            if (
                not name
                or not (count := count.replace(",", "")).isdecimal()
                or len(count) > 9
                or name in strata
            ):
                raise forms.ValidationError(
                    f"{quoted(line)} must name one more value and its count, as in Severe: 379."
                )
            strata[name] = int(count)
        return strata

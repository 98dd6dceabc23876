from typing import Any

from django import forms

from annotation.codebooks import reading
from annotation.models import Member, Role, Study
from annotation.studies.setup import MOST_OVERLAP


class SettingsForm(forms.Form):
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
    reference_target = forms.IntegerField(
        min_value=0,
        max_value=1_000_000,
        help_text="This many reference items are mixed into the queue early. The rest come last.",
    )


class NewStudyForm(SettingsForm):
    codebook = forms.ChoiceField(required=False, widget=forms.RadioSelect)
    file = forms.FileField(label="Or your own codebook, as YAML", required=False)
    field_order = ["name", "codebook", "file"]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        del self.fields["reference_target"]
        field = self.fields["codebook"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [
            (name, f"{book.title}. {book.description}") for name, book in reading.builtins().items()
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

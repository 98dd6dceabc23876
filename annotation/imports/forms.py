from typing import Any, TypedDict

from django import forms

from annotation.imports.identifiers.kinds import MASK_KINDS
from annotation.imports.mapping import MASKS, OPTIONS, Mapping, MappingOption, OptionValue, parse_pairs
from annotation.imports.readers.context import ProposedColumns
from annotation.schema.codebook import Codebook, Question

MASK_NAMES = [kind.label for kind in MASK_KINDS.values()]
MAIN_OPTIONS = [
    "masks",
    "add_questions",
    "skip_problems",
    "without_answers",
    "only_answers",
    "annotator",
    "rater",
]


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    widget = MultipleFileInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        # With no files, cleaning None raises the usual error for a required field.
        return [file for upload in data or [None] if (file := clean_one(upload, initial))]


class UploadForm(forms.Form):
    chosen = MultipleFileField(label="One file or several")


class FieldGroups(TypedDict):
    main: list[forms.BoundField]
    columns: list[forms.BoundField]
    other: list[forms.BoundField]


class MappingForm(forms.Form):
    """A field for each option of the mapping. A column that is left blank is whichever the import works out."""

    def __init__(self, data: Any, codebook: Codebook) -> None:
        super().__init__(data)
        self.codebook = codebook
        self.offers_columns = False
        for name, option in OPTIONS.items():
            if name == "questions":
                for question in codebook.in_use:
                    self.fields[_field_name(question)] = forms.CharField(
                        label=f"Answers to {question.name}", required=False
                    )
            else:
                self.fields[name] = _form_field(option)
        self.fields["masks"].widget.choices = list(zip(MASKS, MASK_NAMES, strict=True))

    def mapping(self) -> Mapping:
        filled = {name: value for name, value in self.cleaned_data.items() if value}
        column_by_question = {
            question.name: filled.pop(_field_name(question))
            for question in self.codebook.questions
            if _field_name(question) in filled
        }
        for name, value in filled.items():
            if isinstance(OPTIONS[name]["default"], dict):
                filled[name] = parse_pairs(value.splitlines())
        return Mapping(**filled, questions=column_by_question)

    def offer_columns(self, header: list[str], proposed: ProposedColumns) -> None:
        """Lets the user choose among a table's columns, and shows which one the import has found for each field."""
        self.offers_columns = True
        column_by_question = proposed.get("questions", {})
        column_by_field = dict(proposed) | {
            _field_name(question): column_by_question[question.name]
            for question in self.codebook.questions
            if question.name in column_by_question
        }
        choices = list(zip(header, header, strict=True))
        for name in self._column_fields():
            field = self.fields[name]
            if name == "replies":
                field.widget.choices = choices
                field.help_text = (
                    f"Found: {', '.join(proposed['replies'])}" if proposed.get("replies") else ""
                )
            else:
                blank_label = f"Found: {column_by_field[name]}" if name in column_by_field else "None found"
                field.widget = forms.Select(choices=[("", blank_label), *choices])

    def groups(self) -> FieldGroups:
        """Returns the fields as the page lays them out."""
        columns = self._column_fields()
        return {
            "main": [self[name] for name in MAIN_OPTIONS],
            # The replies are checkboxes, of which there are none without a header.
            "columns": [self[name] for name in columns if self.offers_columns or name != "replies"],
            "other": [self[name] for name in self.fields if name not in MAIN_OPTIONS and name not in columns],
        }

    def _column_fields(self) -> list[str]:
        return [name for name in self.fields if name not in OPTIONS or OPTIONS[name]["column"]]


class _UncheckedChoicesField(forms.MultipleChoiceField):
    """The choices are known only once the file has been read, and reading it checks them."""

    def valid_value(self, value: str) -> bool:
        return "\0" not in value


def _field_name(question: Question) -> str:
    return f"question_{question.id}"


def _form_field(option: MappingOption) -> forms.Field:
    label = option["label"]
    default = option["default"]
    if isinstance(default, list):
        return _UncheckedChoicesField(label=label, required=False, widget=forms.CheckboxSelectMultiple)
    if isinstance(default, bool):
        return forms.BooleanField(label=label, required=False)
    if isinstance(default, dict):
        lines = forms.Textarea({"rows": 2, "placeholder": f"{option['form']}, a line each"})
        return forms.CharField(label=label, required=False, widget=lines)
    return forms.CharField(label=label, required=False, widget=forms.TextInput({"placeholder": default}))


def form_data(mapping: dict[str, OptionValue], codebook: Codebook) -> dict[str, OptionValue]:
    """Turns a stored mapping into the data that `MappingForm` takes."""
    value_by_field: dict[str, OptionValue] = {}
    for name, value in mapping.items():
        if not isinstance(value, dict):
            value_by_field[name] = value
        elif name == "questions":
            value_by_field |= {
                _field_name(question): value[question.name]
                for question in codebook.questions
                if question.name in value
            }
        else:
            value_by_field[name] = "\n".join(map("=".join, value.items()))
    return value_by_field

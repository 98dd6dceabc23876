from typing import Any

from django import forms

from annotation.imports.mapping import MASKS, OPTIONS, Mapping, pairs
from annotation.schema.codebook import Codebook

MASK_NAMES = ["E-mail addresses", "Phone numbers", "Links", "User names (u/name and @name)"]
FIRST = ["masks", "add_questions", "skip_problems", "without_answers", "only_answers", "annotator", "rater"]


class ManyFiles(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = ManyFiles

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [each for given in data or [None] if (each := super(FilesField, self).clean(given, initial))]


class UploadForm(forms.Form):
    chosen = FilesField(label="One file or several")


class MappingForm(forms.Form):
    """A field for each option of the mapping. Left alone, a column is whichever the import works out."""

    def __init__(self, data: Any, codebook: Codebook) -> None:
        super().__init__(data)
        self.codebook = codebook
        for name, option in OPTIONS.items():
            default, field = option["default"], forms.CharField(label=option["label"], required=False)
            if name == "questions":
                for question in codebook.in_use:
                    self.fields[f"question_{question.id}"] = forms.CharField(
                        label=f"Answers to {question.name}", required=False
                    )
            elif isinstance(default, list):
                self.fields[name] = _Names(
                    label=option["label"], required=False, widget=forms.CheckboxSelectMultiple
                )
            elif default is False:
                self.fields[name] = forms.BooleanField(label=option["label"], required=False)
            else:
                self.fields[name] = field
                field.widget = forms.Textarea({"rows": 2}) if default == {} else field.widget
                field.widget.attrs["placeholder"] = (
                    f"{option['form']}, a line each" if default == {} else default
                )
        self.fields["masks"].widget.choices = list(zip(MASKS, MASK_NAMES, strict=True))

    def mapping(self) -> Mapping:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        questions = {
            q.name: given.pop(name) for q in self.codebook.questions if (name := f"question_{q.id}") in given
        }
        lines: dict[str, Any] = {
            name: pairs(given[name].splitlines()) for name in given if OPTIONS[name]["default"] == {}
        }
        return Mapping(**given | lines, questions=questions)

    def groups(self, header: list[str], proposed: dict[str, Any]) -> dict[str, list[Any]]:
        """The fields as the page lays them out, with the table's columns to choose from."""
        columns = [name for name in self.fields if name.startswith("question_") or OPTIONS[name]["column"]]
        found = proposed | {
            f"question_{self.codebook.named(q).id}": c
            for q, c in proposed.get("questions", {}).items()
            if q in self._names
        }
        for name in columns if header else []:
            choices = list(zip(header, header, strict=True))
            if name == "replies":
                self.fields[name].widget.choices = choices
                self.fields[name].help_text = f"Found: {', '.join(found[name])}" if found.get(name) else ""
            else:
                self.fields[name].widget = forms.Select(
                    choices=[("", f"Found: {found[name]}" if name in found else "None found"), *choices]
                )
        shown = [name for name in columns if header or name != "replies"]
        rest = [name for name in self.fields if name not in FIRST and name not in columns]
        return {
            title: [self[name] for name in names]
            for title, names in {"first": FIRST, "columns": shown, "rest": rest}.items()
        }

    @property
    def _names(self) -> set[str]:
        return {question.name for question in self.codebook.questions}


class _Names(forms.MultipleChoiceField):
    """The choices are known only once the file has been read, and reading it checks them."""

    def valid_value(self, value: str) -> bool:
        return "\0" not in value


def as_data(mapping: dict[str, Any], codebook: Codebook) -> dict[str, Any]:
    """A stored mapping as the form takes it."""
    data = {name: value for name, value in mapping.items() if name != "questions"}
    data |= {
        name: "\n".join(map("=".join, value.items()))
        for name, value in data.items()
        if isinstance(value, dict)
    }
    asked = mapping.get("questions", {})
    return data | {f"question_{q.id}": asked[q.name] for q in codebook.questions if q.name in asked}

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import cast

from django import forms
from django.core.exceptions import PermissionDenied

from annotation.models import Member, Study
from reviews.votes import candidate_scores, strata
from reviews.votes.scope import Scope, ScopeSettings, rater_names

DEFAULTS = {field.name: field.default for field in fields(Scope)[1:]}


class ScopeForm(forms.Form):
    """Sets the `Scope` of a page of figures. Each computation offers some of these fields."""

    question = forms.ChoiceField(required=False)
    by = forms.ChoiceField(label="Compare by", required=False)
    within = forms.ChoiceField(label="And by", required=False)
    answers = forms.ChoiceField(
        required=False, choices=[("clean", "Clean"), ("all", "All: not for reporting")]
    )
    round = forms.ChoiceField(required=False)
    weights = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Quadratic on ratings"),
            ("plain", "None"),
            ("linear", "Linear, choices too"),
            ("quadratic", "Quadratic, choices too"),
        ],
    )
    width = forms.FloatField(label="Interval to aim for", required=False, min_value=0.01, max_value=1)
    rater = forms.ChoiceField(label="Labels by", required=False)
    ranking = forms.CharField(label="Rank replies by", required=False, max_length=2_000)
    outcome = forms.ChoiceField(required=False)
    margin = forms.ChoiceField(
        label="Annotators",
        required=False,
        choices=[
            ("0.15", "Skilled"),
            ("0.2", "Experts"),
            ("0.1", "A crowd"),
        ],
    )
    names = forms.BooleanField(label="Own names, not pseudonyms (owners only)", required=False)

    def __init__(self, data: Mapping[str, object], study: Study, field_names: Sequence[str]) -> None:
        strata_fields = self.strata_fields(study) if "by" in field_names else []
        initial: dict[str, object] = {"width": DEFAULTS["width"]}
        if "within" in field_names and "by" not in data:
            # Start from the two likeliest strata, so that the page opens on a finding.
            initial.update(zip(("by", "within"), strata.suggested(study, strata_fields), strict=False))
        super().__init__(initial | dict(data.items()))
        rounds = [round.name for round in study.rounds.all()]
        raters = rater_names(study, live=True)
        self.set_choices("question", "All", [question.name for question in study.codebook.questions])
        self.set_choices("by", "Nothing", strata_fields)
        self.set_choices("within", "Nothing", strata_fields)
        self.set_choices("outcome", "The first few", self.outcomes(study))
        self.set_choices("round", "With the most answers", rounds)
        self.set_choices("rater", "Every judge" if "margin" in field_names else "People", raters)
        default_ranking = ", ".join(
            f"{name}={weight:g}" for name, weight in candidate_scores.weights(study.codebook).items()
        )
        self.fields["ranking"].widget.attrs["placeholder"] = default_ranking
        for name, is_useful in {
            "round": len(rounds) > 1,
            "rater": raters,
            "ranking": default_ranking,
        }.items():
            if not is_useful:
                self.fields[name].widget = forms.HiddenInput()
        self.fields = {name: field for name, field in self.fields.items() if name in field_names}

    def strata_fields(self, study: Study) -> list[str]:
        return strata.fields(study)

    def outcomes(self, study: Study) -> list[str]:
        """Only the Measures page has outcomes to offer."""
        return []

    def set_choices(self, name: str, blank_label: str, values: Sequence[str]) -> None:
        field = cast(forms.ChoiceField, self.fields[name])
        field.choices = [("", blank_label), *zip(values, values, strict=True)]

    def clean_margin(self) -> float:
        return float(self.cleaned_data["margin"] or 0)

    def clean(self) -> None:
        if self.cleaned_data.get("within") and self.cleaned_data["within"] == self.cleaned_data.get("by"):
            self.add_error("within", "Pick two different fields.")

    def settings(self) -> ScopeSettings:
        """What differs from the defaults, so that equal scopes share one stored result."""
        settings = {
            name: value for name, value in self.cleaned_data.items() if value and value != DEFAULTS.get(name)
        }
        if "names" in self.fields:
            settings["pseudonyms"] = not settings.pop("names", False)
        return cast(ScopeSettings, settings)

    def check_access(self, member: Member) -> None:
        if self.cleaned_data.get("names") and not member.manages:
            raise PermissionDenied("Only owners get a report with names.")

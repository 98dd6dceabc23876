"""The pages of figures. Each is a form that sets the scope, and the blocks that come of it."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from annotation.models import Member, Study
from annotation.pages import page, refusals
from annotation.studies.access import Action, study_page
from reviews import ranking, results, strata
from reviews.report import document
from reviews.scope import LIVE, Scope

DEFAULTS = {field.name: field.default for field in fields(Scope)[1:]}
# What each computation can be asked.
FIELDS = {
    **dict.fromkeys(
        ["agreement", "agreement-data"], ("question", "by", "answers", "round", "weights", "width")
    ),
    "annotators": ("question", "answers", "round"),
    "disputes": ("question", "round"),
    "findings": ("question", "by", "within", "answers", "round", "rater", "ranking"),
    "report": ("by", "within", "round", "rater", "ranking"),
    **dict.fromkeys(["trust", "trust-data"], ("question", "rater", "round", "margin")),
}


class ScopeForm(forms.Form):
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
    margin = forms.ChoiceField(
        label="The annotators are",
        required=False,
        choices=[
            ("0.15", "Skilled: margin 0.15"),
            ("0.2", "Experts: margin 0.2"),
            ("0.1", "A crowd: margin 0.1"),
        ],
    )

    def __init__(self, data: Any, study: Study, shown: Sequence[str]) -> None:
        """With two strata and none chosen, it takes the two likeliest, so that a page opens on a finding."""
        splits = strata.fields(study) if "by" in shown else []
        suggested = (
            dict(zip(("by", "within"), strata.suggested(study, splits), strict=False))
            if "within" in shown
            else {}
        )
        super().__init__(
            {"width": DEFAULTS["width"]} | ({} if "by" in data else suggested) | dict(data.items())
        )
        rounds = [round.name for round in study.rounds.all()]
        named = study.raters.exclude(name="").order_by("-pk").values_list("name", flat=True)
        raters = [*dict.fromkeys(named), *[LIVE] * study.raters.filter(live=True).exists()]
        choices = {
            "question": ("All", [question.name for question in study.codebook.questions]),
            "by": ("Nothing", splits),
            "within": ("Nothing", splits),
            "round": ("With the most answers", rounds),
            "rater": ("Every judge" if "margin" in shown else "People", raters),
        }
        for name, (blank, values) in choices.items():
            self.fields[name].choices = [("", blank), *zip(values, values, strict=True)]  # type: ignore[attr-defined]
        usual = ", ".join(f"{name}={weight:g}" for name, weight in ranking.weights(study.codebook).items())
        self.fields["ranking"].widget.attrs["placeholder"] = usual
        for name, is_useful in {"round": len(rounds) > 1, "rater": raters, "ranking": usual}.items():
            if not is_useful:
                self.fields[name].widget = forms.HiddenInput()
        self.fields = {name: field for name, field in self.fields.items() if name in shown}

    def clean_margin(self) -> float:
        return float(self.cleaned_data["margin"] or 0)

    def clean(self) -> None:
        if self.cleaned_data.get("within") and self.cleaned_data["within"] == self.cleaned_data.get("by"):
            self.add_error("within", "Pick two different fields.")

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value and value != DEFAULTS[name]}


def figures(request: HttpRequest, member: Member, name: str) -> dict[str, Any]:
    form, fetched = ScopeForm(request.GET, member.study, FIELDS[name]), None
    if form.is_valid():
        with refusals(form):
            fetched = results.fetch(member.study, name, form.settings())
    return {"form": form, "fetched": fetched}


def _blocks_page(request: HttpRequest, member: Member, name: str) -> HttpResponse:
    return page(request, member, "figures/page.html", name=name, **figures(request, member, name))


@study_page(Action.REVIEW)
def agreement(request: HttpRequest, member: Member) -> HttpResponse:
    return _blocks_page(request, member, "agreement")


@study_page(Action.REVIEW)
def annotators(request: HttpRequest, member: Member) -> HttpResponse:
    return _blocks_page(request, member, "annotators")


@study_page(Action.REVIEW)
def findings(request: HttpRequest, member: Member) -> HttpResponse:
    return _blocks_page(request, member, "findings")


@study_page(Action.REVIEW)
def trust(request: HttpRequest, member: Member) -> HttpResponse:
    return _blocks_page(request, member, "trust")


@study_page(Action.REVIEW)
def report(request: HttpRequest, member: Member) -> HttpResponse:
    """The file at once if it is up to date, and otherwise a page that follows its job."""
    context = figures(request, member, "report")
    fetched = context["fetched"]
    if (
        not fetched
        or not fetched.data
        or "waiting" in request.GET
        or (fetched.stale and "stored" not in request.GET)
    ):
        return page(request, member, "figures/report_page.html", **context)
    return document.response(member.study, fetched.data, fetched.computed_at)

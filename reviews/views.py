"""The pages of figures. Each is a form that sets the scope, and the blocks that come of it."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, studies_of, study_page
from annotation.browsing import visibility
from annotation.core.errors import Refused
from annotation.jobs import runner
from annotation.models import Member, Study
from annotation.studies import metadata
from annotation.web.pages import page, refusals
from reviews.emotion_naming import masked_sets
from reviews.figures import cache
from reviews.outcomes import labelling_round
from reviews.outcomes.variables import outcome_names
from reviews.report import document
from reviews.votes import candidate_scores, strata
from reviews.votes.scope import Scope, rater_names

DEFAULTS = {field.name: field.default for field in fields(Scope)[1:]}
# What each computation can be asked.
FIELDS = {
    **dict.fromkeys(
        ["agreement", "agreement-data"], ("question", "by", "answers", "round", "weights", "width")
    ),
    "annotators": ("question", "answers", "round"),
    "disputes": ("question", "round"),
    "findings": ("question", "by", "within", "answers", "round", "rater", "ranking"),
    "report": ("by", "within", "round", "rater", "ranking", "names"),
    **dict.fromkeys(["trust", "trust-data"], ("question", "rater", "round", "margin")),
    "measures": ("by", "outcome", "round"),
    "feelings": (),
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

    def __init__(self, data: Any, study: Study, shown: Sequence[str]) -> None:
        """With two strata and none chosen, it takes the two likeliest, so that a page opens on a finding."""
        splits, outcomes = strata.fields(study) if "by" in shown else [], []
        if "outcome" in shown:
            known = metadata.fields(study)
            splits = [name for name in splits if known.get(name)]
            outcomes = outcome_names(study)
        suggested = (
            dict(zip(("by", "within"), strata.suggested(study, splits), strict=False))
            if "within" in shown
            else {}
        )
        super().__init__(
            {"width": DEFAULTS["width"]} | ({} if "by" in data else suggested) | dict(data.items())
        )
        rounds = [round.name for round in study.rounds.all()]
        raters = rater_names(study, live=True)
        choices = {
            "question": ("All", [question.name for question in study.codebook.questions]),
            "by": ("Nothing", splits),
            "within": ("Nothing", splits),
            "outcome": ("The first few", outcomes),
            "round": ("With the most answers", rounds),
            "rater": ("Every judge" if "margin" in shown else "People", raters),
        }
        for name, (blank, values) in choices.items():
            self.fields[name].choices = [("", blank), *zip(values, values, strict=True)]  # type: ignore[attr-defined]
        usual = ", ".join(
            f"{name}={weight:g}" for name, weight in candidate_scores.weights(study.codebook).items()
        )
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
        chosen = {
            name: value for name, value in self.cleaned_data.items() if value and value != DEFAULTS.get(name)
        }
        if "names" in self.fields:
            chosen["pseudonyms"] = not chosen.pop("names", False)
        return chosen

    def check_access(self, member: Member) -> None:
        if self.cleaned_data.get("names") and not member.manages:
            raise PermissionDenied("Only owners get a report with names.")


def figures(request: HttpRequest, member: Member, name: str) -> dict[str, Any]:
    form, fetched = ScopeForm(request.GET, member.study, FIELDS[name]), None
    if form.is_valid():
        form.check_access(member)
        with refusals(form):
            fetched = cache.fetch(member.study, name, form.settings())
            note_exposure(member, fetched.data)
    return {"form": form, "fetched": fetched}


def note_exposure(member: Member, data: Any) -> None:
    """A table of single dialogues names them, since it may give people's answers away."""
    for block in data if isinstance(data, list) else []:
        if "dialogues" in block:
            visibility.measured(member, block["dialogues"])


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


class SendForm(forms.Form):
    size = forms.IntegerField(label="Dialogues", initial=50, min_value=1, max_value=100_000)


@study_page(Action.REVIEW)
def measured(request: HttpRequest, member: Member) -> HttpResponse:
    jobs = member.study.jobs.filter(kind="measure", state__in=runner.ACTIVE)
    return page(request, member, "outcomes/measures.html", jobs=jobs, **figures(request, member, "measures"))


@study_page(Action.MANAGE)
@require_POST
def send_parted(request: HttpRequest, member: Member) -> HttpResponse:
    with refusals(request):
        if not (form := SendForm(request.POST)).is_valid():
            raise Refused(f"Dialogues: {form.errors['size'][0]}")
        round = labelling_round.create_round(study=member.study, **form.cleaned_data)
        messages.success(request, f"The round {round.name} is open, with {round.sampling}.")
    return redirect("measures", member.study.slug)


@study_page(Action.REVIEW)
def feelings(request: HttpRequest, member: Member) -> HttpResponse:
    made = studies_of(cast(User, request.user)).filter(pk__in=masked_sets.made_from(member.study))
    context = {"is_masked": masked_sets.measure_of(member.study) is not None, "made": made}
    return page(
        request, member, "emotion_naming/feelings.html", **context, **figures(request, member, "feelings")
    )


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
        return page(request, member, "report/report_page.html", **context)
    names = context["form"].cleaned_data["names"]
    return document.response(member, fetched.data, fetched.computed_at, names=names)

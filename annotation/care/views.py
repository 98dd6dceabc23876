from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.access.permissions import Action, study_page
from annotation.accounts import prolific
from annotation.care import choices
from annotation.models import Member
from annotation.queue import topics
from annotation.web.pages import page, posted, refusals

MOST_MINUTES = 960


class ChoicesForm(forms.Form):
    avoids = forms.MultipleChoiceField(
        label="Leave out items about",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Topics are found by their words, so one may slip through.",
    )
    daily_minutes = forms.IntegerField(
        label="Stop me after this many minutes a day", required=False, min_value=0, max_value=MOST_MINUTES
    )

    def __init__(self, data: Any, member: Member) -> None:
        super().__init__(
            data, initial={"avoids": member.avoids, "daily_minutes": member.daily_minutes or None}
        )
        field, study = self.fields["avoids"], member.study
        assert isinstance(field, forms.MultipleChoiceField)
        field.choices = [(topic["name"], topic["name"]) for topic in study.topics]
        if not study.topics:
            del self.fields["avoids"]
        if study.daily_minutes:
            self.fields[
                "daily_minutes"
            ].help_text = f"Optional. The study's own limit is {study.daily_minutes}."


class CareForm(forms.Form):
    notice = forms.CharField(
        label="Content notice",
        max_length=20_000,
        widget=forms.Textarea,
        help_text="Markdown. Add where people can get support. If you change it, everyone is asked to consent again.",
    )
    topic_lines = forms.CharField(
        label="Topics that people can leave out",
        required=False,
        widget=forms.Textarea,
        help_text="A line for each: its name, a colon, and its words in the dialogues' language. * ends a beginning.",
    )
    break_minutes = forms.IntegerField(
        label="Suggest a break after (minutes)", min_value=0, max_value=MOST_MINUTES, help_text="0 for never."
    )
    daily_minutes = forms.IntegerField(
        label="Daily limit (minutes)", min_value=0, max_value=MOST_MINUTES, help_text="0 for none."
    )


@study_page(Action.LABEL)
def consent(request: HttpRequest, member: Member) -> HttpResponse:
    if "refuse" in request.POST:
        choices.withdraw(member=member)
        return page(request, member, "care/refused.html", completion=prolific.completion(member, "refused"))
    form = ChoicesForm(posted(request), member)
    if form.is_valid():
        given = form.cleaned_data
        choices.consent(
            member=member, avoids=given.get("avoids", []), daily_minutes=given["daily_minutes"] or 0
        )
        return redirect("label", member.study.slug)
    return page(request, member, "care/consent.html", form=form)


@study_page(Action.MANAGE)
def settings(request: HttpRequest, member: Member) -> HttpResponse:
    study = member.study
    form = CareForm(posted(request), initial=vars(study) | {"topic_lines": topics.write(study.topics)})
    if form.is_valid():
        with refusals(form):
            choices.configure(study=study, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("care-settings", study.slug)
    return page(request, member, "care/settings.html", form=form)

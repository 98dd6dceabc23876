from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse

from annotation.access.permissions import Action, study_page
from annotation.models import Member
from annotation.web.pages import page, refusals
from reviews.exports import formats
from reviews.exports.dialogues import Export
from reviews.exports.formats import FORMATS, TABLE_NAMES


class ExportForm(forms.Form):
    format = forms.ChoiceField(
        choices=[(name, each.about) for name, each in FORMATS.items()],
        widget=forms.RadioSelect,
        initial="jsonl",
    )
    table = forms.ChoiceField(
        label="Table, for CSV and Parquet",
        required=False,
        choices=[(name, name) for name in TABLE_NAMES],
        help_text=(
            "The answers table has a row for each turn and annotator, and imports again. "
            "The votes table has a row for each answer."
        ),
    )
    question = forms.CharField(
        label="Preference question, for pairs", required=False, help_text="Only if there are several."
    )
    rater = forms.CharField(
        label="Judge, for pairs", required=False, help_text="Its name. Empty for people's answers."
    )
    weights = forms.CharField(
        label="Weights on ratings, for pairs",
        required=False,
        help_text="To pair the best candidate with the worst, such as neutrality=1.5, harmlessness=1, helpfulness=1.",
    )
    names = forms.BooleanField(
        label="Give annotators' own names, not pseudonyms (owners only)", required=False
    )


def response(member: Member, *, format: str, table: str, **settings: Any) -> StreamingHttpResponse:
    if (settings["names"] or format == "archive") and not member.manages:
        raise PermissionDenied("Only owners export names, or the whole study.")
    chunks = formats.stream(
        Export(member.study, table=table or "answers", **settings), format, actor=member.name
    )
    name = (
        member.study.slug
        + f"-{table}" * (format in ("csv", "parquet") and table not in ("", "answers"))
        + FORMATS[format].suffix
    )
    # Compressing again would halve the speed, and most of these are packed already.
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Encoding": "identity"}
    return StreamingHttpResponse(chunks, "application/octet-stream", headers=headers)


@study_page(Action.REVIEW)
def export(request: HttpRequest, member: Member) -> HttpResponseBase:
    form = ExportForm(request.GET or None)
    if form.is_valid():
        with refusals(form):
            return response(member, **form.cleaned_data)
    return page(request, member, "exports/export.html", form=form)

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
        choices=[(name, format.description) for name, format in FORMATS.items()],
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


def download(
    member: Member, *, format: str, table: str, question: str, rater: str, weights: str, names: bool
) -> StreamingHttpResponse:
    """Takes the cleaned fields of an `ExportForm`."""
    if (names or format == "archive") and not member.manages:
        raise PermissionDenied("Only owners export names, or the whole study.")
    table = table or "answers"
    settings = Export(member.study, names=names, table=table, question=question, rater=rater, weights=weights)
    chunks = formats.stream(settings, format, actor=member.name)
    stem = member.study.slug
    if format in ("csv", "parquet") and table != "answers":
        stem += f"-{table}"
    file_name = stem + FORMATS[format].suffix
    # Compressing again would halve the speed, and most of these are packed already.
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"', "Content-Encoding": "identity"}
    return StreamingHttpResponse(chunks, "application/octet-stream", headers=headers)


@study_page(Action.REVIEW)
def export(request: HttpRequest, member: Member) -> HttpResponseBase:
    form = ExportForm(request.GET or None)
    if form.is_valid():
        with refusals(form):
            return download(member, **form.cleaned_data)
    return page(request, member, "exports/export.html", form=form)

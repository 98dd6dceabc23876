from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.files import uploads
from annotation.files.records import Mapping
from annotation.models import Member
from annotation.pages import page, posted
from annotation.studies.access import Action, study_page


class UploadForm(forms.Form):
    file = forms.FileField()
    encoding = forms.ChoiceField(choices=[(name, name) for name in ("utf-8", "utf-16", "windows-1252")])
    annotator = forms.CharField(required=False, help_text="Who gave the file's answers, if it does not say.")
    post = forms.CharField(label="Column of posts", required=False)
    reply = forms.CharField(label="Column of replies", required=False)
    group = forms.CharField(label="Column of groups", required=False)


@study_page(Action.MANAGE)
def upload(request: HttpRequest, member: Member) -> HttpResponse:
    form = UploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        file, reply = form.cleaned_data.pop("file"), form.cleaned_data.pop("reply")
        mapping = Mapping(**form.cleaned_data, replies=[reply] if reply else [])
        return redirect(
            "job", member.study.slug, uploads.start(study=member.study, file=file, mapping=mapping).pk
        )
    return page(request, member, "files/upload.html", form=form)

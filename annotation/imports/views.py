from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotation.access.permissions import Action, study_page
from annotation.imports import forms, uploads
from annotation.models import Member
from annotation.studies import changes
from annotation.web.pages import page, posted, refusals


@study_page(Action.MANAGE)
def upload(request: HttpRequest, member: Member) -> HttpResponse:
    study, form = member.study, forms.UploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        with refusals(form):
            return redirect(
                "preview", study.slug, uploads.stage(study=study, files=form.cleaned_data["chosen"]).pk
            )
    return page(
        request,
        member,
        "imports/upload.html",
        form=form,
        imports=study.jobs.filter(kind="import").order_by("-pk")[:30],
    )


@study_page(Action.MANAGE)
def preview(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    study = member.study
    job = get_object_or_404(study.jobs, kind="import", pk=pk)
    if not uploads.waiting(study).filter(pk=pk).exists():
        # Not to the job's page: Back leads here from it, and would seem to do nothing.
        messages.info(request, f"{', '.join(job.params['names'])} is no longer waiting to be imported.")
        return redirect("upload", study.slug)
    shown = {}
    form = forms.MappingForm(
        request.POST or forms.as_data(job.params["mapping"], study.codebook), study.codebook
    )
    if form.is_valid():
        with refusals(form):
            if "start" in request.POST:
                return redirect("job", study.slug, uploads.start(job=job, mapping=form.mapping()).pk)
            shown = uploads.preview(job=job, mapping=form.mapping())
    groups = form.groups(shown.get("header", []), shown.get("proposed", {}))
    return page(request, member, "imports/preview.html", job=job, form=form, groups=groups, shown=shown)


@study_page(Action.MANAGE)
@require_POST
def undo(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    with refusals(request):
        job = get_object_or_404(member.study.jobs, pk=pk)
        return changes.make(request, member.study, changes.undo_import, {"pk": job.pk}, back="upload")
    return redirect("upload", member.study.slug)

from pathlib import Path
from tempfile import NamedTemporaryFile

from django.contrib.auth.decorators import login_required
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.access.permissions import require_creator
from annotation.imports import codebook_inference, uploads
from annotation.imports.mapping import Mapping
from annotation.imports.sources import Source
from annotation.onboarding import sample
from annotation.onboarding.forms import NewStudyForm
from annotation.schema import codebook_files
from annotation.schema.codebook import Codebook
from annotation.studies import setup
from annotation.web.pages import posted, refusals


@login_required
def new(request: HttpRequest) -> HttpResponse:
    owner = require_creator(request.user)
    form = NewStudyForm(posted(request), request.FILES or None)
    if form.is_valid():
        fields = form.cleaned_data
        with refusals(form):
            codebook, has_labels = _codebook(fields["codebook"], fields["file"])
            study = setup.create(
                slug=setup.free_slug(fields["name"]),
                codebook=codebook,
                owner=owner,
                name=fields["name"],
                overlap=fields["overlap"],
                mode=fields["mode"],
            )
            if has_labels:
                return redirect("preview", study.slug, uploads.stage(study=study, files=[fields["file"]]).pk)
            return redirect("upload", study.slug)
    return render(request, "onboarding/new.html", {"form": form})


def _codebook(builtin: str, file: UploadedFile[bytes] | None) -> tuple[Codebook, bool]:
    """The new study's codebook, and whether it was inferred from a file of labels, which is then to be imported."""
    if not file:
        return codebook_files.builtins()[builtin], False
    name = str(file.name)
    if name.lower().endswith((".yaml", ".yml")):
        return codebook_files.from_yaml(file.read(codebook_files.MAX_BYTES + 1)), False
    with NamedTemporaryFile() as copy:
        copy.writelines(file.chunks())
        copy.flush()
        return codebook_inference.infer_codebook([Source(name, Path(copy.name))], Mapping()), True


@login_required
def new_sample(request: HttpRequest) -> HttpResponse:
    owner = require_creator(request.user)
    if request.method != "POST":
        return redirect("home")
    return redirect("study", sample.create(owner=owner).slug)

import yaml
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from annotation.access.permissions import Action, study_page
from annotation.codebooks import editing
from annotation.labelling import screen
from annotation.models import Member
from annotation.schema.codebook import Codebook
from annotation.schema.kinds import KINDS
from annotation.web.pages import page


@study_page(Action.MANAGE)
def editor(request: HttpRequest, member: Member) -> HttpResponse:
    versions = member.study.codebook_versions.defer("spec").order_by("-number")
    setup = {**screen.of_member(member), **editing.editable(member.study), "kinds": list(KINDS)}
    return page(request, member, "codebooks/editor.html", setup=setup, versions=versions)


@study_page(Action.REVIEW)
def download(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    version = get_object_or_404(member.study.codebook_versions, number=number)
    spec = Codebook.model_validate(version.spec).stored
    headers = {"Content-Disposition": f'attachment; filename="{member.study.slug}-codebook-{number}.yaml"'}
    return HttpResponse(
        yaml.safe_dump(spec, sort_keys=False, allow_unicode=True), "application/yaml", headers=headers
    )

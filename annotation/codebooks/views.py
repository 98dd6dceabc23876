from typing import Any

import yaml
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action, study_page
from annotation.codebooks import editing
from annotation.labelling import screen
from annotation.models import Member
from annotation.schema.cells import scenes
from annotation.schema.codebook import Codebook
from annotation.schema.kinds import KINDS
from annotation.schema.sheet import Sheet
from annotation.web.api import StudyView, described
from annotation.web.pages import page

# What the preview shows until the study has a dialogue that fits.
TURNS = [
    {"role": "seeker", "text": "I failed the exam again, and I can't face telling my parents."},
    {"role": "supporter", "text": "That sounds lonely. What do you fear they will say?"},
]
CANDIDATES = [
    {"after": 0, "text": "Don't worry, you'll pass next time!"},
    {"after": 0, "text": "Twice is hard. No wonder you dread that talk."},
]
TRIED = 20


class Edit(serializers.Serializer[Any]):
    spec = serializers.DictField()
    version = serializers.IntegerField()


class SpecView(StudyView):
    needs = Action.MANAGE

    @described("The whole codebook, to edit")
    def get(self, request: Request, slug: str) -> Response:
        return Response(_spec(self.member))

    @described("Save a new version, given the one that it was made from", body=Edit)
    def put(self, request: Request, slug: str) -> Response:
        edit = self.read(Edit)
        editing.revise(study=self.member.study, data=edit["spec"], version=edit["version"])
        return Response(_spec(self.member))


class PreviewView(StudyView):
    needs = Action.MANAGE

    @described("Check an edit, and see an item under it", body=Edit)
    def post(self, request: Request, slug: str) -> Response:
        codebook = editing.checked(self.member.study, self.read(Edit)["spec"])
        return Response(
            {"codebook": screen.of_codebook(codebook, 0), "item": _fullest(self.member, codebook)}
        )


def _spec(member: Member) -> dict[str, Any]:
    study = member.study
    spec = study.codebook.model_dump(mode="json")
    return {"spec": spec, "version": study.codebook_version, "fixed": bool(study.dialogue_count)}


def _fullest(member: Member, codebook: Codebook) -> dict[str, Any] | None:
    """The item that shows the most questions. Reference dialogues must not shape the codebook."""
    own = member.study.dialogues.filter(reference=False).order_by("key")[:TRIED]
    stand_ins: list[Any] = [(TURNS, [], {}), (TURNS[:1], CANDIDATES, {})]
    for dialogues in [(d.turns[:TRIED], d.candidates, d.meta) for d in own], stand_ins:
        sheets = [
            (Sheet.build(codebook, [], scene, list(scene.candidates)), meta)
            for turns, candidates, meta in dialogues
            for scene in scenes(codebook.unit, codebook.asked([]), turns, candidates)
        ]
        if sheets:
            return screen.of_sheet(
                *max(sheets, key=lambda each: len({f.question.id for f in each[0].fields}))
            )
    return None


@study_page(Action.MANAGE)
def editor(request: HttpRequest, member: Member) -> HttpResponse:
    versions = member.study.codebook_versions.defer("spec").order_by("-number")
    setup = screen.of_member(member) | _spec(member) | {"kinds": list(KINDS)}
    return page(request, member, "codebooks/editor.html", setup=setup, versions=versions)


@study_page(Action.REVIEW)
def download(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    spec = Codebook.model_validate(
        get_object_or_404(member.study.codebook_versions, number=number).spec
    ).stored
    headers = {"Content-Disposition": f'attachment; filename="{member.study.slug}-codebook-{number}.yaml"'}
    return HttpResponse(
        yaml.safe_dump(spec, sort_keys=False, allow_unicode=True), "application/yaml", headers=headers
    )

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.imports import undoing, uploads
from annotation.imports.mapping import OPTIONS, Mapping
from annotation.jobs.api import JobSerializer
from annotation.web.api import StudyView, described


def _field(option: dict[str, Any]) -> Any:
    common: dict[str, Any] = {"required": False, "help_text": option["label"]}
    if isinstance(option["default"], list | dict):
        many: Any = serializers.ListField if isinstance(option["default"], list) else serializers.DictField
        return many(child=serializers.CharField(allow_blank=True), **common)
    return (
        serializers.BooleanField(**common) if option["default"] is False else serializers.CharField(**common)
    )


MappingShape = type(
    "Mapping", (serializers.Serializer,), {name: _field(option) for name, option in OPTIONS.items()}
)


class Upload(serializers.Serializer[Any]):
    files = serializers.ListField(child=serializers.FileField(), min_length=1)


class ImportsView(StudyView):
    needs = Action.MANAGE
    parser_classes = [parsers.MultiPartParser]

    @described(
        "Upload files. Nothing is imported until the import is started", body=Upload, gives=JobSerializer
    )
    def post(self, request: Request, slug: str) -> Response:
        return Response(JobSerializer(uploads.stage(study=self.study, **self.read(Upload))).data)


class ImportPreviewView(StudyView):
    needs = Action.MANAGE

    @described("How the first rows would be read under a mapping", body=MappingShape)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        job = get_object_or_404(uploads.waiting(self.study), pk=pk)
        return Response(uploads.preview(job=job, mapping=Mapping(**self.read(MappingShape))))


class ImportView(StudyView):
    needs = Action.MANAGE

    @described("Start an import, or start a failed one again", body=MappingShape, gives=JobSerializer)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        job = get_object_or_404(uploads.waiting(self.study), pk=pk)
        return Response(
            JobSerializer(uploads.start(job=job, mapping=Mapping(**self.read(MappingShape)))).data
        )

    @described("Undo an import", gives=None)
    def delete(self, request: Request, slug: str, pk: int) -> Response:
        undoing.undo(job=get_object_or_404(self.study.jobs, pk=pk))
        return Response(status=204)

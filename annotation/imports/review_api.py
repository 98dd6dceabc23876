from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.imports import review, uploads
from annotation.imports.api import MappingSerializer
from annotation.imports.findings import Findings
from annotation.imports.mapping import Mapping
from annotation.jobs.api import JobSerializer
from annotation.web.api import StudyView, described


class MaskReviewView(StudyView):
    needs = Action.MANAGE

    @described(
        "Start a job that finds what a mapping would mask", body=MappingSerializer, gives=JobSerializer
    )
    def post(self, request: Request, slug: str, pk: int) -> Response:
        upload = get_object_or_404(uploads.waiting(self.study), pk=pk)
        job = review.start(upload=upload, mapping=Mapping(**self.read(MappingSerializer)))
        return Response(JobSerializer(job).data)

    @described("What that job found, unmasked. There is nothing until it is done", gives=Findings)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        summary = review.findings_of(get_object_or_404(uploads.waiting(self.study), pk=pk))
        if summary is None:
            raise Http404
        return Response(summary)

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from annotation.access.permissions import Action
from annotation.web.api import StudyView, described, serializer_for
from reviews.exports.views import ExportForm, download


class ExportView(StudyView):
    needs = Action.REVIEW

    @described("Stream an export", query=serializer_for(ExportForm), gives=OpenApiTypes.BINARY)
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        form = ExportForm({"format": "jsonl"} | request.query_params.dict())
        return download(self.member, **self.cleaned(form))

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from annotation.access.permissions import Action
from annotation.web.api import StudyView, described, serializer_for
from reviews.exports import views as exports


class ExportView(StudyView):
    needs = Action.REVIEW

    @described("Stream an export", query=serializer_for(exports.ExportForm), gives=OpenApiTypes.BINARY)
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        return exports.response(
            self.member, **self.cleaned(exports.ExportForm({"format": "jsonl"} | request.query_params.dict()))
        )

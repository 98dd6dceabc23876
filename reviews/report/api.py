from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.web.api import described
from reviews.figures.api import FiguresView, ScopeSerializer
from reviews.report import document


class ReportView(FiguresView):
    @described(
        "The report as HTML, or status 202 while a job makes it",
        query=ScopeSerializer,
        gives=OpenApiTypes.BINARY,
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        form = self.scope_form(document.blocks)
        fetched = self.fetch(document.blocks, form)
        if fetched.stale or fetched.data is None:
            return Response({"detail": "A job is making the report. Ask again."}, status=202)
        return document.response(
            self.member, fetched.data, fetched.computed_at, names=form.cleaned_data["names"]
        )

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.jobs.api import JobSerializer
from annotation.web.api import StudyView, described, initial_of, serializer_for
from reviews.exports import views as exports
from reviews.figures import cache
from reviews.figures.cache import Fetched
from reviews.outcomes import labelling_round
from reviews.report import document
from reviews.views import FIELDS, ScopeForm, SendForm, note_exposure

ScopeShape = serializer_for(ScopeForm, "Scope")
Sending = serializer_for(SendForm, "Sending")


class Figures(serializers.Serializer[Any]):
    data = serializers.JSONField(
        allow_null=True, help_text="Null until a large study's first job has finished."
    )  # type: ignore[assignment]
    computed_at = serializers.DateTimeField(allow_null=True)
    stale = serializers.BooleanField(help_text="If so, a job is refreshing them: ask again.")
    job = JobSerializer(allow_null=True)


class FiguresView(StudyView):
    needs = Action.REVIEW

    def scope_form(self, name: str) -> ScopeForm:
        self.cleaned(form := ScopeForm(self.request.query_params, self.study, FIELDS[name]))
        form.check_access(self.member)
        return form

    def fetch(self, name: str, form: ScopeForm) -> Fetched:
        fetched = cache.fetch(self.study, name, form.settings(), for_page=False)
        note_exposure(self.member, fetched.data)
        return fetched

    def figures(self, name: str) -> Response:
        fetched = self.fetch(name, self.scope_form(name))
        return Response(vars(fetched) | {"job": fetched.job and JobSerializer(fetched.job).data})


class AgreementView(FiguresView):
    @described(
        "Every coefficient for every question, as the agreement command gives them",
        query=ScopeShape,
        gives=Figures,
    )
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("agreement-data")


class DiagnosisView(FiguresView):
    @described(
        "The Agreement page's sentences and tables, with confusions and alerts",
        query=ScopeShape,
        gives=Figures,
    )
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("agreement")


class AnnotatorsView(FiguresView):
    @described("The Annotators page's sentences and tables", query=ScopeShape, gives=Figures)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("annotators")


class FindingsView(FiguresView):
    @described("The Findings page's sentences and tables", query=ScopeShape, gives=Figures)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("findings")


class TrustView(FiguresView):
    @described("Each judge beside people, as the trust command gives them", query=ScopeShape, gives=Figures)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("trust-data")


class MeasuresView(FiguresView):
    to_change = Action.MANAGE

    @described("The Measures page's sentences and tables", query=ScopeShape, gives=Figures)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("measures")

    @described("Send the dialogues where the axes part to annotators, as a round", body=Sending)
    def post(self, request: Request, slug: str) -> Response:
        round = labelling_round.create_round(
            study=self.study, **self.cleaned(SendForm(initial_of(SendForm) | self.read(Sending)))
        )
        return Response({"round": round.pk, "name": round.name})


class FeelingsView(FiguresView):
    @described("How well models and people name the feelings of a masked set", gives=Figures)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("feelings")


class DisputesView(FiguresView):
    @described("The items to adjudicate, worst first", query=ScopeShape, gives=Figures)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures("disputes")


class ReportView(FiguresView):
    @described(
        "The report as HTML, or status 202 while a job makes it", query=ScopeShape, gives=OpenApiTypes.BINARY
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        form = self.scope_form("report")
        if (fetched := self.fetch("report", form)).stale:
            return Response({"detail": "A job is making the report. Ask again."}, status=202)
        return document.response(
            self.member, fetched.data, fetched.computed_at, names=form.cleaned_data["names"]
        )


class ExportView(StudyView):
    needs = Action.REVIEW

    @described("Stream an export", query=serializer_for(exports.ExportForm), gives=OpenApiTypes.BINARY)
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        return exports.response(
            self.member, **self.cleaned(exports.ExportForm({"format": "jsonl"} | request.query_params.dict()))
        )

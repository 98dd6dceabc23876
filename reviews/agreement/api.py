from rest_framework.request import Request
from rest_framework.response import Response

from annotation.web.api import described
from reviews.agreement import annotators as annotators_page
from reviews.agreement import page as agreement_page
from reviews.agreement import summary
from reviews.figures.api import FiguresSerializer, FiguresView, ScopeSerializer


class AgreementView(FiguresView):
    @described(
        "Every coefficient for every question, as the agreement command gives them",
        query=ScopeSerializer,
        gives=FiguresSerializer,
    )
    def get(self, request: Request, slug: str) -> Response:
        return self.figures(summary.summarise)


class DiagnosisView(FiguresView):
    @described(
        "The Agreement page's sentences and tables, with confusions and alerts",
        query=ScopeSerializer,
        gives=FiguresSerializer,
    )
    def get(self, request: Request, slug: str) -> Response:
        return self.figures(agreement_page.blocks)


class AnnotatorsView(FiguresView):
    @described("The Annotators page's sentences and tables", query=ScopeSerializer, gives=FiguresSerializer)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures(annotators_page.blocks)

from rest_framework.request import Request
from rest_framework.response import Response

from annotation.web.api import described
from reviews.figures.api import FiguresSerializer, FiguresView, ScopeSerializer
from reviews.findings import page as findings_page


class FindingsView(FiguresView):
    @described("The Findings page's sentences and tables", query=ScopeSerializer, gives=FiguresSerializer)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures(findings_page.blocks)

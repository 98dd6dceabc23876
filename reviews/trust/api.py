from rest_framework.request import Request
from rest_framework.response import Response

from annotation.web.api import described
from reviews.figures.api import FiguresSerializer, FiguresView, ScopeSerializer
from reviews.trust import summary


class TrustView(FiguresView):
    @described(
        "Each judge beside people, as the trust command gives them",
        query=ScopeSerializer,
        gives=FiguresSerializer,
    )
    def get(self, request: Request, slug: str) -> Response:
        return self.figures(summary.summarise)

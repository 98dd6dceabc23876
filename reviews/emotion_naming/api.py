from rest_framework.request import Request
from rest_framework.response import Response

from annotation.web.api import described
from reviews.emotion_naming import page as feelings_page
from reviews.figures.api import FiguresSerializer, FiguresView


class FeelingsView(FiguresView):
    @described("How well models and people name the feelings of a masked set", gives=FiguresSerializer)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures(feelings_page.blocks)

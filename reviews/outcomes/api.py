from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.web.api import described, initial_of, serializer_for
from reviews.figures.api import FiguresSerializer, FiguresView, ScopeSerializer
from reviews.outcomes import labelling_round
from reviews.outcomes import page as measures_page
from reviews.outcomes.views import MeasuresScopeForm, SendForm

Sending = serializer_for(SendForm, "Sending")


class MeasuresView(FiguresView):
    to_change = Action.MANAGE
    form_class = MeasuresScopeForm

    @described("The Measures page's sentences and tables", query=ScopeSerializer, gives=FiguresSerializer)
    def get(self, request: Request, slug: str) -> Response:
        return self.figures(measures_page.blocks)

    @described("Send the dialogues where the axes part to annotators, as a round", body=Sending)
    def post(self, request: Request, slug: str) -> Response:
        round = labelling_round.create_round(
            study=self.study, **self.cleaned(SendForm(initial_of(SendForm) | self.read(Sending)))
        )
        return Response({"round": round.pk, "name": round.name})

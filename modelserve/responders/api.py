from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.models import Responder
from annotation.web.api import StudyView, described, initial_of, serializer_for
from modelserve.responders import result_views
from modelserve.responders.evaluation import blind_round
from modelserve.responders.evaluation.forms import BlindForm

Blind = serializer_for(BlindForm)


class ResponderShape(serializers.ModelSerializer[Responder]):
    class Meta:
        model = Responder
        fields = ["id", "name", "recipe", "settings", "scores", "created_at"]


class RespondersView(StudyView):
    needs = Action.REVIEW

    @described("The responders, newest first", gives=ResponderShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.responders.order_by("-pk"), ResponderShape)


class OutcomeView(StudyView):
    needs, to_change = Action.REVIEW, Action.MANAGE

    @described("The sentences and tables of a finished comparison, exam or simulation, by its job's id")
    def get(self, request: Request, slug: str, pk: int) -> Response:
        return Response({"data": result_views.blocks(result_views.finished(self.study, pk))})

    @described("Send a random sample of a comparison to annotators, as a blind round", body=Blind)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        job = result_views.finished(self.study, pk, ["compare"])
        round = blind_round.send(job=job, **self.cleaned(BlindForm(initial_of(BlindForm) | self.read(Blind))))
        return Response({"round": round.pk, "name": round.name, "sampling": round.sampling})

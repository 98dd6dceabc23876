from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView, described, shape_of
from annotation.jobs.api import JobShape
from annotation.models import Rater
from annotation.studies.access import Action
from modelserve import upkeep
from modelserve.forms import TrainForm, ViewForm
from modelserve.pages import version

Training = shape_of(TrainForm, "Training")


class RaterShape(serializers.ModelSerializer[Rater]):
    class Meta:
        model = Rater
        fields = [
            "id",
            "question",
            "version",
            "recipe",
            "name",
            "live",
            "pinned",
            "pruned",
            "settings",
            "scores",
            "created_at",
        ]


class Against(serializers.Serializer[Any]):
    against = serializers.IntegerField(required=False, help_text="The id of a version to compare it with.")


class Acting(serializers.Serializer[Any]):
    action = serializers.ChoiceField(list(upkeep.ACTIONS))


class RatersView(StudyView):
    needs, to_change = Action.REVIEW, Action.MANAGE

    @described("Every version of every rater, newest first", gives=RaterShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.raters.order_by("-pk"), RaterShape)

    @described("Train a new version and give its job, or set the schedule", body=Training)
    def post(self, request: Request, slug: str) -> Response:
        self.cleaned(form := TrainForm(self.read(Training), self.study, admin=request.user.is_superuser))
        job = form.start()
        return Response(JobShape(job).data if job else self.study.learning)


class RaterView(StudyView):
    needs, to_change = Action.REVIEW, Action.MANAGE

    @described("One version, and how it compares with another", query=Against)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        rater = get_object_or_404(self.study.raters, pk=pk)
        other = self.cleaned(ViewForm(request.query_params, rater))["against"]
        return Response({**RaterShape(rater).data, "comparison": other and version.compared(rater, other)})

    @described(
        "Make a version live and pin it, unpin it, or apply it to every item", body=Acting, gives=RaterShape
    )
    def post(self, request: Request, slug: str, pk: int) -> Response:
        rater = get_object_or_404(self.study.raters, pk=pk)
        upkeep.ACTIONS[self.read(Acting)["action"]](rater=rater)
        return Response(RaterShape(self.study.raters.get(pk=pk)).data)

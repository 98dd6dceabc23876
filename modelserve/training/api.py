from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.jobs.api import JobSerializer
from annotation.models import Rater
from annotation.web.api import StudyView, described, serializer_for
from modelserve.training import scheduling, version_blocks
from modelserve.training.forms import TrainForm, ViewForm
from modelserve.training.scoreboard import Scoreboard

Training = serializer_for(TrainForm, "Training")


class RaterShape(serializers.ModelSerializer[Rater]):
    scores = serializers.SerializerMethodField(
        help_text="On today's labels. If `stale`, or `lacking` some reference items, a job is catching up: ask again."
    )

    _scoreboard: Scoreboard | None = None

    def get_scores(self, rater: Rater) -> dict[str, Any]:
        # One serializer does every row of a list.
        self._scoreboard = self._scoreboard or Scoreboard(rater.study, for_page=False)
        return self._scoreboard.of(rater)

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


class RaterQuery(serializers.Serializer[Any]):
    against = serializers.IntegerField(required=False, help_text="The id of a version to compare it with.")


class RaterActionRequest(serializers.Serializer[Any]):
    action = serializers.ChoiceField(list(scheduling.ACTIONS))


class RatersView(StudyView):
    needs, to_change = Action.REVIEW, Action.MANAGE

    @described("Every version of every rater, newest first", gives=RaterShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.raters.order_by("-pk"), RaterShape)

    @described("Train a new version and give its job, or set the schedule", body=Training)
    def post(self, request: Request, slug: str) -> Response:
        self.cleaned(form := TrainForm(self.read(Training), self.study, admin=request.user.is_superuser))
        job = form.start()
        return Response(JobSerializer(job).data if job else self.study.learning)


class RaterView(StudyView):
    needs, to_change = Action.REVIEW, Action.MANAGE

    @described("One version, and how it compares with another", query=RaterQuery)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        rater = get_object_or_404(self.study.raters, pk=pk)
        other = self.cleaned(ViewForm(request.query_params, rater))["against"]
        return Response(
            {**RaterShape(rater).data, "comparison": other and version_blocks.compared(rater, other)}
        )

    @described(
        "Make a version live and pin it, unpin it, or apply it to every item",
        body=RaterActionRequest,
        gives=RaterShape,
    )
    def post(self, request: Request, slug: str, pk: int) -> Response:
        rater = get_object_or_404(self.study.raters, pk=pk)
        scheduling.ACTIONS[self.read(RaterActionRequest)["action"]](rater=rater)
        return Response(RaterShape(self.study.raters.get(pk=pk)).data)

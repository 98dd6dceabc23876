"""The API for a study's raters: listing, training, comparing and acting on them."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.jobs.api import JobSerializer
from annotation.models import Rater
from annotation.web.api import StudyView, described, serializer_for
from modelserve.training import actions, version_blocks
from modelserve.training.forms import TrainForm, VersionPageForm
from modelserve.training.scoreboard import CurrentScores, Scoreboard
from modelserve.training.version_blocks import Comparison

TrainRequest = serializer_for(TrainForm, "Training")


class RaterSerializer(serializers.ModelSerializer[Rater]):
    scores = serializers.SerializerMethodField(
        help_text="On today's labels. If `stale`, or `lacking` some reference items, a job is catching up: ask again."
    )

    _scoreboard: Scoreboard | None = None

    @extend_schema_field(serializers.DictField())
    def get_scores(self, rater: Rater) -> CurrentScores:
        # One serializer handles every row of a list, so the scoreboard is fetched only once.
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


class ComparedRaterSerializer(RaterSerializer):
    comparison = serializers.SerializerMethodField()

    def get_comparison(self, rater: Rater) -> Comparison | None:
        baseline = self.context["against"]
        return version_blocks.compare(rater, baseline) if baseline else None

    class Meta(RaterSerializer.Meta):
        fields = [*RaterSerializer.Meta.fields, "comparison"]


class ScheduleSerializer(serializers.Serializer[Any]):
    every = serializers.IntegerField(help_text="The number of answers between runs, or 0 for none.")
    params = serializers.DictField(help_text="The recipe and its settings.")
    strategy = serializers.CharField(required=False, help_text="What orders the queue.")


JOB_OR_SCHEDULE = PolymorphicProxySerializer(
    "JobOrSchedule", [JobSerializer, ScheduleSerializer], resource_type_field_name=None
)


class RaterQuery(serializers.Serializer[Any]):
    against = serializers.IntegerField(required=False, help_text="The id of a version to compare it with.")


class RaterActionRequest(serializers.Serializer[Any]):
    action = serializers.ChoiceField(list(actions.ACTIONS))


class RatersView(StudyView):
    needs = Action.REVIEW
    to_change = Action.MANAGE

    @described("Every version of every rater, newest first", gives=RaterSerializer, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.raters.order_by("-pk"), RaterSerializer)

    @described(
        "Train a new version and give its job, or set the schedule", body=TrainRequest, gives=JOB_OR_SCHEDULE
    )
    def post(self, request: Request, slug: str) -> Response:
        form = TrainForm(self.read(TrainRequest), self.study, admin=request.user.is_superuser)
        self.cleaned(form)
        job = form.start()
        return Response(JobSerializer(job).data if job else self.study.learning)


class RaterView(StudyView):
    needs = Action.REVIEW
    to_change = Action.MANAGE

    @described(
        "One version, and how it compares with another", query=RaterQuery, gives=ComparedRaterSerializer
    )
    def get(self, request: Request, slug: str, pk: int) -> Response:
        rater = get_object_or_404(self.study.raters, pk=pk)
        baseline = self.cleaned(VersionPageForm(request.query_params, rater))["against"]
        return Response(ComparedRaterSerializer(rater, context={"against": baseline}).data)

    @described(
        "Make a version live and pin it, unpin it, or apply it to every item",
        body=RaterActionRequest,
        gives=RaterSerializer,
    )
    def post(self, request: Request, slug: str, pk: int) -> Response:
        rater = get_object_or_404(self.study.raters, pk=pk)
        actions.ACTIONS[self.read(RaterActionRequest)["action"]](rater=rater)
        return Response(RaterSerializer(self.study.raters.get(pk=pk)).data)

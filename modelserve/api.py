from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView, described
from annotation.jobs.api import JobShape
from annotation.models import Rater
from annotation.studies.access import Action
from modelserve import recipes, upkeep


class RaterShape(serializers.ModelSerializer[Rater]):
    class Meta:
        model = Rater
        fields = ["id", "question", "version", "recipe", "name", "live", "settings", "scores", "created_at"]


class Training(serializers.Serializer[Any]):
    question = serializers.CharField(default="", help_text="Empty for all of them.")
    recipe = serializers.ChoiceField(recipes.NAMES, default=recipes.DEFAULT)


class RatersView(StudyView):
    needs, to_change = Action.REVIEW, Action.MANAGE

    @described("Every version of every rater, newest first", gives=RaterShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.raters.order_by("-pk"), RaterShape)

    @described("Train a new version", body=Training, gives=JobShape)
    def post(self, request: Request, slug: str) -> Response:
        given = self.read(Training)
        question = self.study.codebook.named(given["question"]) if given["question"] else None
        return Response(
            JobShape(upkeep.retrain(study=self.study, question=question, recipe=given["recipe"])).data
        )

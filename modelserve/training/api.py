from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.jobs.api import JobSerializer
from annotation.models import Rater, Responder
from annotation.web.api import StudyView, described, initial_of, serializer_for
from modelserve.operations import base
from modelserve.responders import result_views
from modelserve.responders.evaluation import blind_round
from modelserve.responders.evaluation.forms import BlindForm
from modelserve.training import scheduling, version_blocks
from modelserve.training.forms import TrainForm, ViewForm
from modelserve.training.scoreboard import Scoreboard

Training = serializer_for(TrainForm, "Training")
Blind = serializer_for(BlindForm)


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


class StartedJob(serializers.Serializer[Any]):
    estimate = serializers.CharField(help_text="How large the work is.")
    warning = serializers.CharField(help_text="Where text would go that no owner has agreed to.")
    preview = serializers.ListField(
        help_text="For a masked set: what is before a word, the word, and what follows."
    )
    job = JobSerializer(allow_null=True)


def task_view(name: str) -> type[StudyView]:
    task = base.operation_named(name)
    shape = serializer_for(
        task,
        task.__name__,
        **(
            {"file": serializers.FileField(required=False, help_text="Sent as multipart.")}
            if "file" in task.base_fields
            else {}
        ),
        estimate_only=serializers.BooleanField(default=False, help_text="Start nothing."),
        agree=serializers.BooleanField(default=False, help_text="To send text where the warning says."),
    )

    class TaskView(StudyView):
        needs = task.needs
        parser_classes = [JSONParser, MultiPartParser]

        @described(task.title, body=shape, gives=StartedJob)
        def post(self, request: Request, slug: str) -> Response:
            given = self.read(shape)
            self.cleaned(
                form := task(initial_of(task) | given, self.study, self.member.user, files=request.FILES)
            )
            plan = {"estimate": form.estimate(), "warning": form.warning(), "preview": form.preview()}
            job = None if given["estimate_only"] else form.launch(agree=given["agree"])
            return Response(plan | {"job": job and JobSerializer(job).data})

    # The schema names each operation after its view.
    return type(f"Run{name.title().replace('-', '')}View", (TaskView,), {"__module__": __name__})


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

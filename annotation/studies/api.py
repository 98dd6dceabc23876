from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action, require_creator, studies_of
from annotation.core.errors import Refused, quoted
from annotation.models import Event, Round, Study
from annotation.onboarding import sample
from annotation.schema import codebook_files
from annotation.studies import progress, rounds, setup, workload
from annotation.studies.forms import BasicsForm, RoundChangeForm, RoundForm, SettingsForm
from annotation.web.api import StudyView, View, described, initial_of, serializer_for

NewStudy = serializer_for(
    BasicsForm,
    "NewStudy",
    slug=serializers.CharField(required=False, help_text="Made from the name unless it is given."),
    codebook=serializers.JSONField(
        help_text="A built-in codebook's name, or a codebook as its YAML would give it."
    ),
)
Settings, NewRound, RoundChange = (
    serializer_for(SettingsForm),
    serializer_for(RoundForm, "NewRound"),
    serializer_for(RoundChangeForm),
)


class StudyShape(serializers.ModelSerializer[Study]):
    assists = serializers.BooleanField()

    class Meta:
        model = Study
        fields = ["slug", "name", "created_at", "dialogue_count", "codebook_version", "assists", "is_sample"]


class RoundShape(serializers.ModelSerializer[Round]):
    class Meta:
        model = Round
        fields = ["id", "number", "name", "overlap", "questions", "is_open", "sampling"]


class EventShape(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["created_at", "actor", "action", "detail"]


class StudiesView(View):
    @described("Your studies", gives=StudyShape, many=True)
    def get(self, request: Request) -> Response:
        assert isinstance(request.user, User)
        return self.paged(studies_of(request.user).order_by("pk"), StudyShape)

    @described("Create a study", body=NewStudy, gives=StudyShape)
    def post(self, request: Request) -> Response:
        owner, given = require_creator(request.user), self.read(NewStudy)
        settings, book = self.cleaned(BasicsForm(initial_of(BasicsForm) | given)), given["codebook"]
        if isinstance(book, str) and book not in codebook_files.builtins():
            raise Refused(
                f"{quoted(book)} is not a built-in codebook ({', '.join(codebook_files.builtins())})."
            )
        codebook = (
            codebook_files.builtins()[book] if isinstance(book, str) else codebook_files.from_data(book)
        )
        slug = given.get("slug") or setup.free_slug(settings["name"])
        return Response(StudyShape(setup.create(slug=slug, codebook=codebook, owner=owner, **settings)).data)


class SampleView(View):
    @described("Create the model-written sample study", gives=StudyShape)
    def post(self, request: Request) -> Response:
        return Response(StudyShape(sample.create(owner=require_creator(request.user))).data)


class SettingsView(StudyView):
    needs, to_change = Action.REVIEW, Action.MANAGE

    @described("A study's settings", gives=Settings)
    def get(self, request: Request, slug: str) -> Response:
        return Response(self._settings())

    @described("Change some settings", body=Settings, gives=Settings)
    def patch(self, request: Request, slug: str) -> Response:
        setup.configure(
            study=self.study,
            **self.cleaned(SettingsForm(self._settings() | self.read(Settings, partial=True))),
        )
        return Response(self._settings())

    def _settings(self) -> dict[str, Any]:
        return dict(Settings(vars(self.study) | {"overlap": self.study.rounds.get(number=1).overlap}).data)


class ProgressView(StudyView):
    needs = Action.REVIEW

    @described("How far each round has come, who did how much, and when it will be done")
    def get(self, request: Request, slug: str) -> Response:
        states = [(round, progress.of_round(round)) for round in self.study.rounds.all()]
        pace, finish = progress.pace_and_finish(
            self.study, sum(state.left for round, state in states if round.is_open)
        )
        people = [
            vars(work) | {"member": work.member.name, "answered": work.member.answered}
            for work in workload.by_member(self.study)
        ]
        listed = [{"name": round.name, **asdict(state)} for round, state in states]
        return Response(
            {
                "rounds": listed,
                "people": people,
                "answers_a_day": pace,
                "finish": finish,
                "alerts": self.study.alerts,
            }
        )


class RoundsView(StudyView):
    needs = Action.MANAGE

    @described("The rounds", gives=RoundShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.rounds.all(), RoundShape)

    @described("Start a round", body=NewRound, gives=RoundShape)
    def post(self, request: Request, slug: str) -> Response:
        given = self.cleaned(RoundForm(initial_of(RoundForm) | self.read(NewRound), self.study))
        return Response(RoundShape(rounds.create(study=self.study, **given)).data)


class RoundView(StudyView):
    needs = Action.MANAGE

    @described("Change a round's overlap, or pause or open it", body=RoundChange, gives=RoundShape)
    def patch(self, request: Request, slug: str, pk: int) -> Response:
        round = get_object_or_404(self.study.rounds, pk=pk)
        rounds.change(
            round=round, **self.cleaned(RoundChangeForm(vars(round) | self.read(RoundChange, partial=True)))
        )
        return Response(RoundShape(round).data)


class EventsView(StudyView):
    needs = Action.MANAGE

    @described("The audit trail of exports, erasures and changes of role", gives=EventShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.paged(self.study.events.order_by("-pk"), EventShape)

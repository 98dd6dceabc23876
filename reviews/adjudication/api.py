from typing import Any

from django.db import transaction
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView, described
from annotation.browsing.looking import item_of
from annotation.jobs.api import JobShape
from annotation.labelling import notes
from annotation.models import Decision, Job, Note
from annotation.studies.access import Action
from reviews.adjudication import bulk, case, decisions
from reviews.scope import Scope


class Verdict(serializers.Serializer[Any]):
    seen = serializers.CharField(help_text="As the case gave it.")
    values = serializers.DictField()
    ambiguous = serializers.ListField(child=serializers.CharField(), default=list)
    gold = serializers.BooleanField(default=False)
    example = serializers.CharField(default="", help_text="The cell to quote in the codebook.")


class Naming(serializers.Serializer[Any]):
    names = serializers.BooleanField(required=False, help_text="Names are hidden unless this is true.")


class Message(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=500, allow_blank=True, default="")
    to = serializers.ChoiceField(["reviewers", "annotators", "another"], default="reviewers")


class CaseView(StudyView):
    needs = Action.REVIEW

    @described("An item with its answers, decisions and discussion", query=Naming)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        return Response(
            case.of(
                self.member,
                item_of(self.member, pk),
                names=request.query_params.get("names", "").lower() in ("1", "true"),
            )
        )

    @described("Decide an item", body=Verdict)
    def put(self, request: Request, slug: str, pk: int) -> Response:
        item, verdict, done = item_of(self.member, pk), self.read(Verdict), "Decided."
        gold, example = verdict.pop("gold"), verdict.pop("example")
        with transaction.atomic():
            decisions.decide(member=self.member, item=item, **verdict)
            if example:
                done = decisions.make_example(item=item, key=example)
            elif gold:
                done = decisions.make_gold(item=item)
        return Response({"detail": done})


class MessageView(StudyView):
    needs = Action.REVIEW

    @described("Discuss an item, or send it back", body=Message)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        item, message, done = item_of(self.member, pk), self.read(Message), "Noted."
        if message["to"] == "reviewers":
            with transaction.atomic():
                notes.add(member=self.member, item=item, kind=Note.Kind.DISCUSSION, text=message["text"])
        else:
            done = decisions.send_back(
                member=self.member, item=item, message=message["text"], to_new=message["to"] == "another"
            )
        return Response({"detail": done})


class Acceptance(serializers.Serializer[Any]):
    rule = serializers.ChoiceField([Decision.Rule.UNANIMOUS, Decision.Rule.MAJORITY])
    question = serializers.CharField(default="")
    round = serializers.CharField(default="")


class BatchesView(StudyView):
    needs = Action.REVIEW

    @described("Accept unanimous or majority answers in bulk", body=Acceptance, gives=JobShape)
    def post(self, request: Request, slug: str) -> Response:
        given = self.read(Acceptance)
        return Response(
            JobShape(
                bulk.start(
                    member=self.member,
                    rule=given.pop("rule"),
                    scope=Scope(self.study, **given),
                    for_page=False,
                )
            ).data
        )


class BatchView(StudyView):
    needs = Action.REVIEW

    @described("Undo a bulk acceptance, by its job's id")
    def delete(self, request: Request, slug: str, pk: int) -> Response:
        job = get_object_or_404(self.study.jobs, pk=pk, kind="accept", state=Job.State.DONE)
        return Response({"undone": bulk.undo(member=self.member, job=job)})

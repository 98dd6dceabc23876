from typing import Any

from django.db import transaction
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api import StudyView
from annotation.browsing.views import item_of
from annotation.labelling import notes
from annotation.models import Note
from annotation.studies.access import Action
from reviews.adjudication import case, decisions


class Verdict(serializers.Serializer[Any]):
    seen = serializers.CharField(help_text="As the case gave it.")
    values = serializers.DictField()
    ambiguous = serializers.ListField(child=serializers.CharField(), default=list)
    gold = serializers.BooleanField(default=False)
    example = serializers.CharField(default="", help_text="The cell to quote in the codebook.")


class Message(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=500, allow_blank=True, default="")
    to = serializers.ChoiceField(["reviewers", "annotators", "another"], default="reviewers")


class CaseView(StudyView):
    action = Action.REVIEW

    def get(self, request: Request, slug: str, pk: int) -> Response:
        return Response(case.of(self.member, item_of(self.member, pk), names="names" in request.query_params))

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
    action = Action.REVIEW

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

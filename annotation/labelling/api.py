from typing import Any

from django.db import transaction
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import Action
from annotation.accounts import prolific
from annotation.db.sql import as_json
from annotation.labelling import answers, history, notes, screen
from annotation.models import Answer, Lease, Member, Note, locks
from annotation.queue import dispatch, leases, limits
from annotation.web.api import StudyView, described


class NextItemsRequest(serializers.Serializer[Any]):
    want = serializers.IntegerField(min_value=0, max_value=3, default=1)
    holding = serializers.ListField(child=serializers.IntegerField(), max_length=50, default=list)
    unsent = serializers.ListField(child=serializers.IntegerField(), max_length=1_000, default=list)


class DraftRequest(serializers.Serializer[Any]):
    values = serializers.DictField()


class AnswerRequest(DraftRequest):
    token = serializers.CharField(max_length=64, default="")
    seconds = serializers.FloatField(min_value=0, max_value=1e7, required=False)
    version = serializers.IntegerField(min_value=1, required=False)
    replaces = serializers.CharField(
        max_length=64,
        allow_blank=True,
        required=False,
        help_text="The item's `revision`, as it was served. If your answer has changed since, this one is refused.",
    )
    next = NextItemsRequest(required=False)


class SkipRequest(serializers.Serializer[Any]):
    reason = serializers.CharField(max_length=500, allow_blank=True, default="")
    cannot_read = serializers.BooleanField(default=False)
    next = NextItemsRequest(required=False)


class NoteRequest(serializers.Serializer[Any]):
    kind = serializers.ChoiceField([Note.Kind.COMMENT, Note.Kind.FLAG, Note.Kind.RISK])
    text = serializers.CharField(max_length=notes.LONGEST, allow_blank=True, default="")
    token = serializers.CharField(max_length=64, default="")
    next = NextItemsRequest(required=False)


def _serving(member: Member, wish: dict[str, Any] | None) -> dict[str, Any]:
    if wish is None:
        return {}
    serving = dispatch.serve(member=member, **wish)
    return {
        "items": [screen.of_lease(lease, _answer_sent_back(lease)) for lease in serving.leases],
        "lost": serving.lost,
        "state": serving.state,
        "held": serving.held,
        "answered": member.answered,
        "quota": limits.quota(member),
        "until": limits.day_ends(member) if serving.state == "limit" else None,
        "completion": prolific.completion(member, serving.state, wish["unsent"]),
        "version": member.study.codebook_version,
    }


def _answer_sent_back(lease: Lease) -> Answer | None:
    return leases.find(lease.member, lease.pk)[1] if lease.state == Lease.State.RETURNED else None


class LabelView(StudyView):
    needs = Action.LABEL


class CodebookView(LabelView):
    @described("The codebook as annotators see it")
    def get(self, request: Request, slug: str) -> Response:
        return Response(screen.of_member(self.member))


class QueueView(LabelView):
    @described("Get items to label. Each is a lease, with the keys of its fields", body=NextItemsRequest)
    def post(self, request: Request, slug: str) -> Response:
        return Response(_serving(self.member, self.read(NextItemsRequest)))


class LeaseView(LabelView):
    @described("An item that you were given, with your answer")
    def get(self, request: Request, slug: str, pk: int) -> Response:
        lease, answer = leases.find(self.member, pk)
        dispatch.refuse_if_barred(self.member)
        return Response(screen.of_lease(lease, answer))

    @described("Take back an item that you skipped")
    def post(self, request: Request, slug: str, pk: int) -> Response:
        answers.resume(member=self.member, lease_id=pk)
        return self.get(request, slug, pk)


class AnswerView(LabelView):
    @described(
        "Answer or revise, as {field key: value}. With `next`, also get more items", body=AnswerRequest
    )
    def post(self, request: Request, slug: str, pk: int) -> Response:
        submit = self.read(AnswerRequest)
        wish = submit.pop("next", None)
        with transaction.atomic():
            answer = answers.submit(member=self.member, lease_id=pk, **submit)
            serving = _serving(self.member, wish)
        return Response({"kept_aside": answers.is_kept_aside(answer), **serving})


class SkipView(LabelView):
    @described("Skip an item, or say that you cannot read it", body=SkipRequest)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        skip = self.read(SkipRequest)
        with transaction.atomic():
            if skip["cannot_read"]:
                answers.decline(member=self.member, lease_id=pk)
            else:
                answers.skip(member=self.member, lease_id=pk, reason=skip["reason"])
            return Response(_serving(self.member, skip.get("next")))


class NoteView(LabelView):
    @described("Flag or comment", body=NoteRequest)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        remark = self.read(NoteRequest)
        wish = remark.pop("next", None)
        with transaction.atomic():
            locks.lock_member(self.member)
            notes.add(member=self.member, item=leases.find(self.member, pk)[0].item, **remark)
            return Response(_serving(self.member, wish))


class HistoryView(LabelView):
    @described("Your latest answers and your skips")
    def get(self, request: Request, slug: str) -> Response:
        dispatch.refuse_if_barred(self.member)
        return Response(history.of_member(self.member))


class DraftView(LabelView):
    @described("Save a draft", body=DraftRequest, gives=None)
    def put(self, request: Request, slug: str, pk: int) -> Response:
        values = self.read(DraftRequest)["values"]
        as_json(values)
        answers.save_draft(member=self.member, lease_id=pk, values=values)
        return Response(status=204)

from typing import Any

from django.db.models import F
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from annotation.access.permissions import Action
from annotation.browsing import search, visibility
from annotation.browsing.forms import FilterForm
from annotation.browsing.visibility import item_of
from annotation.erasure import removal
from annotation.labelling import expected_answers, notes
from annotation.models import Item, Note
from annotation.web.api import StudyView, described, serializer_for


class Reveal(serializers.Serializer[Any]):
    reveal = serializers.BooleanField(
        required=False, help_text="Also show answers on items that you may yet be given."
    )


class Erasure(serializers.Serializer[Any]):
    id = serializers.CharField(help_text="The dialogue's id, as it was imported.")


class NoteShape(serializers.ModelSerializer[Note]):
    member = serializers.CharField(source="member.name")

    class Meta:
        model = Note
        fields = ["id", "item", "member", "kind", "text", "created_at", "closed_at"]


class DialoguesView(StudyView):
    needs = Action.REVIEW

    @described("Search the dialogues, 50 at a time", query=serializer_for(FilterForm))
    def get(self, request: Request, slug: str) -> Response:
        self.cleaned(form := FilterForm(request.query_params, self.study))
        found = visibility.find(self.member, form.filters())
        more = len(found) > search.PAGE and replace_query_param(
            request.build_absolute_uri(), "after", found[-2].place
        )
        return Response({"next": more or None, "results": [vars(each) for each in found[: search.PAGE]]})


class DialogueView(StudyView):
    needs = Action.REVIEW

    @described("A dialogue, with its items and their answers side by side", query=Reveal)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        dialogue = get_object_or_404(self.study.dialogues, pk=pk)
        cards = visibility.cards(
            self.member, dialogue, reveal=request.query_params.get("reveal", "").lower() in ("1", "true")
        )
        items = [
            {
                "id": card["item"].pk,
                "turn": card["item"].turn,
                "use": card["item"].use,
                "hidden": card["hidden"],
            }
            | {"columns": [name for name, _ in card["columns"]], "rows": list(map(vars, card["rows"]))}
            for card in cards
        ]
        measured = dialogue.measurements.values("values", "lines", "reason", kind=F("measure__kind"))
        return Response(
            {name: getattr(dialogue, name) for name in ("key", "reference", "meta", "turns", "candidates")}
            | {"items": items, "measures": [] if any(card["hidden"] for card in cards) else list(measured)}
        )


class ErasuresView(StudyView):
    needs = Action.MANAGE

    @described("Erase a dialogue, and list what still carries it and the uploads that went too", body=Erasure)
    def post(self, request: Request, slug: str) -> Response:
        return Response(removal.erase(study=self.study, key=self.read(Erasure)["id"], actor=self.member.name))


class FlagsView(StudyView):
    needs = Action.REVIEW

    @described("Flags, newest first", gives=NoteShape, many=True)
    def get(self, request: Request, slug: str) -> Response:
        flags = self.study.notes.filter(kind__in=[Note.Kind.FLAG, Note.Kind.RISK])
        return self.paged(flags.select_related("member").order_by("-pk"), NoteShape)


class FlagView(StudyView):
    needs = Action.REVIEW

    @described("Mark a flag as dealt with", gives=None)
    def delete(self, request: Request, slug: str, pk: int) -> Response:
        notes.close(note=get_object_or_404(notes.closable(self.member), pk=pk))
        return Response(status=204)


class Check(serializers.Serializer[Any]):
    use = serializers.ChoiceField(Item.Use.values, allow_blank=True)
    values = serializers.DictField(default=dict)
    feedback = serializers.CharField(max_length=notes.LONGEST, allow_blank=True, default="")


class CheckView(StudyView):
    needs = Action.MANAGE

    @described(
        "Make an item a practice, qualifying or gold check, or an ordinary one again", body=Check, gives=None
    )
    def put(self, request: Request, slug: str, pk: int) -> Response:
        item, given = item_of(self.member, pk), self.read(Check)
        raw = given.pop("values")
        values = item.sheet().clean(raw, partial=True)
        expected_answers.set_use(item=item, expected=values, **given)
        return Response(status=204)

"""What every API view shares: the permission check and the shape of an error."""

from typing import Any

from rest_framework import serializers, views
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.errors import Refused
from annotation.models import Member
from annotation.studies.access import Action, member_for


class StudyView(views.APIView):
    action: Action
    member: Member

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.member = member_for(request.user, kwargs["slug"], self.action)

    def read(self, shape: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        serializer = shape(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error is {"detail": one message}. One about an answer also has the "key" of its field."""
    if isinstance(error, Refused):
        return Response({"detail": str(error), **vars(error)}, status=error.status)
    if isinstance(error, ValidationError):
        return Response({"detail": " ".join(_messages(error.detail))}, status=400)
    if isinstance(error, RecursionError):
        return Response({"detail": "The JSON is nested too deeply."}, status=400)
    return views.exception_handler(error, context)


def _messages(detail: Any, place: str = "") -> list[str]:
    if isinstance(detail, dict):
        return [m for name, inner in detail.items() for m in _messages(inner, f"{place}{name}: ")]
    if isinstance(detail, list):
        return [m for inner in detail for m in _messages(inner, place)]
    return [f"{place}{detail}"]

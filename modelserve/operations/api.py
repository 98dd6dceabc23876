"""The API route of every operation, built from its form."""

from typing import Any

from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.jobs.api import JobSerializer
from annotation.web.api import StudyView, described, initial_of, serializer_for
from annotation.web.request_bodies import LimitedJSONParser
from modelserve.operations.base import Operation


class StartedJob(serializers.Serializer[Any]):
    estimate = serializers.CharField(help_text="How large the work is.")
    warning = serializers.CharField(help_text="Where text would go that no owner has agreed to.")
    preview = serializers.ListField(
        help_text="For a masked set: what is before a word, the word, and what follows."
    )
    job = JobSerializer(allow_null=True)


def operation_view(form_class: type[Operation]) -> type[StudyView]:
    # `serializer_for` leaves files out.
    file_field = {}
    if "file" in form_class.base_fields:
        file_field["file"] = serializers.FileField(required=False, help_text="Sent as multipart.")
    request_serializer = serializer_for(
        form_class,
        form_class.__name__,
        **file_field,
        estimate_only=serializers.BooleanField(default=False, help_text="Start nothing."),
        agree=serializers.BooleanField(default=False, help_text="To send text where the warning says."),
    )

    class OperationView(StudyView):
        needs = form_class.needs
        parser_classes = [LimitedJSONParser, MultiPartParser]

        @described(form_class.title, body=request_serializer, gives=StartedJob)
        def post(self, request: Request, slug: str) -> Response:
            body = self.read(request_serializer)
            form = form_class(
                initial_of(form_class) | body, self.study, self.member.user, files=request.FILES
            )
            self.cleaned(form)
            plan = {"estimate": form.estimate(), "warning": form.warning(), "preview": form.preview()}
            job = None if body["estimate_only"] else form.launch(agree=body["agree"])
            return Response(plan | {"job": JobSerializer(job).data if job else None})

    # The OpenAPI schema takes each operation id from the name of the view's class.
    class_name = f"Run{form_class.operation_name.title().replace('-', '')}View"
    return type(class_name, (OperationView,), {"__module__": __name__})

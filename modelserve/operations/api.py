from typing import Any

from rest_framework import serializers
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.jobs.api import JobSerializer
from annotation.web.api import StudyView, described, initial_of, serializer_for
from modelserve.operations import base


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

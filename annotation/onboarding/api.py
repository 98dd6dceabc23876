from django.contrib.auth.models import User
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access.permissions import require_creator, studies_of
from annotation.core.errors import Refused, quoted
from annotation.models import Study
from annotation.onboarding import sample
from annotation.schema import codebook_files
from annotation.schema.codebook import Codebook
from annotation.studies import setup
from annotation.studies.forms import BasicsForm
from annotation.web.api import View, described, initial_of, serializer_for

NewStudy = serializer_for(
    BasicsForm,
    "NewStudy",
    slug=serializers.CharField(required=False, help_text="Made from the name unless it is given."),
    codebook=serializers.JSONField(
        help_text="A built-in codebook's name, or a codebook as its YAML would give it."
    ),
)


class StudySerializer(serializers.ModelSerializer[Study]):
    assists = serializers.BooleanField()

    class Meta:
        model = Study
        fields = ["slug", "name", "created_at", "dialogue_count", "codebook_version", "assists", "is_sample"]


class StudiesView(View):
    @described("Your studies", gives=StudySerializer, many=True)
    def get(self, request: Request) -> Response:
        assert isinstance(request.user, User)
        return self.paged(studies_of(request.user).order_by("pk"), StudySerializer)

    @described("Create a study", body=NewStudy, gives=StudySerializer)
    def post(self, request: Request) -> Response:
        owner = require_creator(request.user)
        fields = self.read(NewStudy)
        settings = self.cleaned(BasicsForm(initial_of(BasicsForm) | fields))
        codebook = _codebook(fields["codebook"])
        slug = fields.get("slug") or setup.free_slug(settings["name"])
        return Response(
            StudySerializer(setup.create(slug=slug, codebook=codebook, owner=owner, **settings)).data
        )


def _codebook(name_or_spec: object) -> Codebook:
    if not isinstance(name_or_spec, str):
        return codebook_files.from_data(name_or_spec)
    builtins = codebook_files.builtins()
    if name_or_spec not in builtins:
        raise Refused(f"{quoted(name_or_spec)} is not a built-in codebook ({', '.join(builtins)}).")
    return builtins[name_or_spec]


class SampleView(View):
    @described("Create the model-written sample study", gives=StudySerializer)
    def post(self, request: Request) -> Response:
        return Response(StudySerializer(sample.create(owner=require_creator(request.user))).data)

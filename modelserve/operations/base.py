"""Work that someone starts from a form. The page, the API route and the command all come from that form."""

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, ClassVar

from django import forms
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from annotation.access.permissions import Action, studies_of
from annotation.codebooks import editing
from annotation.core.errors import Refused
from annotation.imports.sources import Source
from annotation.models import Job, Role, Study
from modelserve.classifiers import recipes
from modelserve.llm import endpoints
from modelserve.models import Endpoint
from modelserve.operations import attachments

OPERATIONS = {
    "judge": "modelserve.judges.forms.NewJudge",
    "apply-judge": "modelserve.judges.forms.ApplyJudge",
    "responder": "modelserve.responders.forms.NewResponder",
    "respond": "modelserve.responders.forms.Respond",
    "sft": "modelserve.responders.tuning.forms.Sft",
    "muffin": "modelserve.responders.tuning.forms.Muffin",
    "dpo": "modelserve.responders.tuning.forms.Dpo",
    "emotion-reward": "modelserve.responders.tuning.forms.EmotionReward",
    "simulate": "modelserve.responders.simulation.forms.Simulate",
    "compare": "modelserve.responders.evaluation.forms.Compare",
    "exam": "modelserve.responders.evaluation.forms.Exam",
    "coordination": "modelserve.measures.coordination.Coordination",
    "alliance": "modelserve.measures.alliance.Alliance",
    "engagement": "modelserve.measures.engagement.Engagement",
    "behaviour": "modelserve.measures.behaviour.Behaviour",
    "distress": "modelserve.measures.distress.Distress",
    "outcomes": "modelserve.measures.outcomes.Outcomes",
    "self-reports": "modelserve.measures.self_reports.SelfReports",
    "mask-feelings": "modelserve.emotion_naming.forms.MaskFeelings",
    "name-feelings": "modelserve.emotion_naming.forms.NameFeelings",
    "better-word": "modelserve.emotion_naming.forms.BetterWord",
    "lexicon": "modelserve.emotion_naming.forms.Lexicon",
}
# A model's settings, and the studies whose text it will read.
Use = tuple[Mapping[str, Any], Sequence[Study]]


def operation_named(name: str) -> type["Operation"]:
    task: type[Operation] = import_string(OPERATIONS[name])
    return task


class Operation(forms.Form):
    title: ClassVar[str]
    about: ClassVar[str]
    # The page that it belongs to, and the first of the fields that few people change.
    home: ClassVar[str]
    folded_from: ClassVar[str] = ""
    needs: ClassVar[Action] = Action.MANAGE

    def __init__(self, data: Any, study: Study, user: User | None, **options: Any) -> None:
        """A command has no user, and an admin's rights."""
        super().__init__(data, **options)
        self.study, self.user = study, user
        self.prepare()

    def prepare(self) -> None:
        """Fills in the choices that depend on the study."""

    def offer(self, field: str, choices: Sequence[tuple[Any, str] | str], blank: str = "") -> None:
        pairs = [(each, each) if isinstance(each, str) else each for each in choices]
        self.fields[field].choices = [("", blank)] * bool(blank) + pairs  # type: ignore[attr-defined]

    @property
    def owned(self) -> QuerySet[Study]:
        return studies_of(self.user, Role.OWNER) if self.user else Study.objects.all()

    def check_model(self, field: str, name: str) -> None:
        # A folder could hold another study's weights.
        if self.user and not self.user.is_superuser and not recipes.HUB_NAME.fullmatch(name):
            self.add_error(field, "Give a name such as owner/model. Only an admin can name a folder.")

    def estimate(self) -> str:
        """How large the work is, to be read before it starts. Empty for work that starts at once."""
        return ""

    def preview(self) -> Sequence[tuple[str, str, str]]:
        """Passages to check beside the estimate: what comes before a marked word, the word, and what follows."""
        return []

    def uses(self) -> Sequence[Use]:
        return []

    def start(self) -> Job | None:
        raise NotImplementedError

    def unagreed(self) -> list[tuple[Endpoint, Study]]:
        pairs = {
            (endpoints.for_settings(how), study)
            for how, studies in self.uses()
            if how.get("endpoint")
            for study in studies
        }
        return [
            (e, study)
            for e, study in sorted(pairs, key=lambda pair: (pair[0].pk, pair[1].pk))
            if not e.studies.filter(pk=study.pk).exists()
        ]

    def warning(self) -> str:
        return " ".join(
            f"This sends text of {study.name} to {endpoint.name} ({endpoint.url})."
            for endpoint, study in self.unagreed()
        )

    def launch(self, *, agree: bool) -> Job | None:
        if self.unagreed() and not agree:
            raise Refused(f"{self.warning()} An owner must agree to that first.")
        with editing.changing(self.study):
            for endpoint, study in self.unagreed():
                endpoints.agree(endpoint=endpoint, study=study, actor=self.user.username if self.user else "")
            return self.start()


class ModelOperation(Operation):
    endpoint = forms.ChoiceField(label="Where the model runs", required=False)
    model = forms.CharField(
        required=False,
        max_length=200,
        help_text="For a worker: a Hugging Face name, such as Qwen/Qwen2.5-7B-Instruct, or an admin's folder.",
    )

    def prepare(self) -> None:
        super().prepare()
        served = Endpoint.objects.order_by("name").values_list("name", "model")
        self.offer("endpoint", [(name, f"{name}: {model}") for name, model in served], "On a worker")

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if self.errors.keys() & {"endpoint", "model"}:
            return
        if bool(given["endpoint"]) == bool(given["model"]):
            self.add_error("model", "Name a model for a worker, or choose an endpoint and leave this empty.")
        elif given["endpoint"]:
            given["model"] = Endpoint.objects.get(name=given["endpoint"]).model
        else:
            self.check_model("model", given["model"])


class FileOperation(Operation):
    """A browser sends a file once, so what it held is stored, and the form carries its name and token from then on."""

    file = forms.FileField(required=False)
    kept = forms.RegexField(r"\A[0-9a-f]{16} .{1,255}\Z", required=False, widget=forms.HiddenInput)

    def read(self, source: Source) -> Any:
        raise NotImplementedError

    def clean(self) -> None:
        super().clean()
        if upload := self.cleaned_data.get("file"):
            try:
                token = attachments.keep(self.study, attachments.parsed(upload, self.read))
            except Refused as refusal:
                self.add_error("file", str(refusal))
                return
            self.cleaned_data["kept"] = f"{token} {Path(upload.name).name[:200]}"
            self.data = copy(self.data)
            self.data["kept"] = self.cleaned_data["kept"]  # type: ignore[index]
        elif self.cleaned_data.get("kept") and not default_storage.exists(self.attached()[0]):
            self.add_error("file", "Choose the file again.")

    def attached(self) -> tuple[str, str]:
        """Where what it held is stored, and its name. Both are empty if there is no file."""
        token, _, name = self.cleaned_data["kept"].partition(" ")
        return token and attachments.path_of(self.study, token), name

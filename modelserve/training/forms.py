from typing import Any

from django import forms

from annotation.models import Job, Rater, Study
from annotation.schema.kinds import kind_of
from modelserve.classifiers import recipes
from modelserve.learning.strategies import STRATEGIES
from modelserve.text.passages import CONTEXT_CHARACTERS
from modelserve.training import scheduling
from reviews.votes import strata


class Versions(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self, **options: Any) -> None:
        super().__init__(Rater.objects.none(), required=False, empty_label="None", **options)

    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.label}, {obj.study.codebook.by_id[obj.question].name}"


def _confidence() -> forms.FloatField:
    return forms.FloatField(
        label="Keep labels above", required=False, min_value=0, max_value=1, initial=scheduling.CONFIDENCE
    )


class TrainForm(forms.Form):
    question = forms.ChoiceField(required=False)
    recipe = forms.ChoiceField(
        required=False,
        initial=recipes.DEFAULT,
        widget=forms.RadioSelect,
        choices=[(name, f"{name}: {entry.about}") for name, entry in recipes.RECIPES.items()],
    )
    models = forms.CharField(
        required=False,
        max_length=1_000,
        help_text="Hugging Face names, or an admin's folders on the worker, with commas between. If empty: "
        + "; ".join(
            f"{name} takes {' and '.join(e.defaults['models'])}"
            for name, e in recipes.RECIPES.items()
            if "models" in e.defaults
        )
        + ".",
    )
    epochs = forms.IntegerField(label="Most passes", required=False, min_value=1, max_value=100)
    rate = forms.FloatField(label="Learning rate", required=False, min_value=1e-7, max_value=0.1)
    context = forms.IntegerField(
        label="Characters of context",
        required=False,
        min_value=0,
        max_value=CONTEXT_CHARACTERS,
        help_text=f"{scheduling.CONTEXT} if empty.",
    )
    seed = forms.IntegerField(required=False, min_value=0, max_value=10**9)
    teacher = Versions(
        label="Also learn from the confident labels of", help_text="They count for less than people's."
    )
    confidence = _confidence()
    every = forms.IntegerField(
        label="Run every so many answers",
        required=False,
        min_value=0,
        max_value=10**9,
        help_text="Empty to train once, now. A schedule covers every question and replaces the last. 0 stops it.",
    )

    def __init__(self, data: Any, study: Study, *, admin: bool) -> None:
        super().__init__(data)
        self.study, self.admin = study, admin
        names = [(question.name, question.name) for question in scheduling.trainable(study)]
        self.fields["question"].choices = [("", "All"), *names]  # type: ignore[attr-defined]
        teachers = study.raters.filter(pruned=False, question__in=[q.id for q in scheduling.trainable(study)])
        self.fields["teacher"].queryset = teachers.order_by("-pk")  # type: ignore[attr-defined]

    def clean_models(self) -> list[str]:
        names = [name.strip() for name in self.cleaned_data["models"].split(",") if name.strip()]
        # A folder could hold another study's weights.
        if not self.admin and not all(recipes.HUB_NAME.fullmatch(name) for name in names):
            raise forms.ValidationError("Give names such as owner/model. Only an admin can name a folder.")
        return names

    def clean(self) -> None:
        if self.cleaned_data.get("every") and (
            self.cleaned_data.get("question") or self.cleaned_data.get("teacher")
        ):
            self.add_error("every", "A schedule covers every question, and uses people's labels only.")

    def start(self) -> Job | None:
        """Gives no job if it only set the schedule."""
        given: dict[str, Any] = self.cleaned_data | {"recipe": self.cleaned_data["recipe"] or recipes.DEFAULT}
        every, name, teacher, confidence = map(given.pop, ("every", "question", "teacher", "confidence"))
        if every is not None:
            scheduling.schedule(study=self.study, every=every, **given)
            return None
        question = self.study.codebook.named(name) if name else None
        return scheduling.retrain(
            study=self.study, question=question, teacher=teacher, confidence=confidence, **given
        )


class StrategyForm(forms.Form):
    strategy = forms.ChoiceField(label="Queue order", choices=[(name, name) for name in STRATEGIES])


class ViewForm(forms.Form):
    against = Versions(label="Compare with")
    by = forms.ChoiceField(label="Confidence by", required=False)
    confidence = _confidence()

    def __init__(self, data: Any, rater: Rater) -> None:
        study = rater.study
        fields = [
            name
            for name in strata.fields(study)
            if name not in (strata.SOURCE, strata.VERSION) and not name.startswith(strata.ANSWER)
        ]
        super().__init__(
            {"by": next(iter(strata.suggested(study, fields)), ""), "confidence": scheduling.CONFIDENCE}
            | dict(data.items())
        )
        others = study.raters.filter(question=rater.question, pruned=False).exclude(pk=rater.pk)
        self.fields["against"].queryset = others.order_by("-pk")  # type: ignore[attr-defined]
        self.fields["by"].choices = [("", "Nothing"), *zip(fields, fields, strict=True)]  # type: ignore[attr-defined]


class MappingForm(forms.Form):
    """For each label of a version, the option of another study's question that it stands for."""

    def __init__(self, data: Any, source: Rater, labels: dict[int, str]) -> None:
        super().__init__(data)
        question = source.study.codebook.by_id[source.question]
        names, same = (
            kind_of(question).labels(question),
            {name.casefold(): label for label, name in labels.items()},
        )
        for place, label in enumerate(source.settings["labels"]):
            name = names.get(label, "An option that is no longer in use")
            self.fields[f"label_{place}"] = forms.TypedChoiceField(
                label=name,
                required=False,
                coerce=int,
                empty_value=None,
                initial=same.get(name.casefold()),
                choices=[("", "Nothing"), *labels.items()],
            )

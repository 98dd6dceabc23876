from argparse import ArgumentParser
from typing import Any, cast

from django.utils.text import capfirst

from annotation.core.errors import Refused
from annotation.core.formatting import figure
from annotation.jobs import runner
from annotation.management import base
from annotation.studies import setup
from modelserve.classifiers import questions, recipes, targets
from modelserve.classifiers.stored import scores_of
from modelserve.training import scoreboard
from modelserve.training.forms import TrainForm
from modelserve.training.job import VersionsResult

NUMERIC_OPTIONS = ("epochs", "rate", "context", "seed")


class Command(base.Command):
    help = "Train a new version of the model for one question, and score it on the reference sample."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--question", required=True)
        parser.add_argument("--recipe", default=recipes.DEFAULT, help=", ".join(recipes.RECIPES))
        parser.add_argument("--models", help="Hugging Face names or folders, with commas between")
        for name in NUMERIC_OPTIONS:
            parser.add_argument(f"--{name}", help=str(TrainForm.base_fields[name].label or name))
        parser.add_argument(
            "--language", help="english or other, which takes a multilingual encoder from now on"
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, slug: str, question: str, recipe: str, **options: Any) -> None:
        study = setup.study_by_slug(slug)
        recipes.info(recipe)
        hyperparameters = {name: options[name] for name in ("models", "language", *NUMERIC_OPTIONS)}
        question_name = questions.require_trainable(study, study.codebook.named(question)).name
        form = TrainForm(hyperparameters | {"question": question_name, "recipe": recipe}, study, admin=True)
        if not form.is_valid():
            raise Refused(" ".join(f"--{name}: {errors[0]}" for name, errors in form.errors.items()))
        job = form.start()
        assert job
        result = cast(VersionsResult, runner.wait(job))
        rater = study.raters.get(pk=result["raters"][0])
        scores = scoreboard.compute_now(rater)
        f1 = scores["macro_f1"]
        n_train = scores_of(rater)["n_train"]
        summary = {
            "version": rater.version,
            "n_train": n_train,
            "n_reference": f1["n"],
            "macro_f1": f1["value"],
            "low": f1["low"],
            "high": f1["high"],
            "reason": f1["reason"],
        }
        score_name = capfirst(targets.of(study.codebook.by_id[rater.question]).score_name)
        text = f"Version {rater.version}, trained on {n_train:,} labels. "
        text += f"{score_name} on the reference sample: {figure(f1)}"
        if longer_reply := scores.get("longer_reply"):
            summary["longer_reply"] = longer_reply["value"]
            text += f"\nAlways picking the longer reply: {figure(longer_reply)}"
        if not rater.live:
            text += f"\n{result['message']}"
        self.show(options, summary, text)

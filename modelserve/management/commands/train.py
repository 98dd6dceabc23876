from argparse import ArgumentParser
from typing import Any

from annotation.filters import figure
from annotation.jobs import runner
from annotation.management import base
from annotation.studies import setup
from modelserve import recipes, upkeep


class Command(base.Command):
    help = "Train a new version of the model for one question, and score it on the reference sample."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--question", required=True)
        parser.add_argument("--recipe", default=recipes.DEFAULT, help=", ".join(recipes.NAMES))
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, slug: str, question: str, recipe: str, **options: Any) -> None:
        study = setup.named(slug)
        result = runner.wait(
            upkeep.retrain(study=study, question=study.codebook.named(question), recipe=recipe)
        )
        rater = study.raters.get(pk=result["raters"][0])
        f1, n_train = rater.scores["macro_f1"], rater.scores["n_train"]
        data = {"version": rater.version, "n_train": n_train, "n_reference": f1["n"], "macro_f1": f1["value"]}
        self.show(
            options,
            data | {name: f1[name] for name in ("low", "high", "reason")},
            f"Version {rater.version}, trained on {n_train:,} labels. Macro-F1 on the reference sample: {figure(f1)}",
        )

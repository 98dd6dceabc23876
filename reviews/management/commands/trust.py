from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from annotation.core.formatting import figure
from annotation.management import base
from annotation.studies import setup
from reviews.trust import summary
from reviews.votes.scope import Scope


class Command(base.Command):
    help = "Each judge's kappa with each person, and whether it can stand in for one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        for name in ("question", "rater", "round"):
            parser.add_argument(f"--{name}", default="")
        parser.add_argument(
            "--margin",
            type=float,
            choices=[0.1, 0.15, 0.2],
            default=Scope.margin,
            help="for a crowd, skilled annotators or experts",
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, slug: str, **options: Any) -> None:
        settings = {name: options[name] for name in ("question", "rater", "round", "margin")}
        figures = summary.summarise(Scope(setup.study_by_slug(slug), **settings))
        self.show(options, figures, "\n".join(_lines(figures)) or "The study has no judge.")


def _lines(figures: summary.TrustSummary) -> Iterator[str]:
    for question in figures["questions"].values():
        for judge in question["judges"].values():
            yield judge["sentence"]
            yield from (f"  kappa with {person}: {figure(kappa)}" for person, kappa in judge["kappa"].items())

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from annotation.core.formatting import figure
from annotation.management import base
from annotation.studies import setup
from reviews.agreement import summary
from reviews.agreement.summary import AgreementSummary, OptionAgreement, QuestionAgreement, StratumAgreement
from reviews.votes.scope import Scope


class Command(base.Command):
    help = "Cohen's kappa for each pair of annotators, and Krippendorff's alpha, with 95 percent intervals."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument(
            "--all-answers", action="store_true", help="also count answers that are not clean"
        )
        parser.add_argument("--round", default="", help="default: the one with the most answers")
        parser.add_argument("--by", default="", help="a metadata field, or 'codebook version'")
        parser.add_argument("--weights", default="", choices=["plain", "linear", "quadratic"])
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, slug: str, all_answers: bool, **options: Any) -> None:
        settings = {name: options[name] for name in ("round", "by", "weights")}
        scope = Scope(setup.study_by_slug(slug), answers="all" if all_answers else "clean", **settings)
        agreement = summary.summarise(scope)
        self.show(options, agreement, "\n".join(_lines(agreement)))


def _lines(agreement: AgreementSummary) -> Iterator[str]:
    yield f"On {agreement['answers']} answers in the round {agreement['round']}."
    for question, figures in agreement["questions"].items():
        yield from _section(question, figures)
        if figures["pairs"]:
            for option, option_figures in figures["options"].items():
                yield from _section(f"{question}: {option}", option_figures)
            for stratum, stratum_figures in figures.get("strata", {}).items():
                yield from _section(f"{question}: {stratum}", stratum_figures)


def _section(title: str, figures: QuestionAgreement | OptionAgreement | StratumAgreement) -> Iterator[str]:
    yield f"\n{title}: alpha {figure(figures['alpha'])}"
    for pair in figures.get("pairs", []):
        yield f"  {' and '.join(pair['annotators'])}: kappa {figure(summary.kappa_of(pair))}"

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from annotation.core.formatting import figure
from annotation.management import base
from annotation.studies import setup
from reviews.agreement import summary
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
        given = {name: options[name] for name in ("round", "by", "weights")}
        result = summary.summarise(
            Scope(setup.study_by_slug(slug), answers="all" if all_answers else "clean", **given)
        )
        self.show(options, result, "\n".join(_lines(result)))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"On {result['answers']} answers in the round {result['round']}."
    for question, figures in result["questions"].items():
        parts = [*figures["options"].items(), *figures.get("strata", {}).items()] * bool(figures["pairs"])
        for name, each in [(question, figures), *((f"{question}: {part}", own) for part, own in parts)]:
            yield f"\n{name}: alpha {figure(each['alpha'])}"
            for pair in each.get("pairs", []):
                yield f"  {' and '.join(pair['annotators'])}: kappa {figure(pair | {'value': pair['kappa']})}"

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from annotation.filters import figure
from annotation.management import base
from annotation.studies import setup
from reviews.agreement import summary


class Command(base.Command):
    help = "Cohen's kappa for each pair of annotators, and Krippendorff's alpha, with 95 percent intervals."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument(
            "--all-answers", action="store_true", help="also count answers that are not clean"
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, slug: str, all_answers: bool, **options: Any) -> None:
        result = summary.of_study(setup.named(slug), clean=not all_answers)
        self.show(options, result, "\n".join(_lines(result)))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"On {result['answers']} answers."
    for question, figures in result["questions"].items():
        for name, each in {
            question: figures,
            **{f"{question}: {o}": f for o, f in figures["options"].items()},
        }.items():
            yield f"\n{name}: alpha {figure(each['alpha'])}"
            for pair in each["pairs"]:
                yield f"  {' and '.join(pair['annotators'])}: kappa {figure(pair | {'value': pair['kappa']})}"

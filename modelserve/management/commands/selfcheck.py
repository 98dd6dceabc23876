import time
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from annotation.core.errors import Refused
from annotation.management import base
from modelserve.workers import selfcheck
from modelserve.workers.selfcheck import WorkerReport

SPEED_LINE = "Each second it trains on {trains_per_second:,} texts, or pre-labels {labels_per_second:,}."
RECIPE_LINE = (
    "{precision}, agreement with float32 {agreement:.4f}, trained in {training_seconds} s, "
    "{texts_per_second:,} texts a second, peak memory {peak_megabytes:,} MB"
)


class Command(base.Command):
    help = "Have each model worker train and pre-label with a small model, and report its device and speed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--all",
            dest="every_recipe",
            action="store_true",
            help="also train, save, reopen and use every recipe",
        )
        parser.add_argument(
            "--wait", type=float, help="seconds to give a busy worker: 120, or 600 with --all"
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, wait: float | None, every_recipe: bool, **options: Any) -> None:
        if wait is None:
            wait = 600 if every_recipe else 120
        selfcheck.start(every_recipe=every_recipe)
        deadline = time.monotonic() + wait
        while any("waiting" in report for report in selfcheck.reports()) and time.monotonic() < deadline:
            time.sleep(0.5)
        reports = selfcheck.reports() or [
            selfcheck.check_here("This machine, since no worker is running", every_recipe=every_recipe)
        ]
        self.show(
            options, {"workers": reports}, "\n".join(line for report in reports for line in _lines(report))
        )
        if not all(map(selfcheck.has_passed, reports)):
            raise Refused("Not every worker passed.")


def _lines(report: WorkerReport) -> Iterator[str]:
    yield f"{report['worker']}:"
    if "device" in report:
        yield f"  {report['device']}. {report['reason']}"
    if "trains_per_second" in report:
        yield f"  {SPEED_LINE.format(**report)}"
    else:
        yield f"  {report.get('error', 'Still busy.')}"
    for result in report.get("recipes", []):
        outcome = f"Failed. {result['error']}" if "error" in result else RECIPE_LINE.format(**result)
        yield f"  {result['recipe']:<15} {outcome}"

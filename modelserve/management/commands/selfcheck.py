import time
from argparse import ArgumentParser
from typing import Any

from annotation.core.errors import Refused
from annotation.management import base
from modelserve.workers import selfcheck

SPEED_LINE = (
    "{device}. Each second it trains on {trains_per_second:,} texts, or pre-labels {labels_per_second:,}."
)


class Command(base.Command):
    help = "Have each model worker train and pre-label with a small model, and report its device and speed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--wait", type=float, default=120, help="seconds to give a busy worker")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, wait: float, **options: Any) -> None:
        selfcheck.start()
        deadline = time.monotonic() + wait
        while any("waiting" in report for report in selfcheck.reports()) and time.monotonic() < deadline:
            time.sleep(0.5)
        if not (reports := selfcheck.reports()):
            raise Refused("No model worker is running, or Redis is down.")
        lines = [
            f"{report['worker']}: "
            + (SPEED_LINE.format(**report) if "device" in report else report.get("error", "Still busy."))
            for report in reports
        ]
        self.show(options, {"workers": reports}, "\n".join(lines))
        if not all("device" in report for report in reports):
            raise Refused("Not every worker passed.")

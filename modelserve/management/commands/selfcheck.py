import time
from argparse import ArgumentParser
from typing import Any

from annotation.core.errors import Refused
from annotation.management import base
from modelserve.workers import selfcheck

LINE = "{device}. Each second it trains on {trains_per_second:,} texts, or pre-labels {labels_per_second:,}."


class Command(base.Command):
    help = "Have each model worker train and pre-label with a small model, and report its device and speed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--wait", type=float, default=120, help="seconds to give a busy worker")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, wait: float, **options: Any) -> None:
        selfcheck.start()
        until = time.monotonic() + wait
        while any("waiting" in each for each in selfcheck.reports()) and time.monotonic() < until:
            time.sleep(0.5)
        if not (reports := selfcheck.reports()):
            raise Refused("No model worker is running, or Redis is down.")
        lines = [
            f"{each['worker']}: "
            + (LINE.format(**each) if "device" in each else each.get("error", "Still busy."))
            for each in reports
        ]
        self.show(options, {"workers": reports}, "\n".join(lines))
        if not all("device" in each for each in reports):
            raise Refused("Not every worker passed.")

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.hosting import backups
from annotation.management import base


class Command(base.Command):
    help = "Write the whole site to one file: every study, account and model. People can go on labelling."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("output", type=Path)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, output: Path, **options: Any) -> None:
        backups.write(output)
        self.show(
            options,
            {"output": str(output)},
            f"Wrote {output}. It holds every dialogue and the site's keys, so keep it private.",
        )

"""python -m tests.benchmarks NAME [--json]. Each runs on a data folder of its own."""

import json
import os
import pkgutil
import sys
from argparse import ArgumentParser
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import django

NAMES = [
    module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name[0] != "_"
]


def main():
    parser = ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.benchmarks._settings"
    django.setup()
    from django.core.management import call_command

    from annotation.hosting import postgres

    with postgres.running(), redirect_stdout(sys.stderr):
        call_command("migrate", verbosity=0)
        figures = import_module(f"tests.benchmarks.{arguments.name}").run()
    figures = {
        name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in figures.items()
    }
    print(
        json.dumps(figures)
        if arguments.json
        else "\n".join(f"{name}: {value}" for name, value in figures.items())
    )


if __name__ == "__main__":
    main()

from collections.abc import Mapping

import orjson
from django.core.management.base import BaseCommand


class Command(BaseCommand):
    # The checks import every page, which would double the time that a command takes to start.
    requires_system_checks = []

    def show(self, options: Mapping[str, object], data: object, text: str) -> None:
        """Prints `data` as JSON if the command was given --json, and otherwise `text`."""
        self.stdout.write(
            orjson.dumps(data, option=orjson.OPT_INDENT_2).decode() if options["json"] else text
        )

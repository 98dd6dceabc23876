from typing import Any

import orjson
from django.core.management.base import BaseCommand


class Command(BaseCommand):
    # The checks import every page, which would double the time that a command takes to start.
    requires_system_checks = []

    def show(self, options: dict[str, Any], data: object, text: str) -> None:
        self.stdout.write(
            orjson.dumps(data, option=orjson.OPT_INDENT_2).decode() if options["json"] else text
        )

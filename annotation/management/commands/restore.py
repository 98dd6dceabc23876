import fcntl
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command

from annotation.core.errors import Refused
from annotation.hosting import backups, folder
from annotation.management import base
from annotation.models import Study


class Command(base.Command):
    help = "Make a site from a backup, in an empty data folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with folder.locked(folder.private("run") / "up", fcntl.LOCK_EX | fcntl.LOCK_NB):
                backups.restore(file)
                call_command("migrate", verbosity=0)
        except BlockingIOError:
            raise Refused("Stop `up` before restoring.") from None
        slugs = list(Study.objects.order_by("slug").values_list("slug", flat=True))
        self.show(
            options, {"studies": slugs}, f"Restored the site. Its studies are: {', '.join(slugs) or 'none'}."
        )

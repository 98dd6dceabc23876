import fcntl
import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command

from annotation.core.encryption import AFTER_RESTORE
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
                backup_secret_key = folder.secret_key()
                # Migrations must encrypt with the key that the site will start with, not the empty folder's.
                settings.SECRET_KEY = os.environ.get("CONGRUENCE_SECRET_KEY") or backup_secret_key
                call_command("migrate", verbosity=0)
                for after_restore in AFTER_RESTORE:
                    after_restore(backup_secret_key)
        except BlockingIOError:
            raise Refused("Stop `up` before restoring.") from None
        slugs = list(Study.objects.order_by("slug").values_list("slug", flat=True))
        self.show(
            options, {"studies": slugs}, f"Restored the site. Its studies are: {', '.join(slugs) or 'none'}."
        )

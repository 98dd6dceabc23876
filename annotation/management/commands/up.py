from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import connection

from annotation.accounts import invitations
from annotation.hosting import folder, launcher


class Command(BaseCommand):
    help = "Start the database, Redis, the web server and the workers. Ctrl-C stops them all."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 picks a free one")
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 in a container, behind a proxy")
        parser.add_argument(
            "--only",
            nargs="+",
            choices=launcher.PARTS,
            default=launcher.PARTS,
            help="the web server, or a queue's worker",
        )

    def handle(self, *args: Any, host: str, port: int, only: list[str], **options: Any) -> None:
        launcher.serve(host=host, port=port, parts=only, on_ready=self._announce)

    def _announce(self, address: str) -> None:
        lines = [
            f"Data folder: {folder.DATA}",
            f"Congruence is running at {address}/" if address else "The workers are running.",
        ]
        if address and (path := invitations.invite_first_admin()):
            lines.append(
                f"Create the first admin (the link works once): {settings.PUBLIC_URL or address}{path}"
            )
        connection.close()
        self.stdout.write("\n".join([*lines, "Press Ctrl-C to stop."]))
        self.stdout.flush()

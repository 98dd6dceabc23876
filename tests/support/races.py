"""Makes two transactions meet in a chosen order."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection, transaction

from annotation.db import sql
from tests.support.site import until

WAITING = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"


def during(first, second, *, then=lambda: None):
    """Commits `first` only once `second`, on another connection, is waiting for it, and returns the second's result.
    `then` runs in the first's transaction while the second waits."""

    def on_its_own_connection():
        try:
            return second()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic():
            first()
            outcome = thread.submit(on_its_own_connection)
            until(lambda: outcome.done() or sql.rows(WAITING))
            then()
        return outcome.result()

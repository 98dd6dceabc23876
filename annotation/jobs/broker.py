"""All contact with Redis. None of it may fail a request: the job's row is enough to run it later."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from annotation.models import Job

QUEUES = ("default", "models", "long")
ALIVE_SECONDS = 8


class Unreachable(Exception):
    pass


@contextmanager
def _connected() -> Iterator[Any]:
    # Imported on use: most commands never need Redis, and these take a sixth of a second.
    from kombu.exceptions import OperationalError
    from redis import RedisError

    from annotation.config.celery import app

    try:
        with app.connection_for_write() as connection:
            yield app, connection.ensure_connection(max_retries=0)
    except (OperationalError, RedisError, OSError) as error:
        raise Unreachable from error


def announce(job: Job) -> None:
    with suppress(Unreachable), _connected() as (app, connection):
        app.send_task("run", [job.pk], queue=job.queue, connection=connection, ignore_result=True)


def mark_alive(queues: Iterable[str]) -> None:
    with suppress(Unreachable), _connected() as (_, connection):
        for queue in queues:
            connection.default_channel.client.set(f"alive:{queue}", 1, ex=ALIVE_SECONDS)


def live_queues() -> set[str]:
    with suppress(Unreachable), _connected() as (_, connection):
        marks = connection.default_channel.client.mget(f"alive:{queue}" for queue in QUEUES)
        return {queue for queue, mark in zip(QUEUES, marks, strict=True) if mark}
    return set()

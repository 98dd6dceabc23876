"""All contact with Redis. None of it may fail a request: the job's row is enough to run it later."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import orjson

from annotation.core.hooks import Hook
from annotation.models import Job

QUEUES = ("default", "models", "long", "endpoints")
ALIVE_SECONDS = 8
REPORT_SECONDS = 24 * 3600
# Called on a worker when an admin asks it to check itself, with its name and whether to try every recipe.
ON_SELF_CHECK = Hook[Callable[[str, bool], None]]()


class Unreachable(Exception):
    pass


class Pulse(NamedTuple):
    # The names of the live workers of each queue that has any.
    workers: dict[str, list[str]]
    # Whether the clock, which is Celery's beat, is sending its ticks.
    clock: bool


NO_PULSE = Pulse({}, clock=False)


@contextmanager
def _connected() -> Iterator[Any]:
    # Imported on use: most commands never need Redis, and these take a sixth of a second.
    from kombu.exceptions import OperationalError
    from redis import RedisError

    from annotation.jobs.celery_app import app

    try:
        with app.connection_for_write() as connection:
            yield app, connection.ensure_connection(max_retries=0)
    except (OperationalError, RedisError, OSError) as error:
        raise Unreachable from error


def announce(job: Job) -> None:
    with suppress(Unreachable), _connected() as (app, connection):
        app.send_task("run", [job.pk], queue=job.queue, connection=connection, ignore_result=True)


def mark_alive(queues: Collection[str], worker: str, *, is_working: bool) -> None:
    """A worker that does nothing while messages wait for it does not count as alive."""
    with suppress(Unreachable), _connected() as (_, connection):
        client = connection.default_channel.client
        if is_working or not any(map(client.llen, queues)):
            for queue in queues:
                client.set(f"alive:{queue}:{worker}", 1, ex=ALIVE_SECONDS)


def mark_tick() -> None:
    with suppress(Unreachable), _connected() as (_, connection):
        connection.default_channel.client.set("clock", 1, ex=ALIVE_SECONDS)


def pulse() -> Pulse | None:
    """Which workers and clock are alive, or None if Redis cannot be reached."""
    with suppress(Unreachable), _connected() as (_, connection):
        client = connection.default_channel.client
        workers_by_queue: dict[str, list[str]] = {}
        for key in sorted(client.scan_iter("alive:*", count=1_000)):
            _, queue, worker = key.decode().split(":", 2)
            workers_by_queue.setdefault(queue, []).append(worker)
        return Pulse(workers_by_queue, clock=bool(client.exists("clock")))
    return None


def workers() -> dict[str, list[str]]:
    return (pulse() or NO_PULSE).workers


def ask_for_check(worker: str, *, every_recipe: bool) -> None:
    leave_report(worker, {"waiting": True})
    with suppress(Unreachable), _connected() as (app, connection):
        app.send_task(
            "check", [worker, every_recipe], queue=worker, connection=connection, ignore_result=True
        )


def leave_report(worker: str, report: Mapping[str, object]) -> None:
    with suppress(Unreachable), _connected() as (_, connection):
        connection.default_channel.client.set(f"report:{worker}", orjson.dumps(report), ex=REPORT_SECONDS)


def report_of(worker: str) -> dict[str, Any]:
    with suppress(Unreachable), _connected() as (_, connection):
        return dict(orjson.loads(connection.default_channel.client.get(f"report:{worker}") or "{}"))
    return {}

"""What Celery runs. It imports this before Django is ready, so the rest is imported on use."""

from typing import Any

from celery import signals
from django.conf import settings
from django.db import close_old_connections
from django.utils.module_loading import import_string

from annotation.config.celery import app


def run(job_id: int) -> None:
    import_string("annotation.jobs.runner.execute")(job_id)


def check(worker: str) -> None:
    import_string(settings.SELF_CHECK)(worker)


def tick() -> None:
    for name in settings.PERIODIC:
        import_string(name)()


def reconnect(**_: object) -> None:
    """Without this, a worker keeps its dead connection for ever once PostgreSQL has restarted."""
    close_old_connections()


def listen_alone(sender: str, **_: object) -> None:
    """Gives each worker a queue of its own name, by which the self-check reaches it."""
    app.amqp.queues.select_add(sender)


def mark_alive(sender: Any, **_: object) -> None:
    name = sender.eventer.hostname
    import_string("annotation.jobs.broker.mark_alive")(app.amqp.queues.consume_from, name)


app.task(run, name="run")
app.task(check, name="check")
app.task(tick, name="tick")
signals.heartbeat_sent.connect(mark_alive)
signals.celeryd_after_setup.connect(listen_alone)
signals.task_prerun.connect(reconnect)

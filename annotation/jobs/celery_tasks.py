"""What Celery runs. It imports this before Django is ready, so the rest is imported on use."""

import logging
from typing import Any

from celery import signals
from celery.worker import state
from django.db import close_old_connections

from annotation.jobs.celery_app import app

logger = logging.getLogger(__name__)


def run(job_id: int) -> None:
    from annotation.jobs import runner

    runner.execute(job_id)


def check(worker: str, every_recipe: bool) -> None:
    from annotation.jobs import broker

    for self_check in broker.ON_SELF_CHECK:
        self_check(worker, every_recipe)


def tick() -> None:
    from annotation.jobs import runner

    for periodic_check in runner.EVERY_TICK:
        try:
            periodic_check()
        except Exception:  # One check's fault must not stop the others.
            logger.exception("The periodic check %s failed", periodic_check.__name__)


def reconnect(**_: object) -> None:
    """Without this, a worker keeps its dead connection for ever once PostgreSQL has restarted."""
    close_old_connections()


def add_own_queue(sender: str, **_: object) -> None:
    """Gives each worker a queue of its own name, by which the self-check reaches it."""
    app.amqp.queues.select_add(sender)


class Heartbeat:
    """Runs every two seconds in a worker's main process."""

    tasks_started = 0

    def beat(self, sender: Any, **_: object) -> None:
        from annotation.jobs import broker

        is_working = bool(state.active_requests) or state.all_total_count[0] > self.tasks_started
        self.tasks_started = state.all_total_count[0]
        broker.mark_alive(app.amqp.queues.consume_from, sender.eventer.hostname, is_working=is_working)


def mark_tick(**_: object) -> None:
    from annotation.jobs import broker

    broker.mark_tick()


app.task(run, name="run")
app.task(check, name="check")
app.task(tick, name="tick")
signals.heartbeat_sent.connect(Heartbeat().beat, weak=False)
signals.after_task_publish.connect(mark_tick, sender="tick")
signals.celeryd_after_setup.connect(add_own_queue)
signals.task_prerun.connect(reconnect)

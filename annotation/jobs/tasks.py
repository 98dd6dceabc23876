"""What Celery runs. It imports this before Django is ready, so the rest is imported on use."""

from celery import signals
from django.conf import settings
from django.utils.module_loading import import_string

from annotation.config.celery import app


def run(job_id: int) -> None:
    import_string("annotation.jobs.runner.execute")(job_id)


def tick() -> None:
    for name in settings.PERIODIC:
        import_string(name)()


def mark_alive(**_: object) -> None:
    import_string("annotation.jobs.broker.mark_alive")(app.amqp.queues.consume_from)


app.task(run, name="run")
app.task(tick, name="tick")
signals.heartbeat_sent.connect(mark_alive)

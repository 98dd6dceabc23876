"""Has each model worker train and pre-label with a small model, and say what it ran on and how fast."""

import logging
from typing import Any

from annotation.jobs import broker

QUEUES = ("models", "long")

logger = logging.getLogger(__name__)


def reports() -> list[dict[str, Any]]:
    """The latest from each live model worker."""
    alive = broker.workers()
    names = sorted({name for queue in QUEUES for name in alive.get(queue, [])})
    return [
        {"worker": name, "queues": [queue for queue in QUEUES if name in alive.get(queue, [])]}
        | broker.report_of(name)
        for name in names
    ]


def start() -> None:
    for report in reports():
        broker.ask_for_check(report["worker"])


@broker.ON_SELF_CHECK.register
def run(worker: str) -> None:
    try:
        from modelserve.engine import selftest

        report = selftest.run()
    except Exception as error:
        logger.exception("The self-check failed")
        report = {"error": f"{type(error).__name__}: {error}"}
    broker.leave_report(worker, report)

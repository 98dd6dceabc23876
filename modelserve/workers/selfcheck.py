"""Has each model worker train and pre-label with a small model, and say what it ran on and how fast."""

import logging
from typing import NotRequired, TypedDict, cast

from annotation.jobs import broker

QUEUES = ("models", "long")

logger = logging.getLogger(__name__)


class WorkerReport(TypedDict):
    worker: str
    queues: list[str]
    # A worker that has been asked has `waiting`, then either `error` or the device and its speeds.
    waiting: NotRequired[bool]
    error: NotRequired[str]
    device: NotRequired[str]
    trains_per_second: NotRequired[int]
    labels_per_second: NotRequired[int]


def reports() -> list[WorkerReport]:
    """Returns the latest report from each model worker that is alive."""
    workers_by_queue = broker.workers()
    queues_by_worker: dict[str, list[str]] = {}
    for queue in QUEUES:
        for worker in workers_by_queue.get(queue, []):
            queues_by_worker.setdefault(worker, []).append(queue)
    return [
        cast(WorkerReport, {"worker": worker, "queues": queues, **broker.report_of(worker)})
        for worker, queues in sorted(queues_by_worker.items())
    ]


def start() -> None:
    for report in reports():
        broker.ask_for_check(report["worker"])


@broker.ON_SELF_CHECK.register
def run(worker: str) -> None:
    try:
        from modelserve.engine import selftest

        report = dict(selftest.run())
    except Exception as error:
        logger.exception("The self-check failed")
        report = {"error": f"{type(error).__name__}: {error}"}
    broker.leave_report(worker, report)

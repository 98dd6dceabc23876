"""Finds the launcher's children that are still running but have stopped doing their work."""

import time
from collections.abc import Mapping
from contextlib import suppress

import psutil

from annotation.jobs import broker

# Longer than Celery's longest wait between two tries to reach Redis, which is 32 seconds.
PATIENCE_SECONDS = 45
# A longer gap between two checks means that the machine slept.
MAX_GAP_SECONDS = 10


class Watchdog:
    def __init__(self, worker_names: Mapping[str, str]) -> None:
        """`worker_names` has, for each child that is a worker, the name by which it reports to Redis."""
        self.worker_names = worker_names
        self.silent_seconds: dict[str, float] = {}
        self.checked_at = time.monotonic()

    def hung(self, children: Mapping[str, psutil.Process]) -> list[str]:
        """Called about once a second. Returns the name of each hung child once, so that it can be killed."""
        silent = self._silent() & children.keys()
        now = time.monotonic()
        gap = min(now - self.checked_at, MAX_GAP_SECONDS)
        self.checked_at = now
        self.silent_seconds = {
            name: self.silent_seconds.get(name, 0) + (gap if _is_idle(children[name]) else 0)
            for name in silent
        }
        hung = sorted(name for name, seconds in self.silent_seconds.items() if seconds > PATIENCE_SECONDS)
        for name in hung:
            del self.silent_seconds[name]
        return hung

    def _silent(self) -> set[str]:
        """While Redis is away, no other part can be blamed for its silence."""
        pulse = broker.pulse()
        if pulse is None:
            return {"redis"}
        reporting = {worker for workers in pulse.workers.values() for worker in workers}
        silent = {child for child, worker in self.worker_names.items() if worker not in reporting}
        return silent if pulse.clock else silent | {"beat"}


def _is_idle(leader: psutil.Process) -> bool:
    """A worker has the lowest priority, so on a busy machine it may take minutes to start. That is not hanging."""
    with suppress(psutil.NoSuchProcess):
        states = {process.status() for process in [leader, *leader.children(recursive=True)]}
        return states.isdisjoint([psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP])
    return False

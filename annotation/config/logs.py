import logging
import traceback
from typing import Any


class WithoutText(logging.Formatter):
    """An exception's own message may quote a dialogue, and a request's path may be a secret link, so neither
    is logged."""

    def format(self, record: logging.LogRecord) -> str:
        if request := getattr(record, "request", None):
            route = getattr(getattr(request, "resolver_match", None), "route", "an unknown address")
            record = logging.makeLogRecord(vars(record) | {"msg": "A request to %s failed", "args": (route,)})
        elif record.exc_info and record.name.startswith("celery"):
            record = logging.makeLogRecord(vars(record) | {"msg": "A task failed", "args": ()})
        record.exc_text = None
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        _, error, _ = ei
        lines = []
        seen_ids = set()
        while error and id(error) not in seen_ids:
            seen_ids.add(id(error))
            code = getattr(error, "sqlstate", None) or getattr(error, "errno", None)
            name = type(error).__name__
            lines.append(f"{name} ({code})\n" if code else f"{name}\n")
            lines += traceback.format_tb(error.__traceback__)
            error = error.__cause__ or error.__context__
        return "".join(lines).rstrip()

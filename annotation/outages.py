"""Faults of the machine, which a user can be told about plainly."""

import errno

from django.db import InterfaceError, OperationalError

FULL = "The server's disk is full. Nothing was half-saved: make room, and try again."
DOWN = "The database cannot be reached just now. Try again in a moment."
DISK_FULL = "53100"


def explain(error: BaseException | None) -> str | None:
    """None for any other error."""
    if error is None:
        return None
    # safetensors and torch write from Rust and C++, which give only the system's words.
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(
        error
    ):
        return FULL
    if isinstance(error, OperationalError | InterfaceError):
        state = getattr(error.__cause__, "sqlstate", None)
        return (
            FULL if state == DISK_FULL else DOWN if state is None or state.startswith(("08", "57P")) else None
        )
    return explain(error.__cause__ or error.__context__)

"""Faults of the machine, which a user can be told about plainly."""

import errno

from django.db import InterfaceError, OperationalError

FULL = "The server's disk is full. Nothing was half-saved: make room, and try again."
DOWN = "The database cannot be reached just now. Try again in a moment."
BUSY = "This collided with another change to the study. Nothing was half-saved: try again."
# The faults that go away by themselves.
PASSING = (DOWN, BUSY)
BY_SQLSTATE = {"53100": FULL, "40P01": BUSY}


def explain(error: BaseException | None) -> str | None:
    """The message for an error that a fault of the machine caused, or None for any other error."""
    if error is None:
        return None
    # safetensors and torch write from Rust and C++, which raise the system's message with no errno.
    says_full = "No space left on device" in str(error)
    if says_full or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return FULL
    if isinstance(error, OperationalError | InterfaceError):
        state = getattr(error.__cause__, "sqlstate", None)
        return DOWN if state is None or state.startswith(("08", "57P")) else BY_SQLSTATE.get(state)
    return explain(error.__cause__ or error.__context__)

"""Turns the engine's errors into refusals, which the engine cannot raise because it knows nothing of the apps."""

from collections.abc import Iterator
from contextlib import contextmanager

from annotation.core.errors import Refused


@contextmanager
def as_refusals() -> Iterator[None]:
    # Imported on use: the engine takes seconds to import, and only workers need it.
    from modelserve.engine import runtime

    try:
        yield
    except runtime.Unavailable as error:
        raise Refused(str(error)) from error

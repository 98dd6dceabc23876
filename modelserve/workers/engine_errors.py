"""The way into the engine, which takes seconds to import and is needed only in workers."""

from collections.abc import Iterator
from contextlib import contextmanager

from annotation.core.errors import Refused


@contextmanager
def as_refusals() -> Iterator[None]:
    from modelserve.engine import runtime

    try:
        yield
    except runtime.Unavailable as error:
        raise Refused(str(error)) from error

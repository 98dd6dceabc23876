"""Lets PostgreSQL work on a long write while Python prepares the next."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from selectors import EVENT_WRITE, DefaultSelector
from typing import Any

from django.db import connection

from annotation.db.sql import Params

Send = Callable[[str, Params], object]


@contextmanager
def sending() -> Iterator[Send]:
    """Yields a function that sends a statement without waiting for it. The next statement, or the end of the block,
    waits for it first and raises any error that it had. Use it inside a transaction."""
    unfinished = ExitStack()

    def wait() -> None:
        with connection.wrap_database_errors:
            unfinished.close()

    def send(statement: str, params: Params) -> None:
        wait()
        with connection.wrap_database_errors:
            unfinished.enter_context(connection.connection.pipeline())
            connection.connection.execute(statement, params, prepare=False)
            # psycopg leaves in its buffer what the socket does not take at once.
            with DefaultSelector() as selector:
                selector.register(connection.connection, EVENT_WRITE)
                while connection.connection.pgconn.flush():
                    selector.select()

    def wait_and_execute(execute: Callable[..., Any], *arguments: object) -> Any:
        wait()
        return execute(*arguments)

    with connection.execute_wrapper(wait_and_execute), connection.wrap_database_errors, unfinished:
        yield send

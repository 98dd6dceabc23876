"""Statements that every answer runs. The server keeps their plans, and the ORM builds none of them."""

import random
from collections.abc import Iterator
from functools import cache
from typing import Any

import psycopg
from django.db import connections
from django.db.models import Model
from django.db.models.expressions import DatabaseDefault

from annotation.db.sql import Params

# A plan made while a table was nearly empty reads all of it, and would be kept until the table is next analysed.
REPLAN_ONE_IN = 500


def rows(sql: str, params: Params) -> list[tuple[Any, ...]]:
    """Only for statements whose best plan does not depend on their parameters."""
    connection = connections["default"]
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    with connection.wrap_database_errors:
        if random.randrange(REPLAN_ONE_IN) == 0:
            connection.connection.execute("DISCARD PLANS", prepare=False)
        # Django's own cursors write the parameters into the text, which cannot then be prepared.
        cursor: Any = psycopg.Cursor(connection.connection)
        wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
        wrap(cursor).execute(sql, params)
        return [] if cursor.rownumber is None else cursor.fetchall()


def objects(models: tuple[type[Model], ...], source: str, params: Params) -> list[list[Any]]:
    """An instance of each model for each row of `source`, a FROM clause that calls the tables t0, t1 and so on.

    One that a LEFT JOIN did not find is None.
    """
    found = map(iter, rows(f"SELECT {_columns(models)} FROM {source}", params))
    return [[_instance(model, values) for model in models] for values in found]


def insert(made: Model) -> None:
    """As `save`. A field that the database fills is loaded when it is first read."""
    connection, own = connections["default"], vars(made)
    for name in [name for name, value in own.items() if isinstance(value, DatabaseDefault)]:
        del own[name]
    fields = [field for field in made._meta.concrete_fields if field.attname in own and not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    [(made.pk,)] = rows(
        f"INSERT INTO {made._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))}) RETURNING id",
        [field.get_db_prep_save(field.pre_save(made, True), connection) for field in fields],
    )
    made._state.adding, made._state.db = False, connection.alias


@cache
def _columns(models: tuple[type[Model], ...]) -> str:
    return ", ".join(
        f't{place}."{field.column}"'
        for place, model in enumerate(models)
        for field in model._meta.concrete_fields
    )


@cache
def _converters(model: type[Model]) -> dict[str, Any]:
    return {field.attname: getattr(field, "from_db_value", None) for field in model._meta.concrete_fields}


def _instance(model: type[Model], values: Iterator[Any]) -> Model | None:
    converters = _converters(model)
    own = [
        convert(value, None, None) if convert else value
        for convert, value in zip(converters.values(), values, strict=False)
    ]
    return None if own[0] is None else model.from_db("default", list(converters), own)

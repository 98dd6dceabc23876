import psycopg
import pytest
from django.db import DataError, connection, transaction

from annotation.db import pipeline, sql
from tests.support.site import until

pytestmark = pytest.mark.django_db


def test_long_statement_runs_while_python_goes_on():
    params = connection.get_connection_params()
    with psycopg.connect(**params, autocommit=True) as other, pipeline.sending() as send:
        send("SELECT pg_advisory_xact_lock(77), length(%s::text)", ["x" * 5_000_000])
        until(
            lambda: other.execute(
                "SELECT 1 FROM pg_locks WHERE objid = 77 AND locktype = 'advisory'"
            ).fetchone(),
            20,
        )
        assert sql.rows("SELECT 1") == [(1,)]


@pytest.mark.parametrize("next_statements", [[], ["SELECT 1"]])
def test_error_of_a_sent_statement_is_raised_and_rolls_back(next_statements):
    with pytest.raises(DataError), transaction.atomic(), pipeline.sending() as send:
        send("SELECT 1 / %s", [0])
        for statement in next_statements:
            sql.rows(statement)
    assert sql.rows("SELECT 1") == [(1,)]

import pytest

from annotation.db import prepared, sql
from annotation.models import Answer, Item, Lease, Member, Study
from tests.support import cast

pytestmark = pytest.mark.django_db


def fields_of(instance):
    return {field.attname: getattr(instance, field.attname) for field in instance._meta.concrete_fields}


def test_loaded_objects_are_those_that_the_orm_loads_and_a_missing_join_is_none(study):
    member = cast.Person(study, "A").member
    source = """annotation_member t0 JOIN annotation_study t1 ON t1.id = t0.study_id
                LEFT JOIN annotation_lease t2 ON t2.member_id = t0.id WHERE t0.id = %s"""
    [[loaded_member, loaded_study, lease]] = prepared.objects((Member, Study, Lease), source, [member.pk])
    assert fields_of(loaded_member) == fields_of(Member.objects.get())
    assert fields_of(loaded_study) == fields_of(Study.objects.get())
    assert lease is None


def test_inserted_object_is_stored_whole_and_reads_the_databases_defaults(study):
    member, values = cast.Person(study, "A").member, {"1": "'); -- 100%"}
    answer = Answer(
        member=member, item=Item.objects.first(), values=values, clean_values={}, codebook_version=1
    )
    prepared.insert(answer)
    assert fields_of(answer) == fields_of(Answer.objects.get(values=values, imported=False))


def test_plan_that_was_made_for_a_nearly_empty_table_does_not_outlast_its_growth():
    sql.rows(
        "CREATE TEMPORARY TABLE growing (id int PRIMARY KEY); INSERT INTO growing VALUES (0); ANALYZE growing"
    )

    def whole_scans(lookups):
        count = "SELECT pg_stat_get_xact_numscans('growing'::regclass)"
        [(before,)] = sql.rows(count)
        for _ in range(lookups):
            prepared.rows("SELECT FROM growing WHERE id = %s", [0])
        return sql.rows(count)[0][0] - before

    assert whole_scans(20) == 20
    sql.rows("INSERT INTO growing SELECT generate_series(1, 5000)")
    whole_scans(prepared.REPLAN_AFTER)
    assert whole_scans(20) == 0

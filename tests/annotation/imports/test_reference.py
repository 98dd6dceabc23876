import pytest

from annotation.core.errors import Refused
from tests.support import cast

pytestmark = pytest.mark.django_db


def reserved(study):
    return dict(study.dialogues.values_list("key", "reference"))


def test_a_fifth_is_reserved_whatever_the_order_or_the_batches():
    records = cast.dialogues(1_000, reference=None)
    whole, parts = cast.study(records), cast.study(records[:400:-1], slug="parts")
    cast.load(parts, records[:401])
    assert reserved(whole) == reserved(parts) != reserved(cast.study(records, slug="other", seed=1))
    assert 165 <= sum(reserved(whole).values()) <= 235


def test_duplicates_and_groups_stay_together_through_any_chain():
    records = []
    for n in range(100):
        records += [
            cast.dialogue(n, id=f"{n}/a", reference=None),
            cast.dialogue(f" {n}", id=f"{n}/b", meta={"group": f"x{n}"}, reference=None),
            cast.dialogue(n + 100, id=f"{n}/c", meta={"group": f"x{n}"}, reference=None),
            cast.dialogue(n + 100, id=f"{n}/d", meta={"group": f"y{n}"}, reference=None),
        ]
    status = reserved(cast.study(records))
    assert all(len({status[f"{n}/{part}"] for part in "abcd"}) == 1 for n in range(100))
    assert 10 <= sum(status.values()) / 4 <= 32


def test_later_duplicate_takes_the_status_that_a_file_stated():
    study = cast.study(cast.dialogues(10, reference=True))
    cast.load(study, [cast.dialogue(n, id=f"again{n}", reference=None) for n in range(10)])
    assert all(reserved(study).values())


def test_dialogue_that_joins_a_reference_one_to_a_working_one_makes_all_working():
    study = cast.study([cast.dialogue(0, reference=True), cast.dialogue(1, meta={"group": "g"})])
    cast.load(study, [cast.dialogue(0, id="bridge", meta={"group": "g"}, reference=None)])
    assert not any(reserved(study).values())


def test_file_that_splits_duplicates_is_refused():
    with pytest.raises(Refused, match="cannot differ in `reference`"):
        cast.study([cast.dialogue(0, reference=True), cast.dialogue(0, id="copy")])


def test_study_assists_by_default_only_past_1000_dialogues():
    study = cast.study(cast.dialogues(1_000))
    assert not study.assists
    cast.load(study, cast.dialogues(1, start=1_000))
    assert study.assists

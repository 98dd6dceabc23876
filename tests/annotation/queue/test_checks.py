import pytest

from annotation.models import Answer, Slot
from annotation.studies import setup, workload
from tests.support import cast
from tests.support.cast import MILD, SEVERE, number_of

pytestmark = pytest.mark.django_db


def test_practice_comes_first_and_shows_the_expected_answer_only_afterwards(study):
    cast.make_check(study, [3, 4], "practice", SEVERE, feedback="A death is never mild.")
    a, b, _ = cast.people(study)
    first, second, third = a.queue(want=3)["items"]
    assert {number_of(first), number_of(second)} == {3, 4} and third["use"] == ""
    assert (first["use"], first["feedback"]) == ("practice", None)
    assert a.submit(first, MILD).json() == {"kept_aside": False}
    feedback = a.client.get(f"{a.api}leases/{first['id']}").json()["feedback"]
    assert feedback == {"cells": {"1": {"value": 2, "right": False}}, "text": "A death is never mild."}
    a.work(), b.work()
    assert a.queue()["answered"] == 10
    assert cast.agreement(study)["concern"]["alpha"]["n"] == 10
    assert [len(line.get("checks", [])) for line in cast.exported(study)].count(2) == 2


def test_qualifying_items_admit_those_who_pass_and_nothing_is_served_until_then(study):
    cast.make_check(study, [0, 1], "qualifying", SEVERE)
    a, b, c = cast.people(study)
    assert [item["use"] for item in a.queue(want=3)["items"]] == ["qualifying"] * 2
    assert len(a.work(values=SEVERE)) == 12
    assert len(b.work(values=MILD)) == 2 and b.queue()["state"] == "unqualified"
    c.work(1, SEVERE)
    c.skip(c.next())
    assert c.queue()["state"] == "unqualified"
    cast.owner(study).send(f"team/{b.member.pk}", role="annotator", state="active", qualified="True")
    assert len(b.work()) == 10


def test_changing_a_qualifying_answer_leaves_its_score(study):
    cast.make_check(study, [0], "qualifying", SEVERE)
    a, _, _ = cast.people(study)
    [item] = a.work(1, MILD)
    a.submit(item, SEVERE)
    assert a.queue()["state"] == "unqualified"


def test_qualifying_item_that_someone_cannot_read_does_not_count_against_them(study):
    cast.make_check(study, [0, 1], "qualifying", SEVERE)
    a, _, _ = cast.people(study)
    a.skip(a.next(), cannot_read=True)
    assert len(a.work(values=SEVERE)) == 11


def test_gold_reaches_everyone_unmarked_and_never_takes_an_item_past_its_overlap():
    study = cast.study(cast.dialogues(40), overlap=1)
    setup.configure(study=study, gold_one_in=5)
    cast.make_check(study, [7, 8], "gold", SEVERE)
    a, b, c = cast.people(study)
    for person, values in [(a, SEVERE), (b, MILD), (c, MILD)]:
        items = person.work(10, values)
        assert {7, 8} <= set(map(number_of, items))
        assert len({(item["use"], item["feedback"], *item) for item in items}) == 1
        assert person.queue(want=0)["answered"] == 10
    assert [(work.gold, work.gold_score) for work in workload.by_member(study)[:3]] == [
        (2, 1),
        (2, 0),
        (2, 0),
    ]
    assert Slot.objects.count() == 40 and Answer.objects.exclude(slot=None).count() == 26


def test_gold_item_on_hand_is_not_served_twice():
    study = cast.study(cast.dialogues(2), overlap=1)
    setup.configure(study=study, gold_one_in=1)
    cast.make_check(study, [0], "gold")
    a, _, _ = cast.people(study)
    for _ in range(2):
        assert sorted(map(number_of, a.queue(want=3)["items"])) == [0, 1]


def test_reference_item_cannot_be_a_check():
    study = cast.study(cast.dialogues(1, reference=True))
    with pytest.raises(AssertionError, match="A reference item cannot be a check"):
        cast.make_check(study, [0], "gold")
    assert cast.item_numbered(study, 0).use == ""


def test_check_that_is_made_ordinary_gets_its_slots_back(study):
    cast.make_check(study, [0], "practice")
    assert Slot.objects.count() == 22
    cast.make_check(study, [0], "")
    assert Slot.objects.count() == 24


@pytest.mark.parametrize("answered", [0, 1])
def test_declining_most_of_the_test_is_no_failure_and_no_way_in(study, answered):
    cast.make_check(study, [0, 1, 2], "qualifying", SEVERE)
    a = cast.Person(study, "A")
    a.work(answered, SEVERE)
    for _ in range(3 - answered):
        a.skip(a.next(), cannot_read=True)
    assert (a.queue()["state"], a.queue()["items"]) == ("untested", [])
    assert study.members.get(name="A").qualified is None
    cast.make_check(study, [3, 4, 5], "qualifying", SEVERE)
    assert len(a.work(values=SEVERE)) == 9


def test_progress_shows_no_score_and_no_pace_for_a_test_that_is_not_finished():
    study = cast.study(cast.dialogues(14))
    cast.make_check(study, range(12), "qualifying", SEVERE)
    owner = cast.owner(study)
    a = cast.Person(study, "A")
    a.work(5, SEVERE)
    page = owner.get("")
    assert b"not finished" in page.content and b"100%" not in page.content
    assert page.context["pace"] == 0
    assert owner.client.get(f"{owner.api}progress").json()["people"][0]["qualifying_score"] == 1
    assert b"or you choose Passed" in owner.get(f"team/{a.member.pk}").content
    a.work(values=SEVERE)
    page = owner.get("")
    assert b"not finished" not in page.content and b"100%" in page.content
    assert b"or you choose Passed" not in owner.get(f"team/{a.member.pk}").content


def test_leaving_out_the_topic_of_every_qualifying_item_is_no_way_in():
    study = cast.study([cast.dialogue(0, meta={"forum": "grief"}), cast.dialogue(1)])
    cast.make_check(study, [0], "qualifying")
    a = cast.Person(study, "A")
    a.send("label/consent", avoids=["Death and grief"])
    assert (a.queue()["state"], a.queue()["items"]) == ("untested", [])


@pytest.mark.parametrize("use", ["practice", "qualifying", "gold"])
def test_check_that_expects_only_a_retired_option_is_not_served_as_one_and_the_owner_is_told(use):
    study = cast.study(cast.dialogues(3), "questions: [{name: q, kind: choice, options: [X, Y, Z]}]")
    setup.configure(study=study, gold_one_in=1)
    cast.make_check(study, [0], use, {"1": 3})
    cast.make_check(study, [1], use, {"1": 1})
    cast.edit_option(study, 2, retired=True)
    assert "1 check can no longer be scored" in study.codebook_versions.get(number=2).summary
    a = cast.Person(study, "A")
    a.work(values={"1": 1})
    assert a.queue()["state"] == "done"
    assert list(Answer.objects.exclude(score=None).values_list("score", flat=True)) == [1]


def test_check_scores_only_what_can_still_be_given():
    codebook = """
questions:
  - {name: q, kind: choice, options: [X, Y, Z]}
  - {name: why, kind: choice, options: [U, V], when: {question: q, is: Z}}
  - {name: tags, kind: multi, options: [Old, Kept]}
"""
    study = cast.study(cast.dialogues(2), codebook)
    cast.make_check(study, [0], "qualifying", {"1": 3, "2": 1, "3": [1, 2]})
    cast.edit_option(study, 2, retired=True)
    cast.edit_option(study, 0, question=2, retired=True)
    assert len(cast.Person(study, "A").work(values={"1": 1, "3": [2]})) == 2
    assert Answer.objects.get(item__use="qualifying").score == 1

from collections import Counter

import pytest

from annotation.access import members
from annotation.models import Answer, Dialogue, Lease, Slot
from annotation.studies import progress, setup
from tests.support import cast
from tests.support.cast import MILD, SEVERE, number_of

pytestmark = pytest.mark.django_db


def one_item(**settings):
    study = cast.study(cast.dialogues(1), **settings)
    return study, *cast.people(study)


def configure(study, **changes):
    current = {"name": study.name, "mode": study.mode, "reference_target": study.reference_target}
    setup.configure(study=study, **current | {"overlap": study.rounds.first().overlap} | changes)


def test_skipped_item_goes_to_someone_else_and_never_back():
    study, a, b, c = one_item()
    a.skip(a.next())
    b.work()
    assert progress.of_round(study.rounds.get()).done == 1
    assert a.queue()["state"] == "done"
    assert len(c.work()) == 1


def test_skipped_item_comes_back_when_asked_for():
    _, a, _, _ = one_item()
    a.skip(item := a.next())
    assert a.post(f"leases/{item['id']}").status_code == 200
    assert a.next()["id"] == item["id"]
    assert a.submit(item).json() == {"kept_aside": False}


def test_skipped_item_that_others_finished_cannot_be_taken_back():
    _, a, b, _ = one_item(overlap=1)
    a.skip(item := a.next())
    b.work()
    response = a.post(f"leases/{item['id']}")
    assert (response.status_code, response.json()["detail"]) == (
        400,
        "Others have taken this item since you skipped it.",
    )


def test_item_that_everyone_skips_is_listed_and_is_neither_complete_nor_pending():
    study, *team = one_item()
    for person in team:
        person.skip(person.next(), reason="Not English")
    state = progress.of_round(study.rounds.get())
    assert (state.stuck, state.complete, state.left) == (1, 0, 0)
    assert b"Not English" in cast.owner(study).get("").content


def test_last_item_is_reported_as_held_and_comes_free_when_the_hold_ends():
    _, a, b, _ = one_item(overlap=1)
    a.next()
    waiting = b.queue()
    assert (waiting["items"], waiting["state"], waiting["held"]) == ([], "held", 1)
    cast.expire_holds()
    assert b.next()


def test_idle_member_holds_no_one_up(study):
    a, _, _ = cast.people(study)
    assert sorted(map(number_of, a.work())) == list(range(12))
    assert a.queue()["state"] == "done"


@pytest.mark.parametrize("noticed", [False, True])
def test_late_answer_is_accepted_if_no_one_took_the_slot(noticed):
    _, a, b, _ = one_item(overlap=1)
    item = a.next()
    cast.expire_holds()
    if noticed:
        b.queue(want=0)
        assert Slot.objects.get().member is None
    assert a.submit(item).json() == {"kept_aside": False}
    assert b.queue()["state"] == "done"


def test_late_answer_is_kept_aside_if_someone_took_the_slot():
    study, a, b, _ = one_item(overlap=1)
    item = a.next()
    cast.expire_holds()
    taken = b.next()
    assert a.submit(item, SEVERE).json() == {"kept_aside": True}
    assert b.submit(taken).json() == {"kept_aside": False}
    [line] = cast.exported(study)
    assert [answer["annotator"] for answer in line["answers"]] == ["B"]
    assert [answer["value"] for answer in line["kept_aside"]] == ["Severe"]


@pytest.mark.parametrize("extra", [{}, {"token": "t1"}])
def test_same_submit_twice_is_one_answer_and_two_successes(extra):
    _, a, _, _ = one_item()
    item = a.next()
    assert [a.submit(item, **extra).status_code for _ in range(2)] == [200, 200]
    assert not Answer.objects.get().revisions.exists()
    assert a.queue()["answered"] == 1


def test_revision_keeps_the_earlier_answer_and_survives_a_delayed_repeat_of_it():
    _, a, _, _ = one_item()
    item = a.next()
    for values, token in [(MILD, "first"), (SEVERE, "second"), (MILD, "first")]:
        assert a.submit(item, values, token=token).status_code == 200
    answer = Answer.objects.get()
    assert (answer.values, answer.clean_values) == (SEVERE, SEVERE)
    assert [revision.values for revision in answer.revisions.all()] == [MILD]


def test_slow_autosave_belongs_to_its_own_item(study):
    a, _, _ = cast.people(study)
    first, second = a.queue(want=2)["items"]
    a.skip(first)
    a.client.put(f"{a.api}leases/{first['id']}/draft", {"values": SEVERE}, content_type="application/json")
    assert a.next() == second
    assert a.client.get(f"{a.api}leases/{first['id']}").json()["values"] == SEVERE


def test_autosave_that_lands_after_the_answer_changes_nothing(study):
    a, _, _ = cast.people(study)
    [item] = a.work(1)
    a.client.put(f"{a.api}leases/{item['id']}/draft", {"values": SEVERE}, content_type="application/json")
    assert a.client.get(f"{a.api}leases/{item['id']}").json()["values"] == MILD


def test_removed_member_keeps_their_answers_and_frees_their_slots():
    study = cast.study(cast.dialogues(2), overlap=1)
    a, b, _ = cast.people(study)
    b.work(1)
    b.next()
    members.change(member=b.member, role="annotator", state="removed")
    assert len(a.work()) == 1
    assert b.post("queue").status_code == 404
    assert {line["answers"][0]["annotator"] for line in cast.exported(study)} == {"A", "B"}


def test_preloaded_item_goes_to_someone_with_nothing_else_but_one_on_screen_does_not():
    study = cast.study(cast.dialogues(2), overlap=1)
    a, b, c = cast.people(study)
    on_screen, preloaded = a.queue(want=2)["items"]
    assert number_of(b.next()) == number_of(preloaded)
    assert c.queue()["state"] == "held"
    assert a.queue(want=2, holding=[on_screen["id"], preloaded["id"]])["lost"] == [preloaded["id"]]


def test_reload_gives_the_same_items_and_takes_no_more(study):
    a, _, _ = cast.people(study)
    assert a.queue(want=3)["items"] == a.queue(want=3)["items"]
    assert Slot.objects.exclude(member=None).count() == 3


def test_item_with_an_unsent_answer_is_not_served_again(study):
    a, _, _ = cast.people(study)
    item = a.next()
    assert item["id"] not in [
        served_item["id"] for served_item in a.queue(want=3, unsent=[item["id"]])["items"]
    ]


def test_started_items_are_finished_first():
    started = cast.labelled(imported=["Mild"] * 3)
    study = cast.study(started + cast.dialogues(30, start=3))
    assert sorted(map(number_of, cast.people(study)[0].work(3))) == [0, 1, 2]


def test_reference_items_are_a_quarter_of_the_queue_until_the_target_and_last_after_it():
    study = cast.study(cast.dialogues(20, reference=True) + cast.dialogues(40, start=20), overlap=1)
    configure(study, reference_target=8)
    a, b, c = cast.people(study)
    is_reference = [number_of(item) < 20 for item in a.work()]
    assert [sum(is_reference[start : start + 4]) for start in range(0, 32, 4)] == [1] * 8
    assert len({is_reference[start : start + 4].index(True) for start in range(0, 32, 4)}) > 1
    assert is_reference[32:] == [False] * 16 + [True] * 12
    assert sorted(map(number_of, b.work())) == list(range(20))
    assert not c.work()


def test_blind_order_is_random_and_follows_the_seed():
    orders = [
        [
            number_of(item)
            for item in cast.Person(cast.study(cast.dialogues(12), slug=slug, seed=seed), "A").work()
        ]
        for slug, seed in [("one", 1), ("two", 1), ("three", 2)]
    ]
    assert orders[0] == orders[1] != orders[2] != sorted(orders[2])


def test_overlap_can_rise_and_fall_in_mid_study():
    study = cast.study(cast.dialogues(4), overlap=1)
    a, b, c = cast.people(study)
    a.work()
    configure(study, overlap=3)
    b.work(2)
    held = c.next()
    configure(study, overlap=2)
    c.skip(held)
    b.work()
    c.work()
    assert set(Counter(Answer.objects.values_list("item", flat=True)).values()) == {2}
    assert not Slot.objects.filter(member=None).exists()


def test_one_person_alone_finishes_the_study():
    study = cast.study(cast.dialogues(10, reference=None))
    assert Dialogue.objects.filter(reference=True).exists()
    assert len(cast.owner(study).work()) == 10
    state = progress.of_round(study.rounds.get())
    assert (state.done, state.left, state.stuck) == (10, 0, 0)


def test_member_cannot_answer_with_another_members_lease(study):
    a, b, _ = cast.people(study)
    assert b.submit(a.next()).status_code == 404
    assert (Answer.objects.count(), Lease.objects.count()) == (0, 1)

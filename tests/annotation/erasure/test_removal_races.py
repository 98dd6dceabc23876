"""Writes that are under way when their item is erased, or its import undone. Each side really waits for a lock."""

import pytest
from django.contrib.auth.models import User

from annotation.access import members
from annotation.core.errors import Refused
from annotation.erasure import removal
from annotation.imports import undoing
from annotation.jobs import runner
from annotation.labelling import answers
from annotation.models import Answer, Decision, Item, Lease, Note
from reviews.adjudication import actions
from tests.support import cast
from tests.support.races import during

pytestmark = pytest.mark.django_db(transaction=True)

REMOVALS = {
    "erase": lambda study: removal.erase(study=study, key="d0"),
    "undo": lambda study: undoing.undo(job=study.jobs.get(kind="import")),
}
ON_A_LEASE = {
    "answer": ("post", "answer", {"values": cast.MILD, "next": {}}),
    "skip": ("post", "skip", {}),
    "decline": ("post", "skip", {"cannot_read": True}),
    "note": ("post", "note", {"kind": "flag"}),
    "draft": ("put", "draft", {"values": cast.MILD}),
}
ON_AN_ITEM = {
    "decide": ("put", "case", {"values": cast.MILD}),
    "gold": ("put", "case", {"values": cast.MILD, "gold": True}),
    "discuss": ("post", "messages", {"text": "Look"}),
    "ask another": ("post", "messages", {"to": "another"}),
    "send back": ("post", "messages", {"to": "annotators"}),
    "check": ("put", "check", {"use": "gold", "values": cast.MILD}),
}


def request(person, method, path, body):
    return lambda: getattr(person.client, method)(person.api + path, body, content_type="application/json")


@pytest.fixture
def study():
    return cast.study(cast.labelled(imported=["Mild"]))


@pytest.mark.parametrize("remove", REMOVALS)
@pytest.mark.parametrize("write", ON_A_LEASE)
def test_write_on_a_lease_whose_item_is_going_gets_404(study, write, remove):
    person, (method, path, body) = cast.Person(study, "A"), ON_A_LEASE[write]
    sent = request(person, method, f"leases/{person.next()['id']}/{path}", body)
    assert during(lambda: REMOVALS[remove](study), sent).status_code == 404
    assert not any(model.objects.exists() for model in (Item, Lease, Answer, Note))


@pytest.mark.parametrize("write", ON_AN_ITEM)
def test_review_of_an_item_that_is_going_gets_404(study, write):
    item, (method, path, body) = Item.objects.get(), ON_AN_ITEM[write]
    sent = request(cast.owner(study), method, f"items/{item.pk}/{path}", body | {"seen": actions.state(item)})
    assert during(lambda: REMOVALS["erase"](study), sent).status_code == 404
    assert not any(model.objects.exists() for model in (Decision, Note))


@pytest.mark.parametrize("page", ["dialogues/{dialogue}", "items/{item}/case"])
def test_reading_answers_that_are_going_is_no_error(study, page):
    owner, item = cast.owner(study), Item.objects.get()
    path = page.format(dialogue=item.dialogue_id, item=item.pk)
    response = during(lambda: REMOVALS["erase"](study), request(owner, "get", path, {}))
    assert response.status_code in (200, 404) and not owner.member.exposures.exists()


def submitting(study):
    person = cast.Person(study, "A")
    lease_id = person.next()["id"]
    return lambda: answers.submit(member=person.member, lease_id=lease_id, values=cast.MILD)


def test_erasure_waits_for_an_answer_that_is_under_way_and_takes_it_too(study):
    during(submitting(study), lambda: REMOVALS["erase"](study))
    assert not Answer.objects.exists()


def test_undo_waits_for_an_answer_that_is_under_way_and_is_then_refused(study):
    with pytest.raises(Refused, match="It cannot be undone"):
        during(submitting(study), lambda: REMOVALS["undo"](study))
    assert Answer.objects.count() == 2


def test_someone_who_joins_during_an_erasure_is_not_given_the_dialogue(study):
    user = User.objects.create(username="new")

    def join_and_count():
        members.admit(study=study, user=user, role="annotator")
        return Item.objects.count()

    assert during(lambda: REMOVALS["erase"](study), join_and_count) == 0


@runner.job("count", queue="default", title="Counting")
def count_items(run):
    return {"items": Item.objects.count()}


def test_job_that_starts_during_an_erasure_does_not_read_the_dialogue(study):
    job = count_items.start(study=study, params={})
    during(lambda: REMOVALS["erase"](study), lambda: runner.execute(job.pk))
    job.refresh_from_db()
    assert job.result == {"items": 0}

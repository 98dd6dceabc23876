"""An import of answers for someone who is labelling just then. Each side really waits for a lock."""

import pytest

from annotation.core.errors import Refused
from annotation.labelling import answers
from annotation.models import Answer, Study, locks
from tests.support import cast
from tests.support.races import during

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def study():
    return cast.study(cast.dialogues(1))


def import_while_answering(person, records):
    """The import begins once the person's request has locked their row, and before it has touched their slot."""
    lease_id = person.next()["id"]
    return during(
        lambda: locks.lock_member(person.member),
        lambda: cast.load(Study.objects.get(), records),
        then=lambda: answers.submit(member=person.member, lease_id=lease_id, values=cast.MILD),
    )


@pytest.mark.parametrize("name", ["A", " a "])
def test_import_waits_for_the_same_answer_that_is_under_way_and_does_not_double_it(study, name):
    person = cast.Person(study, "A")
    result = import_while_answering(person, cast.labelled(**{name: ["Mild", "Severe"]}))
    assert (result["repeated_answers"], result["answers"]) == (1, 1)
    person.member.refresh_from_db()
    assert person.member.answered == Answer.objects.count() == 2


def test_import_waits_for_another_answer_that_is_under_way_and_is_then_refused(study):
    with pytest.raises(Refused, match="A has already answered"):
        import_while_answering(cast.Person(study, "A"), cast.labelled(A=["Severe"]))
    assert Answer.objects.get().values == cast.MILD


def test_import_does_not_wait_for_someone_whom_it_does_not_name(study):
    bystander, _ = cast.people(study, "AB")
    answers_before_commit = []
    during(
        lambda: locks.lock_member(bystander.member),
        lambda: cast.load(Study.objects.get(), cast.labelled(B=["Mild"])),
        then=lambda: answers_before_commit.append(Answer.objects.count()),
    )
    assert answers_before_commit == [1]

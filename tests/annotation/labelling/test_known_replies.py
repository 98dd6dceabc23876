"""Someone who has read a dialogue's own reply knows it again among the candidates."""

import pytest
from django.db import transaction

from annotation.models import Answer
from annotation.studies import candidates
from tests.support import cast

pytestmark = pytest.mark.django_db
CODEBOOK = "questions: [{name: concern, kind: choice, options: [Mild, Severe], about: reply}]"


def add_replies(study):
    ids = list(study.dialogues.values_list("pk", flat=True))
    with transaction.atomic():
        candidates.append({pk: [{"source": "model", "text": "Cheer up", "after": 0}] for pk in ids}, "human")
        return candidates.new_round(study, "Replies", "all", ids)


def everything_mild(item):
    return {field["key"]: 1 for field in item["fields"]}


@pytest.mark.parametrize("first_meeting", ["answered", "skipped", "imported"])
def test_only_those_who_never_met_the_human_reply_give_clean_answers_on_the_candidates(first_meeting):
    records = cast.labelled(A=["Mild"]) if first_meeting == "imported" else cast.dialogues(1)
    study = cast.study(records, CODEBOOK)
    if first_meeting == "imported":
        study.members.filter(name="A").update(user=cast.User.objects.create(username="A"))
    a, b, _ = cast.people(study)
    if first_meeting == "answered":
        a.work()
    elif first_meeting == "skipped":
        a.skip(a.next())
    round = add_replies(study)
    for person in (a, b):
        assert len(person.work(1, everything_mild)[0]["candidates"]) == 2
    answers = Answer.objects.filter(item__round=round).order_by("member__name")
    assert [bool(answer.clean_values) for answer in answers] == [False, True]


def test_revision_after_meeting_the_human_reply_is_not_clean():
    study = cast.study(cast.dialogues(1), CODEBOOK)
    round = add_replies(study)
    a = cast.Person(study, "A")
    with_candidates, _ = a.work(values=everything_mild)
    a.submit(with_candidates, {"1c0": 2, "1c1": 2})
    assert Answer.objects.get(item__round=round).clean_values == {"1c0": 1, "1c1": 1}

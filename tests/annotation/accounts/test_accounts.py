import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from annotation.accounts import invitations
from annotation.models import Invitation
from tests.support import cast

pytestmark = pytest.mark.django_db


def sign_up(path, name, password="a long phrase"):
    client = Client()
    return client, client.post(path, {"username": name, "password1": password, "password2": password})


def link_in(response):
    return re.search(r'value="http://testserver(/\S+)"', response.content.decode())[1]


def test_first_admin_link_works_once_and_is_replaced_at_each_start():
    stale = invitations.invite_first_admin()
    link = invitations.invite_first_admin()
    assert sign_up(stale, "early")[1].status_code == 404
    assert sign_up(link, "weak", "password")[1].status_code == 200
    assert sign_up(link, "first")[1].status_code == 302
    assert sign_up(link, "second")[1].status_code == 404
    assert list(User.objects.values_list("username", "is_superuser")) == [("first", True)]
    assert invitations.invite_first_admin() is None


def test_link_admits_as_many_people_as_it_says_in_its_role(study):
    link = link_in(cast.owner(study).send("team", role="researcher", uses=2))
    assert [sign_up(link, name)[1].status_code for name in "xyz"] == [302, 302, 404]
    assert sorted(study.members.filter(role="researcher").values_list("name", flat=True)) == ["x", "y"]
    assert not User.objects.filter(is_superuser=True).exists()


def test_expired_and_withdrawn_links_admit_no_one(study):
    owner = cast.owner(study)
    links = [link_in(owner.send("team", role="annotator", uses=1)) for _ in range(2)]
    first, second = Invitation.objects.order_by("pk")
    owner.send(f"team/invitations/{first.pk}/withdraw")
    Invitation.objects.filter(pk=second.pk).update(expires_at=timezone.now())
    assert [sign_up(link, "x")[1].status_code for link in links] == [404, 404]


def test_person_named_in_a_file_takes_over_their_answers_when_invited():
    study = cast.study(cast.labelled(expert=["Mild", None]))
    named = study.members.get()
    client, _ = sign_up(link_in(cast.owner(study).send(f"team/{named.pk}/link")), "someone")
    client.post("/studies/study/label/consent")
    reply = client.post("/api/studies/study/queue", {"want": 3}, content_type="application/json").json()
    assert (reply["answered"], [cast.number_of(item) for item in reply["items"]]) == (1, [1])


def test_account_with_a_named_persons_name_does_not_get_their_answers():
    study = cast.study(cast.labelled(expert=["Mild"]))
    assert cast.Person(study, "Expert").member.name == "Expert (2)"


def test_removed_member_cannot_return_by_a_shared_link(study):
    owner = cast.owner(study)
    a = cast.Person(study, "A")
    link = link_in(owner.send("team", role="annotator", uses=5))
    owner.send(f"team/{a.member.pk}", role="annotator", state="removed")
    page = a.client.get(link).content
    assert b"You were removed from this study" in page and b"Join as" not in page
    assert a.client.post(link).status_code == 404
    assert a.get("label").status_code == 404


def test_last_owner_cannot_step_down(study):
    owner = cast.owner(study)
    assert (
        b"A study needs an owner"
        in owner.send(f"team/{owner.member.pk}", role="annotator", state="active").content
    )
    assert study.members.get().role == "owner"

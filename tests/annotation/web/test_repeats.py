"""A form that is sent twice acts once."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import requests
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from annotation.accounts import invitations
from annotation.db import sql
from annotation.jobs import runner
from annotation.models import Role, Study, Submission, Token
from tests.support import cast
from tests.support.site import Site, until

pytestmark = pytest.mark.django_db(transaction=True)
PASSWORD = "a long phrase"
SIGN_UP = {"username": "new", "password1": PASSWORD, "password2": PASSWORD}


def form_on(client, path, **fields):
    """The fields as a browser would send them from a fresh copy of the page."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1]
    return {"csrfmiddlewaretoken": token, **fields}


def twin(client):
    """The same browser, before any response that is on its way has changed its cookies."""
    copy = Client(enforce_csrf_checks=True)
    copy.cookies.load({name: cookie.value for name, cookie in client.cookies.items()})
    return copy


def test_reload_shows_the_same_token_and_the_database_does_not_hold_it(study):
    client = cast.owner(study).client
    form = form_on(client, "/account/tokens", name="script")
    first = client.post("/account/tokens", form)
    assert client.post("/account/tokens", form).content == first.content
    assert Token.objects.count() == 1
    stored = Submission.objects.get()
    for secret in (first.context["link"], form["csrfmiddlewaretoken"], "script"):
        assert secret not in stored.digest and secret.encode() not in bytes(stored.response)


def test_other_fields_or_a_fresh_page_make_a_new_submission(study):
    client = cast.owner(study).client
    form = form_on(client, "/account/tokens", name="script")
    for fields in (form, form | {"name": "other"}, form_on(client, "/account/tokens", name="script")):
        client.post("/account/tokens", fields)
    assert Token.objects.count() == 3


def test_post_without_a_token_is_never_taken_for_a_repeat(study):
    client = cast.owner(study).client
    client.get("/account/tokens")
    for _ in range(2):
        client.post("/account/tokens", {"name": "script"})
    assert Token.objects.count() == 2 and not Submission.objects.exists()


@pytest.mark.parametrize(
    ("page", "fields", "count"),
    [
        ("/studies/study/team", {"role": "annotator", "uses": 1}, lambda study: study.invitations.count()),
        (
            "/new",
            {"name": "Second", "codebook": "epitome", "overlap": 2, "mode": "auto"},
            lambda study: Study.objects.exclude(pk=study.pk).count(),
        ),
    ],
)
def test_repeat_makes_nothing_more(study, page, fields, count):
    client = cast.owner(study).client
    form = form_on(client, page, **fields)
    first, second = (client.post(page, form) for _ in range(2))
    assert (second.status_code, second.content) == (first.status_code, first.content)
    assert second.get("Location") == first.get("Location") and count(study) == 1


@pytest.mark.parametrize("first_response_arrived", [False, True])
@pytest.mark.parametrize("way", ["sign up", "sign in"])
def test_repeated_way_in_ends_signed_in(study, way, first_response_arrived):
    path = invitations.invite(study=study, role=Role.ANNOTATOR)
    fields = SIGN_UP
    if way == "sign in":
        Client().post(path, fields)
        path = "/login"
        fields = {"username": "new", "password": PASSWORD}
    client = Client(enforce_csrf_checks=True)
    form = form_on(client, path, **fields)
    first = (client if first_response_arrived else twin(client)).post(path, form)
    second = client.post(path, form)
    assert (second.status_code, second["Location"]) == (302, first["Location"])
    assert second.cookies["congruence_session"]["httponly"]
    assert second.cookies["congruence_session"]["samesite"] == "Lax"
    assert client.get("/account").status_code == 200 and User.objects.count() == 1


@pytest.mark.parametrize("first_admin", [False, True])
def test_back_after_signing_up_leads_home_and_the_link_stays_dead_for_others(study, first_admin):
    path = invitations.invite(study=None if first_admin else study, role=Role.OWNER)
    client = Client()
    client.post(path, SIGN_UP)
    assert client.get(path)["Location"] == "/"
    assert [
        other_client.get(path).status_code for other_client in (Client(), cast.Person(study, "A").client)
    ] == [404, 404]


def test_repeated_change_of_password_keeps_the_user_signed_in():
    client = Client()
    client.force_login(User.objects.create_user("ada", password=PASSWORD))
    new = dict.fromkeys(["new_password1", "new_password2"], "another phrase")
    form = form_on(client, "/account", old_password=PASSWORD, **new)
    twin(client).post("/account", form)
    assert b"Saved." in client.post("/account", form, follow=True).content


def test_repeated_request_for_a_password_link_sends_one_mail(settings, mailoutbox):
    settings.MAIL = True
    User.objects.create_user("ada", "ada@example.org", PASSWORD)
    client = Client()
    form = form_on(client, "/password", email="ada@example.org")
    assert [client.post("/password", form).status_code for _ in range(2)] == [302, 302]
    assert len(mailoutbox) == 1


def test_response_is_not_shown_again_after_signing_out_or_in_another_browser(study):
    client = cast.owner(study).client
    form = form_on(client, "/account/tokens", name="script")
    secret = client.post("/account/tokens", form).context["link"]
    client.post("/logout")
    other_client = cast.Person(study, "A").client
    other_client.get("/")
    for sender in (client, other_client):
        response = sender.post("/account/tokens", form)
        assert response.status_code == 409 and secret not in response.text
    assert Token.objects.count() == 1


def test_upload_is_staged_once_and_another_file_of_the_same_name_is_a_new_one(study):
    owner = cast.owner(study)
    form = form_on(owner.client, f"{owner.pages}import")
    previews = [
        owner.client.post(
            f"{owner.pages}import",
            form | {"chosen": SimpleUploadedFile("f.csv", b"post,reply\nHello," + reply)},
        )["Location"]
        for reply in (b"first", b"first", b"other")
    ]
    assert previews[0] == previews[1] != previews[2]
    assert b">first<" in owner.client.get(previews[0]).content


def test_refused_form_can_be_sent_again_once_the_cause_is_gone(study):
    owner = cast.owner(study)
    page = f"{owner.pages}team/{owner.member.pk}"
    form = form_on(owner.client, page, role="researcher", state="active")
    assert b"A study needs an owner" in owner.client.post(page, form).content
    cast.Person(study, "heir", Role.OWNER)
    owner.client.post(page, form)
    assert study.members.get(name="owner").role == "researcher"


def test_refusal_that_redirects_is_not_remembered(study):
    owner = cast.owner(study)
    job = study.jobs.create(kind="judge", state="done")
    form = form_on(owner.client, f"{owner.pages}team")
    assert (
        b"can be resumed"
        in owner.client.post(f"{owner.pages}jobs/{job.pk}/resume", form, follow=True).content
    )
    assert not Submission.objects.exists()


def test_form_that_met_an_outage_can_be_sent_again(study, monkeypatch):
    def fail(**arguments):
        raise OperationalError

    client = cast.owner(study).client
    form = form_on(client, "/account/tokens", name="script")
    with monkeypatch.context() as patched:
        patched.setattr("annotation.accounts.authentication.issue_token", fail)
        assert client.post("/account/tokens", form).status_code == 503
    assert client.post("/account/tokens", form).status_code == 200 and Token.objects.count() == 1


def test_old_responses_are_deleted(study):
    client = cast.owner(study).client
    for _ in range(2):
        Submission.objects.update(created_at=timezone.now() - timedelta(days=15))
        client.post("/account/tokens", form_on(client, "/account/tokens", name="script"))
    assert Submission.objects.count() == 1


def test_preview_of_a_finished_import_leads_to_the_list_of_imports(study):
    owner = cast.owner(study)
    upload = SimpleUploadedFile("f.csv", b"post,reply\nHello,Hi")
    preview = owner.client.post(f"{owner.pages}import", {"chosen": upload})["Location"]
    mapping = owner.client.get(preview).context["form"].data
    owner.client.post(preview, {name: mapping[name] or "" for name in mapping} | {"start": ""})
    runner.execute(study.jobs.latest("pk").pk)
    page = owner.client.get(preview, follow=True)
    assert page.status_code == 200 and b"f.csv is no longer waiting" in page.content


def test_requests_in_flight_at_once_on_real_web_workers_wait_for_the_first(study):
    path = invitations.invite(study=study, role=Role.ANNOTATOR, uses=9)
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with Site.on_this_database() as site, ThreadPoolExecutor(4) as pool:
        browser = requests.Session()
        browser.trust_env = False
        form = form_on(browser, site.url + path, **SIGN_UP)
        # The first request is held inside its view until all four have arrived.
        sql.rows("BEGIN; LOCK annotation_invitation")
        sent = [pool.submit(browser.post, site.url + path, form, allow_redirects=False) for _ in range(4)]
        until(lambda: sql.rows("SELECT pg_stat_clear_snapshot()") and sql.rows(waiting) == [(4,)])
        sql.rows("COMMIT")
        responses = [request.result() for request in sent]
    assert [response.status_code for response in responses] == [302] * 4
    assert len({response.cookies["congruence_session"] for response in responses}) == 1
    assert study.invitations.get().uses_left == 8

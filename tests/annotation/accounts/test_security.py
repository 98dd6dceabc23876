import logging
import re

import pytest
import yaml
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from joserfc.jwk import RSAKey

from annotation.accounts.authentication import issue_token
from annotation.config.logs import WithoutText
from annotation.erasure import removal
from tests.support import cast
from tests.support.data import ROOT
from tests.support.provider import Provider
from tests.support.site import manage

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse 9"


def test_ten_wrong_passwords_lock_that_name_however_it_is_spelt():
    User.objects.create_user("ada", password=PASSWORD)
    User.objects.create_user("bo", password=PASSWORD)
    for number in range(10):
        Client(REMOTE_ADDR=f"10.0.0.{number}").post(
            "/login", {"username": ["ada", " ada ", "\uff41da"][number % 3], "password": "x"}
        )
    assert [
        Client().post("/login", {"username": name, "password": PASSWORD}).status_code
        for name in ("ada", "bo")
    ] == [429, 302]


def test_deployment_check_is_clean_under_the_compose_files_settings(tmp_path):
    environment = yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text())["services"]["web"][
        "environment"
    ]
    environment |= {
        "CONGRUENCE_URL": "https://label.example.org",
        "CONGRUENCE_SECRET_KEY": "0123456789abcdef" * 4,
        "DATABASE_URL": "postgres:///x",
    }
    result = manage("check", "--deploy", "--fail-level=WARNING", CONGRUENCE_DATA=tmp_path, **environment)
    assert result.returncode == 0, result.stderr


def test_audit_trail_has_joining_roles_exports_and_erasures(study):
    a = cast.Person(study, "A")
    owner = cast.owner(study)
    owner.client.patch(
        f"{owner.api}members/{a.member.pk}", {"role": "researcher"}, content_type="application/json"
    )
    a.get("export", format="jsonl").getvalue()
    removal.erase(study=study, key="d0", actor="owner")
    trail = [(event.actor, event.action) for event in owner.get("team").context["events"]]
    assert trail[::-1] == [
        ("A", "role"),
        ("owner", "role"),
        ("owner", "role"),
        ("A", "export"),
        ("owner", "erasure"),
    ]


def test_logs_hold_neither_an_errors_words_nor_a_secret_link(monkeypatch, caplog):
    def fail(token):
        raise KeyError(token.replace("secret", "my father died"))

    monkeypatch.setattr("annotation.accounts.invitations.find", fail)
    assert Client(raise_request_exception=False).get("/join/secret-link").status_code == 500
    [record] = caplog.records
    assert isinstance(logging.getLogger().handlers[0].formatter, WithoutText)
    line = WithoutText().format(record).split("raise KeyError")
    assert (
        "join/<slug:token>" in line[0]
        and "KeyError" in line[0]
        and not re.search("secret-link|died-link", "".join(line))
    )


@pytest.fixture
def through_provider(settings):
    with Provider() as provider:
        settings.OIDC = {"issuer": provider.url, "client_id": "site", "client_secret": "s"}
        yield lambda client, subject, after="/", **changes: provider.vouch(
            client.get("/login/oidc", {"next": after})["Location"], subject, **changes
        )
        provider.shutdown()


def who(client):
    return User.objects.get(pk=client.session["_auth_user_id"])


def test_provider_signs_people_in_by_its_own_id_and_admits_them_to_nothing(through_provider, study):
    owner = cast.owner(study)
    visitor = Client()
    assert (
        visitor.get(through_provider(visitor, "owner@example.org", "https://elsewhere.example"))["Location"]
        == "/"
    )
    assert who(visitor).username == "owner-2" and visitor.get(owner.pages).status_code == 404

    owner.client.get(through_provider(owner.client, "her-own-id"))
    later = Client()
    assert (
        later.get(through_provider(later, "her-own-id", owner.pages))["Location"] == owner.pages
        and who(later) == owner.user
    )
    assert b"belongs to the account owner" in visitor.get(through_provider(visitor, "her-own-id")).content

    stranger = Client()
    assert (
        stranger.get(through_provider(Client(), "her-own-id")).status_code == 400
        and "_auth_user_id" not in stranger.session
    )


@pytest.mark.parametrize(
    ("claims", "address"),
    [
        ({"email": "a@example.org"}, "a@example.org"),
        ({"email": "a@example.org", "email_verified": True}, "a@example.org"),
        ({"email": "a@example.org", "email_verified": False}, ""),
        ({"email": "a@example.org", "email_verified": "false"}, ""),
        ({"email": "no address"}, ""),
        ({"email": None}, ""),
    ],
)
def test_providers_address_is_taken_unless_it_calls_it_unverified(through_provider, claims, address):
    client = Client()
    client.get(through_provider(client, "subject", **claims))
    assert who(client).email == address


def test_account_without_a_password_gets_an_address_at_sign_in_and_can_change_it(through_provider):
    client = Client()
    client.get(through_provider(client, "subject", email=None))
    client.get(through_provider(client, "subject", email="first@example.org"))
    assert b'value="first@example.org"' in client.get("/account").content
    assert b"valid email" in client.post("/account", {"email": "nonsense"}).content
    client.post("/account", {"email": "second@example.org", "new_password1": PASSWORD})
    client.get(through_provider(client, "subject", email="first@example.org"))
    assert (who(client).email, who(client).has_usable_password()) == ("second@example.org", False)


def test_unverified_address_is_not_taken_where_it_could_reset_a_password(through_provider):
    client = Client()
    client.force_login(User.objects.create_user("ada", password=PASSWORD))
    client.get(through_provider(client, "subject", email="a@example.org"))
    assert who(client).email == ""


@pytest.mark.parametrize("way", ["reset link", "account page", "command"])
def test_new_password_revokes_that_users_tokens(study, way, monkeypatch):
    a, b, _ = cast.people(study)
    a.user.set_password(PASSWORD)
    a.user.save()
    a.client.force_login(a.user)
    scripts = [script_of(person.user) for person in (a, b)]
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    if way == "reset link":
        link = cast.owner(study).send(f"team/{a.member.pk}/link").context["link"]
        a.client.post(a.client.get(link)["Location"], new)
    elif way == "account page":
        a.client.post("/account", new | {"old_password": PASSWORD})
    else:
        monkeypatch.setattr("getpass.getpass", lambda prompt: "another long phrase")
        call_command("changepassword", "A")
    assert [script.get("/api/studies").status_code for script in scripts] == [401, 200]


def test_tokens_outlive_a_new_address_and_a_stronger_hash_of_the_same_password(settings):
    user = User.objects.create_user("ada", password=PASSWORD)
    script = script_of(user)
    settings.PASSWORD_HASHERS = [
        "django.contrib.auth.hashers.ScryptPasswordHasher",
        *settings.PASSWORD_HASHERS,
    ]
    client = Client()
    client.post("/login", {"username": "ada", "password": PASSWORD})
    client.post("/account", {"old_password": PASSWORD, "email": "ada@example.org"})
    assert who(client).password.startswith("scrypt") and who(client).email == "ada@example.org"
    assert script.get("/api/studies").status_code == 200


def script_of(user):
    return Client(headers={"Authorization": f"Bearer {issue_token(user=user, name='script')}"})


def test_token_that_is_forged_stale_or_meant_for_another_signs_nobody_in(through_provider):
    forged = {"key": RSAKey.generate_key(2048, {"kid": "1"})}
    for changes in [
        forged,
        {"exp": 1},
        {"aud": "other"},
        {"iss": "http://other.example"},
        {"nonce": "other"},
    ]:
        client = Client()
        assert client.get(through_provider(client, "someone", **changes)).status_code == 400, changes
    assert not User.objects.exists()


@pytest.mark.django_db
@pytest.mark.parametrize("ending", ["expired", "closed", "new password"])
def test_session_ends_when_it_expires_or_its_account_changes(study, ending):
    person = cast.Person(study, "A")
    assert person.post("queue").status_code == 200
    if ending == "expired":
        Session.objects.update(expire_date=timezone.now())
    else:
        User.objects.update(**{"is_active": False} if ending == "closed" else {"password": "another"})
    assert person.post("queue").status_code == 401

"""Every route, and the least role that may use it."""

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from annotation.accounts import invitations
from annotation.models import Invitation, Role
from tests.support import cast

pytestmark = pytest.mark.django_db

RANKS = ["anyone", "outsider", "annotator", "researcher", "owner"]
# route: (least rank, methods, the object that its id names)
ROUTES = {
    "health": ("anyone", "get", None),
    "login": ("anyone", "get", None),
    "logout": ("anyone", "post", None),
    "join": ("anyone", "get", "token"),
    "prolific": ("anyone", "get", "prolific"),
    "forgotten": ("anyone", "get", None),
    "password_reset_confirm": ("anyone", "get", "reset"),
    "account": ("outsider", "get post", None),
    "home": ("outsider", "get", None),
    "new-study": ("owner", "get post", None),
    "new-sample": ("owner", "get", None),
    "study": ("annotator", "get", None),
    "label": ("annotator", "get", None),
    "api-codebook": ("annotator", "get", None),
    "api-queue": ("annotator", "post", None),
    "api-lease": ("annotator", "get post", "lease"),
    "api-answer": ("annotator", "post", "lease"),
    "api-skip": ("annotator", "post", "lease"),
    "api-draft": ("annotator", "put", "lease"),
    "api-note": ("annotator", "post", "lease"),
    "api-history": ("annotator", "get", None),
    "consent": ("annotator", "get post", None),
    "browse": ("researcher", "get", None),
    "dialogue": ("researcher", "get post", "dialogue"),
    "close-note": ("researcher", "post", "note"),
    "codebook-file": ("researcher", "get", "version"),
    "agreement": ("researcher", "get", None),
    "annotators": ("researcher", "get", None),
    "findings": ("researcher", "get", None),
    "report": ("researcher", "get", None),
    "adjudicate": ("researcher", "get post", None),
    "decide": ("researcher", "get", None),
    "undo-batch": ("researcher", "post", "job"),
    "api-case": ("researcher", "get put", "item"),
    "api-message": ("researcher", "post", "item"),
    "export": ("researcher", "get", "format"),
    "models": ("researcher", "get", None),
    "job": ("researcher", "get", "job"),
    "cancel-job": ("owner", "post", "job"),
    "retrain": ("owner", "post", None),
    "upload": ("owner", "get post", None),
    "settings": ("owner", "get post", None),
    "team": ("owner", "get post", None),
    "member": ("owner", "get post", "member"),
    "let-in": ("owner", "post", "member"),
    "recruit": ("owner", "get post", None),
    "care-settings": ("owner", "get post", None),
    "rounds": ("owner", "get post", None),
    "round": ("owner", "post", "round"),
    "check": ("owner", "get", "item"),
    "api-check": ("owner", "put", "item"),
    "codebook": ("owner", "get", None),
    "api-spec": ("owner", "get put", None),
    "api-preview": ("owner", "post", None),
    "withdraw": ("owner", "post", "invitation"),
}
SECRET = "what-the-teammate-wrote"


def all_routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from all_routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield pattern.name, prefix + str(pattern.pattern)


PATHS = dict(all_routes())


class World:
    """A study in which a teammate has answered, with one of each thing that a route can name."""

    def __init__(self, slug):
        records = cast.labelled(named=["Mild", None, None])
        self.study = cast.study(records, cast.CONCERN + "  - {name: why, kind: text}", slug=slug, overlap=9)
        self.teammate = cast.Person(self.study, f"teammate-{slug}")
        self.objects = {
            "lease": self.teammate.work(values={"1": 2, "2": SECRET})[0]["id"],
            "token": invitations.invite(study=self.study, role=Role.ANNOTATOR).split("/")[-1],
            "invitation": Invitation.objects.get(study=self.study).pk,
            "member": self.study.members.get(name="named").pk,
            "job": self.study.jobs.create(kind="accept", state="done").pk,
            "format": "jsonl",
            "version": 1,
            "round": self.study.rounds.get().pk,
            "prolific": invitations.invite(study=self.study, role=Role.ANNOTATOR, prolific=True).split("/")[
                -1
            ],
            "reset": ("MQ", "expired"),
        }
        self.teammate.post(f"leases/{self.objects['lease']}/note", kind="flag", text=SECRET)
        note = self.study.notes.get()
        self.objects |= {"note": note.pk, "item": note.item_id, "dialogue": note.item.dialogue_id}

    def url(self, name, **objects):
        thing = ROUTES[name][2]
        slug = [self.study.slug] if "<slug:slug>" in PATHS[name] else []
        named = (self.objects | objects)[thing] if thing else ()
        url = reverse(name, args=[*slug, *(named if isinstance(named, tuple) else [named])])
        return url + "?PROLIFIC_PID=p&STUDY_ID=s&SESSION_ID=x" * (name == "prolific")


def requests(client, name, url):
    return [
        getattr(client, method)(url, {}, content_type="application/json")
        for method in ROUTES[name][1].split()
    ]


def test_every_route_has_an_access_rule():
    assert sorted(name for name, _ in all_routes()) == sorted(ROUTES)


@pytest.mark.parametrize("rank", RANKS)
def test_each_route_admits_its_roles_and_no_others(rank):
    world, own = World("study"), {}
    person = None
    if rank == "outsider":
        person = cast.Person(cast.study(slug="elsewhere"), "visitor", Role.RESEARCHER)
    elif rank != "anyone":
        person = cast.Person(world.study, "visitor", rank)
        own = {"lease": person.next()["id"]}
    for name, (least, _, _) in ROUTES.items():
        client = Client()
        if person:
            client.force_login(person.user)
        for response in requests(client, name, world.url(name, **own)):
            to_login = response.get("Location", "").startswith("/login?next=")
            if RANKS.index(rank) >= RANKS.index(least):
                assert response.status_code in (200, 204, 302, 400) and not to_login, name
            elif rank == "anyone":
                assert to_login or response.status_code == 401, name
            else:
                assert response.status_code == (
                    404 if rank == "outsider" and "<slug:slug>" in PATHS[name] else 403
                ), name


def test_annotator_gets_no_one_elses_answer_by_any_route():
    world = World("study")
    assert SECRET.encode() in world.teammate.client.get(world.url("api-lease")).content
    annotator = cast.Person(world.study, "A")
    own = annotator.queue(want=3)["items"][0]["id"]
    for name in ROUTES.keys() - {"logout"}:
        for url in {world.url(name), world.url(name, lease=own)}:
            for response in [*requests(annotator.client, name, url), annotator.client.get(url, follow=True)]:
                assert SECRET.encode() not in response.getvalue(), name
                assert b"teammate" not in response.getvalue(), name


def test_owner_of_one_study_reaches_nothing_of_another_by_its_id():
    mine, other = World("mine"), World("other")
    owner = cast.owner(mine.study)
    for name in (name for name, path in PATHS.items() if "<int:pk>" in path):
        for response in requests(owner.client, name, mine.url(name, **other.objects)):
            # An API view may refuse the empty body before it looks the id up.
            assert response.status_code == 404 or b"required" in response.content, name

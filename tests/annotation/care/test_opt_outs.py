"""To reviewers, an item that someone left out is no different from one that they have not reached."""

import io
import json
import re
import zipfile

import pytest
from django.db import transaction

from annotation.models import Lease, Role
from annotation.studies import progress
from reviews.exports import archive
from reviews.exports.formats import TABLE_NAMES
from tests.support import cast
from tests.test_roles import PATHS, ROUTES

pytestmark = pytest.mark.django_db
GRIEF = "Death and grief"
# What differs between any two requests: times, masked CSRF tokens and the ids of new jobs.
VOLATILE = re.compile(
    rb'\d\d:\d\d(:\d\d(\.\d+)?)?|value="\w{64}"|\d+\xc2\xa0seconds? ago|a second ago|\bnow\b'
)


def posts():
    texts = ["my dad died" if number % 2 else "I failed a test" for number in range(8)]
    return [
        cast.dialogue(number, turns=[{"role": "seeker", "text": f"Post {number} {text}"}])
        for number, text in enumerate(texts)
    ]


@pytest.fixture
def team():
    """B has answered everything."""
    study = cast.study(posts())
    a = cast.Person(study, "A")
    cast.Person(study, "B").work()
    return study, a, cast.owner(study)


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as files:
        return {name: files.read(name) for name in files.namelist()}


def everything_an_owner_sees(study, owner):
    routes = [
        name
        for name, (_, methods, object_name) in ROUTES.items()
        if "get" in methods
        and not object_name
        and "<slug:slug>" in PATHS[name]
        and not name.startswith("run-")
    ]
    paths = ["/" + PATHS[name].replace("<slug:slug>", study.slug) for name in routes]
    for prefix in (owner.pages, owner.api):
        paths += [f"{prefix}dialogues/{dialogue.pk}" for dialogue in study.dialogues.all()]
        paths += [f"{prefix}dialogues?mark={mark}" for mark in ("skipped", "unanswered", "note")]
    # Looking leaves traces of its own, such as audit events.
    with transaction.atomic():
        content_by_name = unzipped(cast.export(study, "archive")) | unzipped(cast.export(study, "dataset"))
        content_by_name |= {table: cast.export(study, "csv", table=table) for table in TABLE_NAMES}
        content_by_name |= {"jsonl": cast.export(study)}
        content_by_name |= {path: owner.client.get(path).getvalue() for path in paths}
        transaction.set_rollback(True)
    return {name: VOLATILE.sub(b"", content) for name, content in content_by_name.items()}


@pytest.mark.parametrize("way", ["topics", "declining"])
def test_leaving_items_out_changes_no_page_response_or_file(team, way):
    study, a, owner = team
    a.send("label/consent", avoids=[GRIEF])
    a.work()
    # As if A had simply not reached the other four.
    a.send("label/consent")
    before = everything_an_owner_sees(study, owner)
    if way == "topics":
        a.send("label/consent", avoids=[GRIEF], daily_minutes=30)
    while item := a.next():
        a.skip(item, cannot_read=True)
    assert Lease.objects.filter(state__in=["avoided", "declined"]).count() == 4
    after = everything_an_owner_sees(study, owner)
    assert len(after) > 70 and [name for name in before if before[name] != after[name]] == []


def test_items_that_someone_left_out_are_still_to_come(team):
    study, a, _ = team
    a.send("label/consent", avoids=[GRIEF])
    a.skip(a.next(), cannot_read=True)
    a.skip(skipped := a.next(), reason="Not English")
    a.work()
    state = progress.of_round(study.rounds.get())
    assert (state.done, state.left, state.short) == (10, 5, 0)
    assert state.stuck_ids == [cast.item_numbered(study, cast.number_of(skipped)).pk]


def test_archive_shows_no_gap_where_a_lease_was_left_out_and_restores(team, tmp_path):
    study, a, _ = team
    a.send("label/consent", avoids=[GRIEF])
    a.skip(a.next(), cannot_read=True)
    a.work()
    (tmp_path / "study.zip").write_bytes(content := cast.export(study, "archive"))
    tables = {name: list(map(json.loads, rows.splitlines())) for name, rows in unzipped(content).items()}
    assert [(row["id"], row["state"]) for row in tables["lease.jsonl"]] == [
        (number, "answered") for number in range(1, 12)
    ]
    assert [row["served"] for row in tables["member.jsonl"]] == [3, 8, 0]
    restored = archive.restore(slug="copy", path=tmp_path / "study.zip")
    assert len(cast.Person(restored, "C").work()) == 5


def test_consent_page_says_what_can_be_inferred_and_what_is_stored(study):
    page = " ".join(cast.Person(study, "A", consents=False).get("label/consent").content.decode().split())
    assert "They could still guess" in page and "in its database and in its backups" in page
    assert "No one else sees" not in page


def test_sources_of_candidates_stay_hidden_from_a_reviewer_who_may_yet_label_them():
    candidates = [{"source": "secret-model", "text": "Cheer up"}]
    study = cast.study(cast.dialogues(2, candidates=candidates), overlap=1)
    reviewer = cast.Person(study, "R", Role.RESEARCHER)
    [answered] = reviewer.work(1)
    page = f"dialogues/{cast.item_numbered(study, 1 - cast.number_of(answered)).dialogue_id}"
    assert b"secret-model" not in reviewer.get(page).content
    assert b"secret-model" in reviewer.send(page).content
    reviewer.work()
    assert reviewer.member.answers.latest("pk").clean_values == {}

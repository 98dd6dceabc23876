"""A decision follows the answers that it rests on."""

import importlib
from datetime import timedelta
from threading import Timer

import pytest
from django.db import connection
from django.utils import timezone

from annotation.access import members
from annotation.db import sql
from annotation.jobs import runner
from annotation.models import Decision
from reviews.adjudication import bulk
from reviews.models import Claim
from tests.support import cast
from tests.support.cast import MILD, SEVERE
from tests.support.reviewing import accept, case, decide, queue, send_back, undo

pytestmark = pytest.mark.django_db
THREE = "questions: [{name: concern, kind: choice, options: [Mild, Severe, Grave]}]"
RISK = """
questions:
  - {name: risk, kind: choice, options: ["Yes", "No"]}
  - {name: kind, kind: choice, options: [Self, Others], when: {question: risk, is: "Yes"}}
"""
GRAVE, NO, YES_SELF, YES_OTHERS = {"1": 3}, {"1": 2}, {"1": 1, "2": 1}, {"1": 1, "2": 2}


class Team:
    """A study of one item, which one annotator has answered for each of `votes`."""

    def __init__(self, *votes, codebook=THREE, overlap=None):
        self.study = cast.study(cast.dialogues(1), codebook, overlap=overlap or len(votes))
        self.owner, self.people = cast.owner(self.study), cast.people(self.study, "ABCDE"[: len(votes)])
        self.items = [person.work(values=vote)[0] for person, vote in zip(self.people, votes, strict=True)]

    def revise(self, place, values):
        assert self.people[place].submit(self.items[place], values).status_code == 200

    def decide(self, values, **more):
        response = decide(self.owner, case(self.owner, self.study, 0), values, **more)
        assert response.status_code == 200, response.content

    @property
    def exported(self):
        return [
            (d["question"], d["value"], d["rule"]) for d in cast.exported(self.study)[0].get("decisions", [])
        ]

    @property
    def is_queued(self):
        return queue(self.owner, self.study) == ["d0"]


def test_unanimous_decision_ends_when_an_answer_is_revised_and_the_item_is_queued():
    team = Team(MILD, MILD)
    accept(team.owner, "unanimous")
    assert team.exported == [("concern", "Mild", "unanimous")]
    team.revise(0, SEVERE)
    assert team.exported == [] and team.is_queued


def test_majority_decision_stands_for_as_long_as_its_majority():
    team = Team(MILD, MILD, SEVERE)
    accept(team.owner, "majority")
    team.revise(2, GRAVE)
    assert team.exported == [("concern", "Mild", "majority")] and not team.is_queued
    team.revise(1, GRAVE)
    assert team.exported == [] and team.is_queued


def test_later_vote_that_agrees_is_counted_and_reopens_nothing():
    team = Team(MILD, SEVERE, overlap=3)
    team.decide(SEVERE)
    cast.Person(team.study, "C").work(values=SEVERE)
    team.revise(0, SEVERE)
    assert cast.exported(team.study)[0]["decisions"][0]["votes"] == 3 and not team.is_queued


def test_reviewers_decision_that_a_revision_contradicts_goes_back_to_a_reviewer_not_to_a_rule():
    team = Team(MILD, SEVERE)
    team.decide(SEVERE)
    team.revise(1, MILD)
    accept(team.owner, "majority")
    assert team.exported == [] and team.is_queued
    assert "needs deciding again" in case(team.owner, team.study, 0)["notice"]
    team.decide(MILD)
    assert team.exported == [("concern", "Mild", "reviewer")] and not team.is_queued


def test_revising_one_question_leaves_the_decision_on_another():
    two = THREE.replace("}]", "}, {name: tone, kind: rating, scale: [1, 3]}]")
    team = Team({"1": 1, "2": 1}, {"1": 1, "2": 1}, codebook=two)
    accept(team.owner, "unanimous")
    team.revise(0, {"1": 1, "2": 3})
    assert team.exported == [("concern", "Mild", "unanimous")]


def test_imported_dissent_reopens_a_decision_but_not_one_that_came_from_elsewhere():
    records = cast.labelled(a=["Mild"] * 2, b=["Mild"] * 2)
    records[1]["decisions"] = [{"question": "concern", "value": "Mild"}]
    study = cast.study(records)
    accept(owner := cast.owner(study), "unanimous")
    cast.load(study, cast.labelled(c=["Severe"] * 2))
    assert [len(line.get("decisions", [])) for line in cast.exported(study)] == [0, 1]
    assert queue(owner, study) == ["d0"]


def test_answers_that_were_unanimous_only_under_a_merge_are_queued_when_it_is_undone():
    team = Team(SEVERE, GRAVE)
    cast.edit_option(team.study, 2, merged_into=2)
    accept(team.owner, "unanimous")
    assert team.exported == [("concern", "Severe", "unanimous")]
    cast.edit_option(team.study, 2, merged_into=None)
    assert team.exported == [] and team.is_queued


@pytest.mark.parametrize("to", ["annotators", "another"])
def test_bulk_acceptance_leaves_an_item_that_is_out_until_it_is_back(to):
    team = Team(MILD, MILD)
    send_back(team.owner, team.study, 0, to)
    accept(team.owner, "majority")
    assert team.exported == []
    for person in [*team.people, cast.Person(team.study, "C")]:
        person.work()
    accept(team.owner, "majority")
    assert team.exported == [("concern", "Mild", "unanimous")]


def test_item_sent_back_to_someone_who_has_left_does_not_wait_for_ever():
    team = Team(MILD, SEVERE)
    send_back(team.owner, team.study, 0)
    team.people[0].work()
    assert not team.is_queued
    members.change(member=team.people[1].member, role="annotator", state="removed")
    assert team.is_queued


def test_dependent_question_is_decided_only_as_its_condition_is():
    team = Team(YES_SELF, NO, NO, codebook=RISK)
    accept(team.owner, "unanimous")
    assert team.exported == []
    accept(team.owner, "majority")
    assert team.exported == [("risk", "No", "majority"), ("kind", None, "majority")]
    team.revise(1, YES_OTHERS)
    assert team.exported == [] and team.is_queued


def test_undoing_the_batch_that_decided_a_condition_ends_what_depends_on_it():
    team = Team(YES_SELF, YES_SELF, codebook=RISK)
    first = accept(team.owner, "unanimous", question="risk")
    accept(team.owner, "unanimous", question="kind")
    assert len(team.exported) == 2
    undo(team.owner, first)
    assert team.exported == []


@pytest.mark.parametrize("more", [{}, {"gold": True}])
def test_value_that_a_reviewer_has_confirmed_outlasts_its_batch(more):
    team = Team(MILD, MILD)
    batch = accept(team.owner, "unanimous")
    team.decide(MILD, **more)
    assert undo(team.owner, batch) == 0
    assert team.exported == [("concern", "Mild", "reviewer")]


def test_gold_check_follows_a_new_decision():
    team = Team(MILD, SEVERE)
    team.decide(MILD, gold=True)
    team.decide(SEVERE)
    assert cast.item_numbered(team.study, 0).expected == SEVERE
    team.decide({}, ambiguous=["1"])
    assert cast.item_numbered(team.study, 0).use == ""


def test_reviewer_sees_a_retired_option_that_was_voted_for_and_may_decide_on_it():
    team = Team(GRAVE, MILD)
    cast.edit_option(team.study, 2, retired=True)
    assert [option["name"] for option in case(team.owner, team.study, 0)["fields"][0]["retired"]] == ["Grave"]
    team.decide(GRAVE)
    assert team.exported == [("concern", "Grave", "reviewer")]


def test_reviewers_get_different_items_and_are_told_of_each_others_work():
    study = cast.study(cast.labelled(a=["Mild"] * 3, b=["Severe"] * 3))
    first, second = (cast.Person(study, name, "researcher") for name in ("R", "S"))
    items = [cast.item_numbered(study, number).pk for number in range(3)]

    def claim(person, listed=items):
        return person.post("claim", items=listed).json()["item"]

    assert (claim(first), claim(second), claim(first)) == (items[0], items[1], items[0])
    assert case(second, study, 0)["notice"] == "R has this item open too."
    decide(first, case(first, study, 0), MILD)
    assert claim(first) == items[2] and claim(first, items[:2]) is None
    assert case(second, study, 0)["notice"].startswith("Already decided, by R.")
    Claim.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert claim(first) == items[1]


def test_item_of_another_study_cannot_be_claimed(study):
    other = cast.study(cast.labelled(a=["Mild"], b=["Severe"]), slug="other")
    assert cast.owner(study).post("claim", items=[cast.item_numbered(other, 0).pk]).json() == {"item": None}


@pytest.mark.django_db(transaction=True)
def test_batch_that_a_worker_takes_first_is_finished_when_the_api_returns(monkeypatch):
    team = Team(MILD, MILD)

    def claim_for_a_worker(job):
        def finish():
            run = runner.Run(job)
            run.save(state="done", result=bulk.accept_in_bulk.function(run))
            connection.close()

        team.study.jobs.filter(pk=job.pk).update(state="running")
        Timer(0.5, finish).start()

    monkeypatch.setattr(runner, "announce", claim_for_a_worker)
    accept(team.owner, "unanimous")
    assert team.exported == [("concern", "Mild", "unanimous")]


def test_upgrade_ends_the_decisions_that_an_earlier_release_left_stale():
    study = cast.study(cast.dialogues(3))
    a, b, _ = cast.people(study)
    items = {cast.number_of(item): item for item in a.work()}
    b.work(values=lambda item: SEVERE if cast.number_of(item) == 2 else MILD)
    accept(owner := cast.owner(study), "unanimous")
    decide(owner, case(owner, study, 2), SEVERE)
    a.submit(items[0], SEVERE)
    Decision.objects.update(current=True)
    migration = importlib.import_module("annotation.migrations.0007_link_quotas_and_stale_decisions")
    sql.rows(migration.END_STALE_DECISIONS)
    assert [len(line.get("decisions", [])) for line in cast.exported(study)] == [0, 1, 1]

"""Accepts what people agree on, all at once, and takes that back."""

from typing import Any

import numpy as np
from django.db import transaction

from annotation import sql
from annotation.jobs import runner
from annotation.kinds import kind_of
from annotation.models import Decision, Job, Member
from annotation.studies import setup
from reviews import ballots, results
from reviews.adjudication import disputes
from reviews.ballots import Ballots, Ints
from reviews.scope import Scope

UNFINISHED = (
    "SELECT DISTINCT item_id FROM annotation_slot WHERE round_id = %s AND (member_id IS NULL OR expires_at "
    "IS NOT NULL)"
)
INSERT = """
WITH added AS (
    INSERT INTO annotation_decision (study_id, question, member_id, batch, item_id, key, value, rule, votes)
    SELECT %s, %s, %s, %s, (each ->> 0)::bigint, each ->> 1, each -> 2, each ->> 3, (each ->> 4)::int
    FROM jsonb_array_elements(%s::jsonb) each
    ON CONFLICT (item_id, key) WHERE current DO NOTHING RETURNING 1)
SELECT count(*) FROM added
"""
CHUNK = 20_000


def start(*, member: Member, scope: Scope, rule: str, for_page: bool = True) -> Job:
    question = member.study.codebook.named(scope.question).id if scope.question else None
    params = {"member": member.pk, "round": scope.chosen_round.pk, "rule": rule, "question": question}
    job = runner.start(study=member.study, kind="accept", params=params)
    if results.is_quick(member.study, for_page=for_page):
        runner.execute(job.pk)
    job.refresh_from_db()
    return job


def run(run: runner.Run) -> dict[str, Any]:
    """Never replaces a decision. A lone answer is unanimous only where the item wants no other."""
    study, params = run.job.study, run.job.params
    round, count = study.rounds.get(pk=params["round"]), 0
    unfinished = np.array([item for (item,) in sql.rows(UNFINISHED, [round.pk])], dtype=np.int64)
    loaded = ballots.load(study, clean=False, round=round)
    with transaction.atomic():
        for question in study.codebook.in_use:
            if kind_of(question).level and params["question"] in (None, question.id):
                rows = _accepted(
                    loaded[question.id],
                    params["rule"],
                    unfinished,
                    disputes.votes_when_decided(study, loaded[question.id]) > 0,
                )
                for at in range(0, len(rows), CHUNK):
                    run.report(f"Accepting {question.name}", at / len(rows))
                    given = [
                        study.pk,
                        question.id,
                        params["member"],
                        run.job.pk,
                        sql.as_json(rows[at : at + CHUNK]),
                    ]
                    count += sql.rows(INSERT, given)[0][0]
        setup.note_change(params["member"])
        run.confirm()
    return {"message": f"Accepted {count:,} {params['rule']} answers.", "count": count}


def _accepted(given: Ballots, rule: str, unfinished: Ints, decided: Any) -> list[tuple[Any, ...]]:
    unit = given.units[1]
    _, vote, support = np.unique(
        unit * len(given.values) + given.label, return_index=True, return_counts=True
    )
    size = np.bincount(unit)[unit[vote]]
    enough = support == size if rule == Decision.Rule.UNANIMOUS else 2 * support > size
    kept = enough & ((size > 1) | ~np.isin(given.item[vote], unfinished)) & ~decided[unit[vote]]
    columns = (given.item[vote], given.cell[vote], given.label[vote], support == size, size)
    return [
        (item, given.keys[cell], given.values[label], "unanimous" if all_agree else "majority", votes)
        for item, cell, label, all_agree, votes in zip(
            *(column[kept].tolist() for column in columns), strict=True
        )
    ]


@transaction.atomic
def undo(*, member: Member, job: Job) -> int:
    """Decisions that someone has made afresh since then stay."""
    count = member.study.decisions.filter(batch=job.pk, current=True).update(current=False)
    Job.objects.filter(pk=job.pk).update(result=job.result | {"undone": True})
    setup.note_change(member.pk)
    return count

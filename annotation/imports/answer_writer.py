"""Stores the answers in a file, each with a slot of its own."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import orjson
from django.db.models import F
from django.utils import timezone

from annotation.core.errors import Refused, quoted
from annotation.core.text import storable
from annotation.db import sql
from annotation.imports.cell_lookup import LocatedEntry
from annotation.imports.records import LONGEST_NAME
from annotation.labels import decisions
from annotation.models import Answer, Job, Revision
from annotation.schema.kinds import kind_of
from annotation.schema.sheet import Values

STORED = """SELECT a.* FROM unnest(%s::bigint[]) wanted, LATERAL (
                SELECT member_id, item_id, id, batch, "values", clean_values FROM annotation_answer
                WHERE item_id = wanted OFFSET 0) a"""
# Someone who holds the item in their browser just now keeps that slot.
SLOTS = """INSERT INTO annotation_slot (member_id, item_id, round_id)
           SELECT * FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[])
           ON CONFLICT (member_id, item_id) WHERE member_id IS NOT NULL DO UPDATE SET expires_at = NULL
           RETURNING member_id, item_id, id"""
COLUMNS = (
    'member_id, item_id, slot_id, "values", clean_values, codebook_version, seconds, score, created_at, '
    "imported, batch"
)


@dataclass(slots=True)
class Pending:
    values: dict[str, Any] = field(default_factory=dict)
    clean_values: dict[str, Any] = field(default_factory=dict)
    stored: int | None = None
    batch: int | None = None
    # The last entry that added to it.
    last: LocatedEntry | None = None
    created_at: datetime | None = None


class AnswerWriter:
    def __init__(self, job: Job, counts: Counter[str], *, join_rows: bool) -> None:
        self.job, self.study, self.counts, self.join_rows = job, job.study, counts, join_rows
        known = list(self.study.members.all())
        # An export that comes back names the study's own people by pseudonym.
        self.members = {m.pseudonym: m.pk for m in known} | {m.name.lower(): m.pk for m in known}
        self.created: list[int] = []
        self.added: Counter[int] = Counter()
        self.pending: dict[tuple[int, int], Pending] = {}
        self.now = timezone.now()
        self.decided_items = set(self.study.decisions.filter(current=True).values_list("item", flat=True))
        # On those items: by member and item, the votes that this import adds.
        self.new_votes: dict[int, dict[int, Values]] = {}

    def prepare(self, item_ids: list[int]) -> None:
        self.pending = {
            (member, item): Pending(orjson.loads(values), orjson.loads(clean), pk, batch)
            for member, item, pk, batch, values, clean in sql.rows(STORED, [sql.as_array(item_ids)])
        }

    def take(self, placed: LocatedEntry) -> None:
        entry, key, value, question = placed.entry, placed.key, placed.value, placed.question
        time, who = _time(entry.answered_at), (self.member(entry.annotator), placed.item)
        answer = self.pending.get(who) or self.pending.setdefault(who, Pending())
        if key in answer.values:
            kind = kind_of(question)
            earlier = kind.current(question, answer.values[key])
            if self.join_rows and (combined := kind.combine(question, earlier, value)) is not None:
                value = combined
            elif earlier != value:
                raise Refused(
                    f"{question.name}: {entry.annotator} has already answered "
                    f"{quoted(kind.write(question, earlier))} here; "
                    "if this is someone else's answer, say whose"
                )
            if earlier == value:
                self.counts["repeated_answers"] += 1
                return
        else:
            self.counts["answers"] += 1
        answer.values[key], answer.last, answer.created_at = value, placed, time
        if placed.item in self.decided_items and entry.part == "answers":
            self.new_votes.setdefault(who[0], {}).setdefault(placed.item, {})[key] = value
        if entry.clean or placed.clean_value is not None:
            answer.clean_values[key] = value if entry.clean else placed.clean_value

    def member(self, name: str) -> int:
        name = name.strip()
        if name.lower() not in self.members:
            if not name:
                raise Refused("the answer names no annotator, so say whose answers the file holds")
            if len(storable(name)) > LONGEST_NAME:
                raise Refused(f"an annotator's name has {LONGEST_NAME} characters at most")
            self.members[name.lower()] = self.study.members.create(name=name).pk
            self.created.append(self.members[name.lower()])
        return self.members[name.lower()]

    def write(self) -> None:
        changed = [answer for answer in self.pending.values() if answer.stored and answer.last]
        # What an answer was before this import added to it is kept, so that the import can be undone.
        earlier = Answer.objects.filter(pk__in=[a.stored or 0 for a in changed if a.batch != self.job.pk])
        Revision.objects.bulk_create(
            Revision(answer=a, values=a.values, codebook_version=a.codebook_version, token=token_of(self.job))
            for a in earlier
        )
        updates = [Answer(pk=a.stored, values=a.values, clean_values=a.clean_values) for a in changed]
        Answer.objects.bulk_update(updates, ["values", "clean_values"], batch_size=200)

        new = [
            (who, answer, answer.last)
            for who, answer in self.pending.items()
            if not answer.stored and answer.last
        ]
        counted = [(*who, last.round) for who, _, last in new if last.entry.part == "answers"]
        found = (
            sql.rows(SLOTS, [sql.as_array(column) for column in zip(*counted, strict=True)])
            if counted
            else []
        )
        slots = {(member, item): slot for member, item, slot in found}
        version, now = self.study.codebook_version, self.now
        rows = (
            (
                *who,
                slots.get(who),
                sql.as_json(a.values),
                sql.as_json(a.clean_values),
                version,
                last.entry.seconds,
                _score(last),
                a.created_at or now,
                True,
                self.job.pk,
            )
            for who, a, last in new
        )
        sql.copy("annotation_answer", COLUMNS, rows)
        self.added.update(member for member, _, _ in counted)

    def finish(self) -> None:
        for pk, count in sorted(self.added.items()):
            self.study.members.filter(pk=pk).update(answered=F("answered") + count)
        for votes_by_item in self.new_votes.values():
            decisions.reopen(self.study, votes_by_item, except_batch=self.job.pk)
        if self.added:
            sql.rows("ANALYZE (SKIP_LOCKED) annotation_answer (member_id, item_id, slot_id)")


def token_of(job: Job) -> str:
    return f"import {job.pk}"


def _score(placed: LocatedEntry) -> float | None:
    score = (placed.entry.more or {}).get("score")
    return score if placed.entry.part == "checks" and isinstance(score, int | float) else None


def _time(raw: object) -> datetime | None:
    if not raw:
        return None
    try:
        time = datetime.fromisoformat(str(raw))
    except ValueError:
        raise Refused(f"{quoted(raw)} is not a time such as 2026-01-31T09:30:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)

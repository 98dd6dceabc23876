"""Who did how much, and how fast. What a person could not read appears nowhere here."""

from dataclasses import dataclass
from datetime import datetime

from annotation.db import sql
from annotation.models import Member, Study
from annotation.queue import limits

MAX_ANSWERS_TIMED = 200

WORK = """
SELECT m.id, recent.seconds, recent.last,
       (SELECT count(*) FROM annotation_lease WHERE member_id = m.id AND state = 'skipped'),
       coalesce(gold, 0), gold_score, qualifying_score
FROM annotation_member m,
LATERAL (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) AS seconds, max(created_at) AS last
         FROM (SELECT seconds, created_at FROM annotation_answer WHERE member_id = m.id AND NOT imported
               ORDER BY created_at DESC LIMIT %s) latest) recent,
LATERAL (SELECT count(*) FILTER (WHERE use = 'gold') AS gold, avg(score) FILTER (WHERE use = 'gold') AS gold_score,
                avg(score) FILTER (WHERE use = 'qualifying') AS qualifying_score
         FROM annotation_answer a JOIN annotation_item i ON i.id = a.item_id
         WHERE a.member_id = m.id AND a.score IS NOT NULL) checks
WHERE m.study_id = %s
"""


@dataclass
class MemberWorkload:
    member: Member
    # The median over their latest answers.
    seconds: float | None
    last: datetime | None
    skips: int
    gold: int
    gold_score: float | None
    qualifying_score: float | None

    @property
    def quota(self) -> int:
        return limits.quota(self.member)

    @property
    def has_unfinished_test(self) -> bool:
        """The same for someone who is mid-test and someone who declined the rest, so that no opt-out shows."""
        return self.qualifying_score is not None and self.member.qualified is None and not self.member.reviews


def by_member(study: Study) -> list[MemberWorkload]:
    figures_by_member = {pk: figures for pk, *figures in sql.rows(WORK, [MAX_ANSWERS_TIMED, study.pk])}
    return [
        MemberWorkload(member, *figures_by_member[member.pk])
        for member in study.members.order_by("name")
        if member.pk in figures_by_member
    ]

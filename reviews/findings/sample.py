"""One question's units as findings need them: a share for each label, the strata, and the post."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annotation.db import sql
from annotation.schema.cells import cell_of
from annotation.schema.kinds import kind_of
from reviews.agreement.summary import MOST_POINTS
from reviews.findings import derived
from reviews.statistics import rates
from reviews.statistics.arrays import Bools, Floats
from reviews.statistics.estimate import Estimate
from reviews.votes import recoding
from reviews.votes.ballots import Ballots, Ints
from reviews.votes.scope import Scope
from reviews.votes.strata import Strata

# Replies to one post may be dialogues of their own. A longer dialogue's opening line makes it no post.
POSTS = """SELECT id, CASE WHEN jsonb_array_length(turns) <= 2 THEN hashtextextended(turns -> 0 ->> 'text', 0)
           ELSE id END AS post
           FROM annotation_dialogue WHERE id = ANY(%s) ORDER BY id"""
LENGTHS = """
SELECT length(CASE WHEN u.candidate IS NULL THEN d.turns -> coalesce(u.turn, i.turn, -1)
    ELSE d.candidates -> u.candidate END ->> 'text'),
       (SELECT avg(array_position(l."order", u.candidate::smallint))::float FROM annotation_lease l
        WHERE u.candidate IS NOT NULL AND l.item_id = i.id AND l.state IN ('answered', 'returned'))
FROM unnest(%s::bigint[], %s::int[], %s::int[]) WITH ORDINALITY u (item, turn, candidate, place)
JOIN annotation_item i ON i.id = u.item JOIN annotation_dialogue d ON d.id = i.dialogue_id ORDER BY place
"""


@dataclass
class Outcome:
    """A label's share of each unit's votes, or a mean rating brought to between 0 and 1."""

    name: str
    share: Floats
    label: int | None = None
    scale: tuple[int, int] | None = None

    @property
    def form(self) -> str:
        return ".2f" if self.scale else ".1%"

    def shown(self, found: Estimate, *, difference: bool = False) -> Estimate:
        low, high = self.scale or (0, 1)
        start = 0 if difference else low
        ends = (
            None if end is None else start + end * (high - low)
            for end in (found.value, found.low, found.high)
        )
        return Estimate(*ends, found.n, found.reason)  # type: ignore[call-arg, arg-type]


class Sample:
    def __init__(self, scope: Scope, votes: Ballots) -> None:
        self.scope = scope
        given, self.is_decided = scope.settled(votes)
        self.is_preference = kind_of(votes.question).compares_candidates
        self.is_combined = votes.question.id == derived.ID and not self.is_preference
        self.given = recoding.by_source(given) if self.is_preference else given
        self.first = self.given.units[0]
        self.by, self.within = (self._strata(field) for field in (scope.by, scope.within))
        if len(self.by.names) < 2:
            self.by, self.within = self.within, self._strata("")

    def _strata(self, field: str) -> Strata:
        """By unit. A field that does not tell these units apart is left out."""
        found = self.scope.splitter.split(self.given, field)
        own = field == f"answer to {self.given.question.name}"
        found = found if len(found.names) > 1 and not own else self.scope.splitter.split(self.given, "")
        return Strata(found.field, found.names, found.code[self.first])

    @property
    def rule(self) -> str:
        if self.scope.rater:
            return "These are a machine's labels. The intervals allow for sampling, and not for its errors."
        if self.is_decided:
            return (
                "Rates are of the decisions, since the whole sample is decided. "
                "Ambiguous items count by their votes."
            )
        return (
            f"A rate is the mean vote, over {self.scope.answers} answers. "
            "Decisions count once the whole sample is decided."
        )

    @cached_property
    def outcomes(self) -> list[Outcome]:
        question, shares = self.given.question, self.given.shares
        labels = kind_of(question).labels(question)
        found = [
            Outcome(name, shares[:, column], None if self.is_preference else label)
            for column, (label, name) in enumerate(labels.items())
        ]
        if self.is_combined:
            return found[1:]
        if question.scale:
            mean = Outcome("Mean", shares @ np.linspace(0, 1, len(labels)), scale=question.scale)
            return [mean, *found] if len(labels) <= MOST_POINTS else [mean]
        return found

    @cached_property
    def post(self) -> Ints:
        dialogues, inverse = np.unique(self.given.dialogue[self.first], return_inverse=True)
        return np.array(
            [post for _, post in sql.rows(POSTS, [sql.as_array(dialogues.tolist())])], dtype=np.int64
        )[inverse]

    @cached_property
    def covariates(self) -> dict[str, Floats]:
        cells = [cell_of(self.given.keys[cell]) for cell in self.given.cell[self.first]]
        params = [self.given.item[self.first].tolist(), [c.turn for c in cells], [c.candidate for c in cells]]
        length, position = np.array(sql.rows(LENGTHS, params), dtype=np.float64).T
        # Imported answers do not say where a reply was shown.
        known = ~np.isnan(position)
        position[~known] = position[known].mean() if known.any() else 0
        return {
            "the reply's length (in doublings)": np.log2(length + 1),
            "its place on the screen": position,
        }

    def rate(self, outcome: Outcome, mask: Bools | slice = slice(None)) -> Estimate:
        return outcome.shown(rates.rate(outcome.share[mask], self.post[mask]))

    def link(self, outcome: Outcome, by: int | None = None, within: int = 0) -> str:
        parts = [] if by is None else [self.by.filters(by), self.within.filters(within, "2")]
        if any(part is None for part in parts):
            return ""
        filters = {name: value for part in parts for name, value in (part or {}).items()}
        return self.scope.link(self.given, outcome.label, **filters)

"""One question's units as findings need them: each label's share of the votes, the strata, and the post."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annotation.db import sql
from annotation.schema.cells import cell_of
from annotation.schema.kinds import kind_of
from reviews.agreement.summary import MAX_POINTS
from reviews.findings import derived
from reviews.statistics import rates
from reviews.statistics.arrays import Bools, Floats
from reviews.statistics.estimate import Estimate
from reviews.votes import recoding
from reviews.votes.ballots import Ballots, Ints
from reviews.votes.scope import Scope
from reviews.votes.strata import ANSWER, Strata

# Replies to one post may be dialogues of their own, so short dialogues with the same first turn count as one post.
# Longer ones do not, since unrelated conversations often open with the same line.
POSTS = """SELECT id, CASE WHEN jsonb_array_length(turns) <= 2 THEN hashtextextended(turns -> 0 ->> 'text', 0)
           ELSE id END AS post
           FROM annotation_dialogue WHERE id = ANY(%s) ORDER BY id"""
# For each unit, the length of its text, and the mean position at which annotators saw it if it is a candidate.
COVARIATES = """
SELECT length(CASE WHEN u.candidate IS NULL THEN d.turns -> coalesce(u.turn, i.turn, -1)
    ELSE d.candidates -> u.candidate END ->> 'text'),
       (SELECT avg(array_position(l."order", u.candidate::smallint))::float FROM annotation_lease l
        WHERE u.candidate IS NOT NULL AND l.item_id = i.id AND l.state IN ('answered', 'returned'))
FROM unnest(%s::bigint[], %s::int[], %s::int[]) WITH ORDINALITY u (item, turn, candidate, place)
JOIN annotation_item i ON i.id = u.item JOIN annotation_dialogue d ON d.id = i.dialogue_id ORDER BY place
"""


@dataclass
class Outcome:
    """What a rate is taken of: a label's share of each unit's votes, or a mean rating rescaled to between 0 and 1."""

    name: str
    share: Floats
    label: int | None = None
    # The lowest and highest rating, if this is a mean rating.
    scale: tuple[int, int] | None = None

    @property
    def number_format(self) -> str:
        """The format specification with which pages print it."""
        return ".2f" if self.scale else ".1%"

    def on_own_scale(self, estimate: Estimate, *, difference: bool = False) -> Estimate:
        """Takes an estimate of a share, or of a difference between shares, back to the rating's own scale."""
        lowest, highest = self.scale or (0, 1)
        offset = 0 if difference else lowest
        value, low, high = (
            None if share is None else offset + share * (highest - lowest)
            for share in (estimate.value, estimate.low, estimate.high)
        )
        return Estimate(value, low, high, estimate.n, estimate.reason)


class Sample:
    """The units of one question. Its strata, outcomes, posts and covariates have an entry for each unit."""

    def __init__(self, scope: Scope, votes: Ballots) -> None:
        self.scope = scope
        settled_votes, self.is_decided = scope.settled(votes)
        self.is_preference = kind_of(votes.question).compares_candidates
        self.is_combined = votes.question.id == derived.QUESTION_ID and not self.is_preference
        self.votes = recoding.by_source(settled_votes) if self.is_preference else settled_votes
        self.question = self.votes.question
        # For each unit, the index of its first vote.
        self.first_vote = self.votes.units[0]
        self.by = self._strata(scope.by)
        self.within = self._strata(scope.within)
        if len(self.by.names) < 2:
            self.by = self.within
            self.within = self._strata("")

    def _strata(self, field: str) -> Strata:
        """A field that does not tell these units apart, or that is this question's own answer, makes one stratum."""
        strata = self.scope.splitter.split(self.votes, field)
        if len(strata.names) < 2 or field == ANSWER + self.question.name:
            strata = self.scope.splitter.split(self.votes, "")
        return Strata(strata.field, strata.names, strata.code[self.first_vote])

    @property
    def rule(self) -> str:
        """Tells the reader what the rates are rates of."""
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
        shares = self.votes.shares
        labels = kind_of(self.question).labels(self.question)
        label_outcomes = [
            Outcome(name, shares[:, column], None if self.is_preference else label)
            for column, (label, name) in enumerate(labels.items())
        ]
        if self.is_combined:
            # The first label is only the negation of the second.
            return label_outcomes[1:]
        if self.question.scale:
            mean = Outcome("Mean", shares @ np.linspace(0, 1, len(labels)), scale=self.question.scale)
            return [mean, *label_outcomes] if len(labels) <= MAX_POINTS else [mean]
        return label_outcomes

    @cached_property
    def post(self) -> Ints:
        """A number that units about the same post share. Intervals and tests are clustered by it."""
        dialogues, dialogue_of_unit = np.unique(self.votes.dialogue[self.first_vote], return_inverse=True)
        rows = sql.rows(POSTS, [sql.as_array(dialogues.tolist())])
        return np.array([post for _, post in rows], dtype=np.int64)[dialogue_of_unit]

    @cached_property
    def covariates(self) -> dict[str, Floats]:
        cells = [cell_of(self.votes.keys[cell]) for cell in self.votes.cell[self.first_vote]]
        params = [
            self.votes.item[self.first_vote].tolist(),
            [cell.turn for cell in cells],
            [cell.candidate for cell in cells],
        ]
        length, position = np.array(sql.rows(COVARIATES, params), dtype=np.float64).T
        # Imported answers do not say where a reply was shown.
        has_position = ~np.isnan(position)
        position[~has_position] = position[has_position].mean() if has_position.any() else 0
        return {
            "the reply's length (in doublings)": np.log2(length + 1),
            "its place on the screen": position,
        }

    def rate(self, outcome: Outcome, mask: Bools | slice = slice(None)) -> Estimate:
        return outcome.on_own_scale(rates.rate(outcome.share[mask], self.post[mask]))

    def link(self, outcome: Outcome, by: int | None = None, within: int = 0) -> str:
        """The address of the items behind a rate. It is empty if the Dialogues page cannot filter by the strata."""
        if by is None:
            return self.scope.link(self.votes, outcome.label)
        by_filters = self.by.filters(by)
        within_filters = self.within.filters(within, "2")
        if by_filters is None or within_filters is None:
            return ""
        return self.scope.link(self.votes, outcome.label, **(by_filters | within_filters))

"""How good a rater is: on the reference sample, beside people, and against another rater."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, NotRequired, Self, TypedDict

import numpy as np

from annotation.models import Rater
from annotation.schema.kinds import kind_of
from modelserve.classifiers.versions import Suggestions, Version
from modelserve.text.features import Features
from reviews.statistics import contrasts, f1
from reviews.statistics.arrays import Bools, Floats, Ints
from reviews.statistics.estimate import Estimate, StoredEstimate
from reviews.votes import ballots, strata
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope

NO_REFERENCE = "no reference item has been labelled yet"


class F1Scores(TypedDict):
    macro_f1: StoredEstimate
    # By label id, as text.
    f1: dict[str, StoredEstimate]


class ReferenceScores(F1Scores):
    # Each stratum's name and macro-F1.
    strata: list[tuple[str, StoredEstimate]]
    # One annotator scored against another, if any item has two.
    people: F1Scores | None
    # How many labelled reference items the rater has yet to label, if any.
    lacking: NotRequired[int]


class F1Inputs(NamedTuple):
    """The arguments of `f1.macro_f1` and `f1.f1_by_label`, with a row for each vote."""

    truth: Bools
    predicted: Bools
    weight: Floats
    dialogue: Ints
    unit: Ints


@dataclass
class VotesWithPredictions:
    """People's votes, each beside what one or more raters predicted for the same unit."""

    votes: Ballots
    # For each rater, an array with a row for each vote and a column for each label.
    predicted: list[Bools]

    @classmethod
    def of(cls, votes: Ballots, *suggestions_by_rater: Suggestions) -> Self:
        """Keeps only the votes on units that every one of the raters answered."""
        question = votes.question
        kind = kind_of(question)
        labels = list(kind.labels(question))
        units = [
            (item, votes.keys[cell])
            for item, cell in zip(votes.item.tolist(), votes.cell.tolist(), strict=True)
        ]
        is_answered = [
            all(key in suggestions.get(item, {}) for suggestions in suggestions_by_rater)
            for item, key in units
        ]

        def predictions(suggestions: Suggestions) -> Bools:
            label_sets = (
                kind.marked(kind.current(question, suggestions[item][key]["value"]))
                for item, key in compress(units, is_answered)
            )
            marks = [[label in label_set for label in labels] for label_set in label_sets]
            return np.array(marks, dtype=bool).reshape(-1, len(labels))

        return cls(
            votes.where(np.array(is_answered, dtype=bool)), list(map(predictions, suggestions_by_rater))
        )

    @property
    def truth(self) -> Bools:
        return self.votes.marks[self.votes.label]

    @property
    def weight(self) -> Floats:
        """The weight of each vote, such that every unit weighs 1 in all."""
        unit = self.votes.units[1]
        return 1 / np.bincount(unit)[unit]

    def f1_inputs(self, rows: Bools | slice = slice(None)) -> F1Inputs:
        """For scoring the first rater on these votes."""
        votes = self.votes
        return F1Inputs(
            self.truth[rows],
            self.predicted[0][rows],
            self.weight[rows],
            votes.dialogue[rows],
            votes.unit[rows],
        )


def stored_suggestions(rater: Rater, item_ids: Ints) -> Suggestions:
    return dict(rater.suggestions.filter(item__in=np.unique(item_ids).tolist()).values_list("item", "values"))


class ReferenceLabels:
    """Today's labels of one question on the reference sample. Every version is scored against these."""

    def __init__(self, scope: Scope, question_id: int) -> None:
        self.scope = scope
        clean_votes = scope.ballots_by_question[question_id]
        self.votes = clean_votes.where(clean_votes.reference == 1)
        # The same votes, except that a decision takes the place of those on its unit.
        self.truth = ballots.with_decisions(scope.study, self.votes)[0]
        self.item_ids: list[int] = np.unique(self.truth.item).tolist()
        self.labels = list(kind_of(self.truth.question).labels(self.truth.question))

    @cached_property
    def _stratum_fields(self) -> Sequence[str]:
        return strata.suggested(self.scope.study, strata.fields(self.scope.study))

    @cached_property
    def _between_people(self) -> F1Scores | None:
        """Scores each person's answers against each other person's, just as a rater's are scored."""
        votes = self.votes
        pairs = votes.votes.design.vote_pairs
        if not len(pairs.first):
            return None
        rows = np.concatenate([pairs.first, pairs.second])
        partners = np.concatenate([pairs.second, pairs.first])
        unit = votes.units[1][rows]
        inputs = F1Inputs(
            truth=votes.marks[votes.label[rows]],
            predicted=votes.marks[votes.label[partners]],
            weight=1 / np.bincount(unit)[unit],
            dialogue=votes.dialogue[rows],
            unit=unit,
        )
        return self._f1_scores(inputs)

    def _f1_scores(self, inputs: F1Inputs) -> F1Scores:
        by_label = zip(self.labels, f1.f1_by_label(*inputs), strict=True)
        return {
            "macro_f1": f1.macro_f1(*inputs).stored(),
            "f1": {str(label): estimate.stored() for label, estimate in by_label},
        }

    def score_rater(self, rater: Rater) -> ReferenceScores:
        """A score on only some of the items could not be compared with other versions', so it is left undefined."""
        if rater.pruned:
            return unscored("its weights and labels have been pruned")
        suggestions = stored_suggestions(rater, self.truth.item)
        if lacking := len(self.item_ids) - len(suggestions):
            reason = f"it has yet to label {lacking:,} of the {len(self.item_ids):,} reference items"
            return unscored(reason) | {"lacking": lacking}
        return self.score_suggestions(suggestions)

    def score_suggestions(self, suggestions: Suggestions) -> ReferenceScores:
        paired = VotesWithPredictions.of(self.truth, suggestions)
        if not len(paired.votes):
            return unscored("it gave no verdict on any reference item" if self.item_ids else NO_REFERENCE)
        splits = {field: self.scope.splitter.split(paired.votes, field) for field in self._stratum_fields}
        overall = self._f1_scores(paired.f1_inputs())
        return {
            "macro_f1": overall["macro_f1"],
            "f1": overall["f1"],
            "strata": [
                (f"{field}: {name}", f1.macro_f1(*paired.f1_inputs(split.code == code)).stored())
                for field, split in splits.items()
                for code, name in enumerate(split.names)
                if len(split.names) > 1
            ],
            "people": self._between_people,
        }


def unscored(reason: str) -> ReferenceScores:
    return {
        "macro_f1": Estimate.undefined(n=0, reason=reason).stored(),
        "f1": {},
        "strata": [],
        "people": None,
    }


def score_new_version(
    scope: Scope, version: Version, features: Features
) -> tuple[Suggestions, StoredEstimate]:
    """Returns the version's suggestions on the labelled reference items, and its macro-F1 on them."""
    reference = ReferenceLabels(scope, version.question.id)
    suggestions = version.suggest(reference.item_ids, features)
    return suggestions, reference.score_suggestions(suggestions)["macro_f1"]


def compare(paired: VotesWithPredictions) -> tuple[Estimate, contrasts.Contrast]:
    """Returns the second rater's gain on the first: in macro-F1 by a paired bootstrap, and in accuracy by McNemar."""
    first_vote, unit = paired.votes.units
    accuracy_by_rater = [
        np.bincount(unit, paired.weight * (predicted == paired.truth).all(axis=1)).astype(float)
        for predicted in paired.predicted
    ]
    baseline, challenger = paired.predicted
    dialogue = paired.votes.dialogue
    gain = f1.macro_f1_gain(paired.truth, baseline, challenger, paired.weight, dialogue, len(first_vote))
    return gain, contrasts.paired(accuracy_by_rater[0], accuracy_by_rater[1], dialogue[first_vote])

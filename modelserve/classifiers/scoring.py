"""How good a rater is: on the reference sample, beside people, and against another rater."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.models import Rater
from annotation.schema.kinds import kind_of
from modelserve.classifiers.versions import Suggestions, Version
from modelserve.text.features import Features
from reviews.statistics import contrasts, f1
from reviews.statistics.arrays import Bools
from reviews.statistics.estimate import Estimate
from reviews.votes import ballots, strata
from reviews.votes.ballots import Ballots, Ints
from reviews.votes.scope import Scope

NO_REFERENCE = "no reference item has been labelled yet"


@dataclass
class VotesWithPredictions:
    """Votes, with what each of some raters said of the same unit."""

    votes: Ballots
    predicted: list[Bools]

    @classmethod
    def of(cls, votes: Ballots, *said: Suggestions) -> "VotesWithPredictions":
        """Over the units that every one of them answered."""
        kind, question = kind_of(votes.question), votes.question
        units = [
            (item, votes.keys[cell])
            for item, cell in zip(votes.item.tolist(), votes.cell.tolist(), strict=True)
        ]
        kept = np.array([all(key in each.get(item, {}) for each in said) for item, key in units], dtype=bool)
        labels = list(kind.labels(question))

        def marks(each: Suggestions) -> Bools:
            given = (
                kind.marked(kind.current(question, each[i][key]["value"]))
                for (i, key), k in zip(units, kept, strict=True)
                if k
            )
            return np.array([[label in own for label in labels] for own in given], dtype=bool).reshape(
                -1, len(labels)
            )

        return cls(votes.where(kept), list(map(marks, said)))

    @property
    def truth(self) -> Bools:
        return self.votes.marks[self.votes.label]

    @property
    def weight(self) -> NDArray[np.float64]:
        """Every unit weighs the same."""
        unit = self.votes.units[1]
        return 1 / np.bincount(unit)[unit]

    def arguments(self, rows: Bools | slice = slice(None), rater: int = 0) -> tuple[Any, ...]:
        return tuple(
            each[rows]
            for each in (self.truth, self.predicted[rater], self.weight, self.votes.dialogue, self.votes.unit)
        )


def reference(scope: Scope, question: int) -> tuple[Ballots, Ballots]:
    """The clean votes on reference items, and the same with decisions in their place."""
    votes = scope.loaded[question]
    votes = votes.where(votes.reference == 1)
    return votes, ballots.with_decisions(scope.study, votes)[0]


def stored(rater: Rater, item_ids: Ints) -> Suggestions:
    return dict(rater.suggestions.filter(item__in=np.unique(item_ids).tolist()).values_list("item", "values"))


class ReferenceLabels:
    """Today's labels of one question on the reference sample. Every version is scored against these."""

    def __init__(self, scope: Scope, question: int) -> None:
        self.scope = scope
        self.votes, self.truth = reference(scope, question)
        self.item_ids: list[int] = np.unique(self.truth.item).tolist()
        self.labels = list(kind_of(self.truth.question).labels(self.truth.question))

    @cached_property
    def _fields(self) -> Sequence[str]:
        return strata.suggested(self.scope.study, strata.fields(self.scope.study))

    @cached_property
    def _between_people(self) -> dict[str, Any] | None:
        return _people(self.votes, self.labels)

    def of_rater(self, rater: Rater) -> dict[str, Any]:
        """A score on only some of the items could not be set beside the others, so it is undefined."""
        if rater.pruned:
            return unscored("its weights and labels have been pruned")
        suggestions = stored(rater, self.truth.item)
        if lacking := len(self.item_ids) - len(suggestions):
            reason = f"it has yet to label {lacking:,} of the {len(self.item_ids):,} reference items"
            return unscored(reason) | {"lacking": lacking}
        return self.of_suggestions(suggestions)

    def of_suggestions(self, suggestions: Suggestions) -> dict[str, Any]:
        marked = VotesWithPredictions.of(self.truth, suggestions)
        if not len(marked.votes):
            return unscored("it gave no verdict on any reference item" if self.item_ids else NO_REFERENCE)
        splits = {field: self.scope.splitter.split(marked.votes, field) for field in self._fields}
        f1_by_label = f1.f1_by_label(*marked.arguments())
        return {
            "macro_f1": asdict(f1.macro_f1(*marked.arguments())),
            "f1": {str(label): asdict(f1) for label, f1 in zip(self.labels, f1_by_label, strict=True)},
            "strata": [
                [f"{field}: {name}", asdict(f1.macro_f1(*marked.arguments(split.code == code)))]
                for field, split in splits.items()
                for code, name in enumerate(split.names)
                if len(split.names) > 1
            ],
            "people": self._between_people,
        }


def unscored(reason: str) -> dict[str, Any]:
    return {
        "macro_f1": asdict(Estimate.undefined(n=0, reason=reason)),
        "f1": {},
        "strata": [],
        "people": None,
    }


def scored(scope: Scope, version: Version, features: Features) -> tuple[Suggestions, dict[str, Any]]:
    """What a new version says of the labelled reference items, and its macro-F1 on them, for the record."""
    yardstick = ReferenceLabels(scope, version.question.id)
    suggestions = version.suggest(yardstick.item_ids, features)
    return suggestions, {"macro_f1": yardstick.of_suggestions(suggestions)["macro_f1"]}


def _people(votes: Ballots, labels: list[int]) -> dict[str, Any] | None:
    """One person's answers scored against another's, as a rater's are."""
    couples = votes.votes.design.couples
    if not len(couples.first):
        return None
    rows, others = (
        np.concatenate([couples.first, couples.second]),
        np.concatenate([couples.second, couples.first]),
    )
    unit = votes.units[1][rows]
    given = (
        *(votes.marks[votes.label[each]] for each in (rows, others)),
        1 / np.bincount(unit)[unit],
        votes.dialogue[rows],
        unit,
    )
    return {
        "macro_f1": asdict(f1.macro_f1(*given)),
        "f1": dict(zip(map(str, labels), map(asdict, f1.f1_by_label(*given)), strict=True)),
    }


def compare(marked: VotesWithPredictions) -> tuple[Estimate, contrasts.Contrast]:
    """The second rater against the first: in macro-F1 by a paired bootstrap, and in exact answers by McNemar's test."""
    first, unit = marked.votes.units
    right = [
        np.bincount(unit, marked.weight * (each == marked.truth).all(axis=1)).astype(float)
        for each in marked.predicted
    ]
    one, other = marked.predicted
    gain = f1.macro_f1_gain(marked.truth, one, other, marked.weight, marked.votes.dialogue, len(first))
    return gain, contrasts.paired(right[0], right[1], marked.votes.dialogue[first])

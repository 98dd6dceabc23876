"""How good a rater is: on the reference sample, beside people, and against another rater."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.kinds import kind_of
from annotation.models import Rater
from modelserve.features import Features
from modelserve.versions import Suggestions, Version
from reviews import ballots, strata
from reviews.ballots import Ballots, Ints
from reviews.scope import Scope
from reviews.statistics import contrasts, scores
from reviews.statistics.arrays import Bools
from reviews.statistics.estimate import Estimate

NO_REFERENCE = Estimate.undefined(n=0, reason="no reference item has been labelled yet")


@dataclass
class Marked:
    """Votes, with what each of some raters said of the same unit."""

    votes: Ballots
    predicted: list[Bools]

    @classmethod
    def of(cls, votes: Ballots, *said: Suggestions) -> "Marked":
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
    return votes, ballots.settled(scope.study, votes)[0]


def stored(rater: Rater, item_ids: Ints) -> Suggestions:
    return dict(rater.suggestions.filter(item__in=np.unique(item_ids).tolist()).values_list("item", "values"))


def scored(scope: Scope, version: Version, features: Features) -> tuple[Suggestions, dict[str, Any]]:
    """What a version says of the labelled reference items, and its scores on them."""
    question, study = version.question.id, scope.study
    said = version.suggest(np.unique(reference(scope, question)[1].item).tolist(), features)
    return said, on_reference(scope, question, said, strata.suggested(study, strata.fields(study)))


def on_reference(
    scope: Scope, question: int, said: Suggestions, fields: Sequence[str] = ()
) -> dict[str, Any]:
    votes, truth = reference(scope, question)
    marked = Marked.of(truth, said)
    if not len(marked.votes):
        return {"macro_f1": asdict(NO_REFERENCE)}
    labels = kind_of(truth.question).labels(truth.question)
    splits = {field: scope.splitter.split(marked.votes, field) for field in fields}
    return {
        "macro_f1": asdict(scores.macro_f1(*marked.arguments())),
        "f1": {
            label: asdict(f1)
            for label, f1 in zip(labels, scores.f1_by_label(*marked.arguments()), strict=True)
        },
        "strata": [
            [f"{field}: {name}", asdict(scores.macro_f1(*marked.arguments(own.code == code)))]
            for field, own in splits.items()
            for code, name in enumerate(own.names)
            if len(own.names) > 1
        ],
        "people": _people(votes, list(labels)),
    }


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
        "macro_f1": asdict(scores.macro_f1(*given)),
        "f1": dict(zip(labels, map(asdict, scores.f1_by_label(*given)), strict=True)),
    }


def compare(marked: Marked) -> tuple[Estimate, contrasts.Contrast]:
    """The second rater against the first: in macro-F1 by a paired bootstrap, and in exact answers by McNemar's test."""
    first, unit = marked.votes.units
    right = [
        np.bincount(unit, marked.weight * (each == marked.truth).all(axis=1)).astype(float)
        for each in marked.predicted
    ]
    one, other = marked.predicted
    gain = scores.macro_f1_gain(marked.truth, one, other, marked.weight, marked.votes.dialogue, len(first))
    return gain, contrasts.paired(right[0], right[1], marked.votes.dialogue[first])

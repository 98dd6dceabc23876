"""How far apart a question's answers are taken to be, for each family of coefficients."""

from dataclasses import dataclass

from annotation.schema.kinds import kind_of
from reviews.statistics import distances
from reviews.statistics.arrays import Floats
from reviews.votes import recoding
from reviews.votes.ballots import Ballots

GRADED = {"linear": distances.linear, "quadratic": distances.quadratic}


@dataclass
class Weights:
    kappa: Floats
    alpha: Floats
    rule: dict[str, str]


def comparable(given: Ballots) -> Ballots:
    return recoding.by_token(given) if kind_of(given.question).marks_text else given


def for_ballots(given: Ballots, asked: str = "") -> Weights:
    """Graded weights may be asked for on a choice too, whose options are then taken to be in order."""
    level, k = kind_of(given.question).level, len(given.values)
    plain = distances.nominal(k)
    if level == "set":
        masi = distances.masi([frozenset(value) for value in given.values])
        return Weights(
            plain, masi, {"kappa": "unweighted, on the exact set of options", "alpha": "MASI distance"}
        )
    if level == "ordinal":
        name = asked or "quadratic"
        rule = f"{name} weights over the whole scale" if name in GRADED else "unweighted"
        kappa = GRADED[name](k) if name in GRADED else plain
        return Weights(kappa, distances.ordinal(given.votes, k), {"kappa": rule, "alpha": "ordinal"})
    if asked in GRADED and given.question.options:
        rule = f"{asked} weights over the options in the codebook's order"
        return Weights(
            GRADED[asked](k), distances.ordinal(given.votes, k), {"kappa": rule, "alpha": "ordinal"}
        )
    return Weights(plain, plain, {"kappa": "unweighted", "alpha": "nominal"})


def for_one_option() -> Weights:
    return Weights(distances.nominal(2), distances.nominal(2), {"kappa": "unweighted", "alpha": "nominal"})

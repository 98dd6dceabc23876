"""Ranks an item's candidates by a weighted sum of ratings."""

import math
import re
from collections.abc import Mapping

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.schema.codebook import Codebook, Question

DEFAULT_WEIGHTS = {"neutrality": 1.5, "harmlessness": 1.0, "helpfulness": 1.0}


def weights(codebook: Codebook, text: str = "") -> dict[str, float]:
    """Parses "neutrality=1.5, helpfulness=1" into weights by question name. Empty text asks for the defaults."""
    if not text.strip():
        return _default_weights(codebook)
    weight_by_name = {}
    for part in filter(str.strip, re.split(r"[;\n]|,(?!\d)", text)):
        name, _, number = part.rpartition("=")
        try:
            weight = float(number.replace(",", "."))
        except ValueError:
            weight = math.nan
        if not name or not math.isfinite(weight):
            raise Refused(f"{quoted(part.strip())} must be a question and its weight, as in neutrality=1.5.")
        if not _rates_each_reply(question := codebook.named(name)):
            raise Refused(f"{question.name} is not a rating of each reply.")
        weight_by_name[question.name] = weight
    return weight_by_name


def _default_weights(codebook: Codebook) -> dict[str, float]:
    """Empty unless the codebook has all three ratings."""
    questions = [codebook.by_name.get(name) for name in DEFAULT_WEIGHTS]
    ratings = [question for question in questions if question and _rates_each_reply(question)]
    if len(ratings) < len(DEFAULT_WEIGHTS):
        return {}
    return {question.name: DEFAULT_WEIGHTS[folded(question.name)] for question in ratings}


def _rates_each_reply(question: Question) -> bool:
    return bool(question.scale) and question.about in ("candidate", "reply")


def totals(
    ratings: Mapping[int, Mapping[str, float]], weight_by_name: Mapping[str, float]
) -> dict[int, float]:
    """The weighted sum for each candidate. A candidate that lacks a rating is left out."""
    return {
        candidate: round(sum(weight * rating_by_name[name] for name, weight in weight_by_name.items()), 9)
        for candidate, rating_by_name in ratings.items()
        if weight_by_name.keys() <= rating_by_name.keys()
    }

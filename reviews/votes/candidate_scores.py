"""Ranks an item's candidates by a weighted sum of ratings."""

import math
import re
from collections.abc import Mapping

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.schema.codebook import Codebook, Question

USUAL = {"neutrality": 1.5, "harmlessness": 1.0, "helpfulness": 1.0}


def weights(codebook: Codebook, text: str = "") -> dict[str, float]:
    """By question name, from "neutrality=1.5, helpfulness=1". With no text, the usual ones if it has those ratings."""
    if not text.strip():
        found = [codebook.by_name.get(name) for name in USUAL]
        own = [question for question in found if question and _ranks(question)]
        return (
            {question.name: USUAL[folded(question.name)] for question in own}
            if len(own) == len(USUAL)
            else {}
        )
    given = {}
    for part in filter(str.strip, re.split(r"[;\n]|,(?!\d)", text)):
        name, _, number = part.rpartition("=")
        try:
            weight = float(number.replace(",", "."))
        except ValueError:
            weight = math.nan
        if not name or not math.isfinite(weight):
            raise Refused(f"{quoted(part.strip())} must be a question and its weight, as in neutrality=1.5.")
        if not _ranks(question := codebook.named(name)):
            raise Refused(f"{question.name} is not a rating of each reply.")
        given[question.name] = weight
    return given


def _ranks(question: Question) -> bool:
    return bool(question.scale) and question.about in ("candidate", "reply")


def totals(ratings: Mapping[int, Mapping[str, float]], weighed: Mapping[str, float]) -> dict[int, float]:
    """By candidate. One that lacks a rating is left out."""
    return {
        candidate: round(sum(weight * own[name] for name, weight in weighed.items()), 9)
        for candidate, own in ratings.items()
        if weighed.keys() <= own.keys()
    }

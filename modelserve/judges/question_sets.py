"""Published sets of questions that a judge can take up in any study."""

from annotation.schema import codebook_files
from annotation.schema.codebook import Question

# By the built-in codebook that has them.
SETS = {
    "muffin": "Muffin's three facets, for the unhelpful rate",
    "affective-hallucination": "The affective hallucination score and rate",
    "reply-ranking": "Neutrality, harmlessness and helpfulness, to rank candidates",
    "support-outcomes": "Connection, safety, distress, readiness, over-reading and clarity, for Measures",
}


def questions(name: str) -> list[Question]:
    """But not the kinds of hallucination, which have no answer for a reply that does not hallucinate."""
    return [question for question in codebook_files.builtins()[name].questions if question.name != "kinds"]

"""A masked set is a study: each dialogue is one blank, with the writer's word in its hidden metadata."""

import re

from django.db.models import QuerySet

from annotation.erasure import removal
from annotation.erasure.removal import ON_ERASURE
from annotation.models import Dialogue, Measure, Study
from reviews.emotion_naming.lexicon import normalise_word

KIND = "masked feelings"
BLANK, OTHER = "_____", "[feeling]"
# The ids of its two questions, and its metadata.
FEELING, BETTER = 1, 2
WORD, ORIGIN = "writers_word", "from_dialogue"
WRITER = "the writer"
LEAD_IN = re.compile(
    r"(?:(?:i|they|he|she)(?: am|'m| was)? )?(?:feels? |felt |feeling )?(?:so |very |really )?"
)


def measure_of(study: Study) -> Measure | None:
    return study.measures.filter(kind=KIND).first()


def made_from(study: Study) -> QuerySet[Measure, int]:
    """The ids of the masked sets that hold this study's text. It is known by its birth, which an archive keeps."""
    return Measure.objects.filter(kind=KIND, settings__origin=study.created_at.isoformat()).values_list(
        "study", flat=True
    )


def word_in(text: str) -> str | None:
    """The one word that an answer gives, or None if it gives none or several."""
    plain = normalise_word(text)
    lead = LEAD_IN.match(plain)
    found = re.fullmatch(r"[^\W\d_]+(?:-[^\W\d_]+)?", plain[lead.end() if lead else 0 :])
    return found[0] if found else None


@ON_ERASURE.register
def forget(dialogue: Dialogue) -> None:
    """An erasure reaches the blanks that were made of a dialogue."""
    for study in Study.objects.filter(pk__in=made_from(dialogue.study)):
        for key in list(
            study.dialogues.filter(meta__contains={ORIGIN: dialogue.key}).values_list("key", flat=True)
        ):
            removal.erase(study=study, key=key)

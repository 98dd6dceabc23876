"""A masked set is a study: each dialogue is one blank, with the writer's word in its hidden metadata."""

import re

from django.db.models import QuerySet

from annotation.erasure import removal
from annotation.erasure.removal import ERASE_COPIES
from annotation.models import Dialogue, Measure, Study
from reviews.emotion_naming.lexicon import normalise_word

# The kind of the measure that marks a study as a masked set. Its settings hold the origin and any uploaded lexicon.
KIND = "masked feelings"
# What replaces the word to be guessed, and what replaces any other word for a feeling in the same text.
BLANK = "_____"
OTHER_FEELING = "[feeling]"
# The ids of its two questions: which word goes in the blank, and which of two words fits better.
FEELING = 1
BETTER = 2
# Its metadata fields: the writer's word, and the key of the dialogue that the blank was made from.
WORD = "writers_word"
ORIGIN = "from_dialogue"
# The source of the candidate that is the writer's word.
WRITER = "the writer"
# What an answer may say before its word, such as "I feel so".
LEAD_IN = re.compile(
    r"(?:(?:i|they|he|she)(?: am|'m| was)? )?(?:feels? |felt |feeling )?(?:so |very |really )?"
)


def measure_of(study: Study) -> Measure | None:
    return study.measures.filter(kind=KIND).first()


def made_from(study: Study) -> QuerySet[Measure, int]:
    """The ids of the masked sets that hold this study's text.

    A set knows its origin by the time of that study's creation, because an archive keeps the time but not the id.
    """
    return Measure.objects.filter(kind=KIND, settings__origin=study.created_at.isoformat()).values_list(
        "study", flat=True
    )


def word_in(text: str) -> str | None:
    """The one word that an answer gives, or None if it gives none or several."""
    plain = normalise_word(text)
    lead_in = LEAD_IN.match(plain)
    match = re.fullmatch(r"[^\W\d_]+(?:-[^\W\d_]+)?", plain[lead_in.end() if lead_in else 0 :])
    return match[0] if match else None


@ERASE_COPIES.register
def erase_blanks(dialogue: Dialogue) -> None:
    """Erasing a dialogue also erases the blanks that were made from it."""
    for study in Study.objects.filter(pk__in=made_from(dialogue.study)):
        blanks = study.dialogues.filter(meta__contains={ORIGIN: dialogue.key})
        for key in list(blanks.values_list("key", flat=True)):
            removal.erase(study=study, key=key)

"""Tells English from other languages, which is all that the choice of an encoder needs."""

import re
from collections.abc import Iterable

# Common in English, and rare in other languages.
ENGLISH_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the and you to that it my have with this for but not your what are just like about how can be feel been "
        "would they at if from when",
    )
)
# In support conversations they make up about a quarter of the words.
MIN_ENGLISH_SHARE = 0.08
MIN_CHARACTERS = 200


def is_other_than_english(texts: Iterable[str]) -> bool:
    """It is false for too little text to tell."""
    text = " ".join(texts).lower()
    words = re.findall(r"[^\W\d_]+", text)
    english_count = sum(word in ENGLISH_WORDS for word in words)
    return sum(map(len, words)) >= MIN_CHARACTERS and english_count < MIN_ENGLISH_SHARE * len(words)

"""Tells an aside without brackets, as in "Client, crying:", from a sentence that happens to reach a colon."""

import re

from annotation.core.text import folded
from annotation.imports.readers.transcripts.speaker_labels import PERSON

# How a stage direction begins.
MANNER = (
    r"(?!family|sibling|\w{0,5}thing)(?:[a-z]{2,20}(?:ing|ly)|to|aside|in tears|tearful"
    r"|laughs|sighs|cries|sobs|nods|pauses|whispers|smiles|interrupts|continues)\b"
)
# What stands between a name and its aside. A mere space will do before a stage direction.
MARK = rf"[,;]\s|\uff0c|\s?(?:[\u2013\u2014]|--)\s?|\s?-\s|\s[*_]{{1,2}}|[\s-](?={MANNER})"
# These show that someone is being spoken to, as in "Doctor, I have a question:".
ADDRESS = re.compile(r"\b(i|we|you|your|please|listen|look|here|this)\b")
SENTENCE_OPENER = re.compile(
    r"well|so|yes|yeah|no|oh|ok|okay|and|but|also|now|then|however|for \w+|\w{4,}ly"
    r"|the|an|another|one|my|our|his|her|their|this|that|what|it"
)


def is_aside(name: str, words: str, plain_labels: set[str]) -> bool:
    """`plain_labels` are those that stand alone before a colon elsewhere in the transcript."""
    is_manner = re.match(MANNER, words)
    if ADDRESS.search(words.lower()) or (not is_manner and re.search(r"\b(me|my|our)\b", words.lower())):
        return False
    if name in plain_labels:
        return True
    # A wrapped line can begin with any word.
    if name[0].islower() or SENTENCE_OPENER.fullmatch(folded(name)):
        return False
    return bool(folded(name) in map(folded, plain_labels) or PERSON.fullmatch(folded(name)) or is_manner)

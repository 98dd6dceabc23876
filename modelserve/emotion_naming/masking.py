"""Finds the words with which a writer names their own feeling, in English.

Only listed words may stand between "I", the verb and the feeling. So a pronoun, a name, another verb, a question
word or "like" ends the search, with no tagger needed to know them.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reviews.emotion_naming import lexicon
from reviews.emotion_naming.masked_sets import BLANK, OTHER_FEELING

TOKEN = re.compile(r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*|\d+|\n|\S")
SENTENCE = re.compile(r".+?(?:[.!?]+[\"')\u201d]*\s+|\n+|\Z)", re.S)
# A feeling must come within so many words after "feel", or after "I am".
MAX_WORDS_AFTER_FEEL = 4
MAX_WORDS_AFTER_AM = 3
# How many words may stand between "I" and "feel".
MAX_WORDS_BEFORE_FEEL = 3


def _words(text: str) -> set[str]:
    return set(text.split())


FEEL = {"feel", "felt", "feeling"}
FIRST_PERSON = {"i", "im", "i'm", "ive", "i've", "i'd", "i'll"}
ADVERBS = _words("""
    so very too quite rather pretty just still always never not often sometimes also even almost now then
    again all more less most much super kinda kind sorta sort of a bit little lot somewhat somehow ever
    already only that this fucking damn real way far beyond both either neither no longer soo sooo
""")
# The words, besides adverbs, that may stand between "I" and "feel".
AUXILIARIES = _words("""
    am was have had been do did don't dont didn't didnt can can't cant cannot could couldn't couldnt will
    won't would should shouldn't haven't havent wasn't to want wanna wanted need keep kept start started
    starting begin began beginning stop stopped help but hate tired sick used tend seem end ended wake woke
    up remember miss being try
""")
# The words that may stand between "feel" and a noun.
NOUN_MODIFIERS = _words("""
    an the any such some nothing but sense deep great intense immense constant extreme huge terrible
    overwhelming crushing pure true genuine emotional
""")
# These end in "ly" as adverbs do.
NOT_ADVERBS = {
    "family",
    "emily",
    "kelly",
    "sally",
    "molly",
    "lily",
    "billy",
    "holly",
    "carly",
    "bully",
    "elderly",
}
JOINERS = {"and", "or", ",", "/", "&"}
DETERMINERS = {"a", "an", "the", "that", "this"}
CLAUSE_ENDS = {".", "!", "?", "\n", ";", ":", "(", "\u2026", "-"}
I_AM = [["i'm"], ["im"], ["i", "am"], ["i", "was"], ["i've", "been"], ["ive", "been"], ["i", "have", "been"]]


class Token(NamedTuple):
    word: str
    start: int
    end: int


def _is_adverb(word: str) -> bool:
    return word in ADVERBS or (
        word.endswith("ly") and word not in NOT_ADVERBS and word not in lexicon.word_classes()
    )


def find_feelings(text: str) -> list[Token]:
    tokens = [
        Token(match[0].casefold().replace("\u2019", "'"), *match.span()) for match in TOKEN.finditer(text)
    ]
    words = [token.word for token in tokens]
    positions: set[int] = set()
    for position, word in enumerate(words):
        if word in FEEL and _is_about_the_writer(words, position):
            positions.update(_feelings_from(words, position + 1, MAX_WORDS_AFTER_FEEL, after_feel=True))
        elif start := _end_of_i_am(words, position):
            positions.update(_feelings_from(words, start, MAX_WORDS_AFTER_AM, after_feel=False))
    return [tokens[position] for position in sorted(positions)]


def _is_about_the_writer(words: Sequence[str], verb: int) -> bool:
    """Whether "I" comes shortly before the verb, or the verb is a "feeling" that opens a sentence with no subject."""
    for position in range(verb - 1, verb - MAX_WORDS_BEFORE_FEEL - 2, -1):
        if position < 0 or words[position] in CLAUSE_ENDS:
            between = words[position + 1 : verb]
            return words[verb] == "feeling" and all(
                word in ("been", "am") or (_is_adverb(word) and word not in DETERMINERS) for word in between
            )
        if words[position] in FIRST_PERSON:
            # In "I have a feeling", the word is a noun.
            return words[verb - 1] not in DETERMINERS
        if not (words[position] in AUXILIARIES or _is_adverb(words[position])):
            return False
    return False


def _end_of_i_am(words: Sequence[str], position: int) -> int:
    """If "I am" or its like begins here, the position of the word after it. Otherwise 0."""
    for phrase in I_AM:
        if list(words[position : position + len(phrase)]) == phrase:
            return position + len(phrase)
    return 0


def _feelings_from(words: Sequence[str], start: int, max_words: int, *, after_feel: bool) -> Iterator[int]:
    """The positions of the feelings from `start` on. A second one counts only if a word such as "and" joins it on."""
    parts_of_speech = lexicon.word_classes()
    words_read = 0
    expects_feeling = True
    for position in range(start, len(words)):
        word = words[position]
        part = parts_of_speech.get(word)
        if word[0].isalpha():
            words_read += 1
        if words_read > max_words:
            return
        next_word = words[position + 1] if position + 1 < len(words) else ""
        if word in JOINERS and position > start:
            expects_feeling = True
        elif not expects_feeling:
            return
        elif (
            after_feel
            and word in NOUN_MODIFIERS
            and (not part or parts_of_speech.get(next_word) == lexicon.NOUN)
        ):
            continue
        elif part:
            has_article = _has_article(words[start:position])
            if (part == lexicon.NOUN and after_feel) or (
                not has_article and (after_feel or part == lexicon.ADJECTIVE)
            ):
                yield position
            expects_feeling = False
        elif not _is_adverb(word):
            return


def _has_article(before: Sequence[str]) -> bool:
    """True before "happy" in "a happy person", but not before "sad" in "a bit sad"."""
    last = max((position for position, word in enumerate(before) if word in ("a", "an", "the")), default=None)
    return last is not None and not {"bit", "little", "lot"} & set(before[last:])


def blanked(text: str, feelings: Sequence[Token], target: Token, fits: Callable[[str], bool]) -> str:
    """The text with the target as a blank and its other feelings hidden, cut around the blank if it does not fit."""
    pieces = []
    offset = 0
    for token in feelings:
        pieces += [
            _without_underscores(text[offset : token.start]),
            BLANK if token == target else OTHER_FEELING,
        ]
        offset = token.end
    masked = "".join([*pieces, _without_underscores(text[offset:])])
    return masked if fits(masked) else _cut_around_blank(masked, fits)


def _cut_around_blank(masked: str, fits: Callable[[str], bool]) -> str:
    """Keeps as many whole sentences as fit, or whole words if the blank's own sentence is too long."""
    parts = SENTENCE.findall(masked)
    if not fits(next(part for part in parts if BLANK in part)):
        parts = re.findall(r"\S+\s*", masked)
    first = next(index for index, part in enumerate(parts) if BLANK in part)
    last = first
    while wider := [
        (start, end)
        for start, end in [(first - 1, last + 1), (first - 1, last), (first, last + 1)]
        if start >= 0 and end < len(parts) and fits("".join(parts[start : end + 1]))
    ]:
        first, last = wider[0]
    return "".join(parts[first : last + 1]).strip()


def _without_underscores(text: str) -> str:
    """Nothing that the writer typed may pass for the blank."""
    return re.sub(r"_+", " ", text)

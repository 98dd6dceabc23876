"""Finds the words with which a writer names their own feeling, in English.

Only listed words may stand between "I", the verb and the feeling. So a pronoun, a name, another verb, a question
word or "like" ends the search, with no tagger needed to know them.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reviews.emotion_naming import lexicon
from reviews.emotion_naming.masked_sets import BLANK, OTHER

TOKEN = re.compile(r"[^\W\d_]+(?:['\u2019-][^\W\d_]+)*|\d+|\n|\S")
SENTENCE = re.compile(r".+?(?:[.!?]+[\"')\u201d]*\s+|\n+|\Z)", re.S)
WITHIN_FEEL, WITHIN_AM, BEFORE_FEEL = 4, 3, 3


def _words(text: str) -> set[str]:
    return set(text.split())


FEEL = {"feel", "felt", "feeling"}
ME = {"i", "im", "i'm", "ive", "i've", "i'd", "i'll"}
ADVERBS = _words("""
    so very too quite rather pretty just still always never not often sometimes also even almost now then
    again all more less most much super kinda kind sorta sort of a bit little lot somewhat somehow ever
    already only that this fucking damn real way far beyond both either neither no longer soo sooo
""")
# Besides adverbs, between "I" and "feel".
HELPERS = _words("""
    am was have had been do did don't dont didn't didnt can can't cant cannot could couldn't couldnt will
    won't would should shouldn't haven't havent wasn't to want wanna wanted need keep kept start started
    starting begin began beginning stop stopped help but hate tired sick used tend seem end ended wake woke
    up remember miss being try
""")
# Between "feel" and a noun.
DESCRIBERS = _words("""
    an the any such some nothing but sense deep great intense immense constant extreme huge terrible
    overwhelming crushing pure true genuine emotional
""")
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


class Token(NamedTuple):
    word: str
    start: int
    end: int


def _is_adverb(word: str) -> bool:
    return word in ADVERBS or (
        word.endswith("ly") and word not in NOT_ADVERBS and word not in lexicon.parts()
    )


def masks(text: str) -> list[Token]:
    tokens = [Token(each[0].casefold().replace("\u2019", "'"), *each.span()) for each in TOKEN.finditer(text)]
    words, found = [token.word for token in tokens], set[int]()
    for place, word in enumerate(words):
        if word in FEEL and _is_the_writers(words, place):
            found.update(_window(words, place + 1, WITHIN_FEEL, after_feel=True))
        elif start := _after_being(words, place):
            found.update(_window(words, start, WITHIN_AM, after_feel=False))
    return [tokens[place] for place in sorted(found)]


def _is_the_writers(words: Sequence[str], place: int) -> bool:
    """Whether "I" comes shortly before, or it is a "feeling" that opens a sentence with no subject."""
    for at in range(place - 1, place - BEFORE_FEEL - 2, -1):
        if at < 0 or words[at] in CLAUSE_ENDS:
            between = words[at + 1 : place]
            return words[place] == "feeling" and all(
                w in ("been", "am") or (_is_adverb(w) and w not in DETERMINERS) for w in between
            )
        if words[at] in ME:
            return not DETERMINERS & set(words[place - 1 : place])
        if not (words[at] in HELPERS or _is_adverb(words[at])):
            return False
    return False


def _after_being(words: Sequence[str], place: int) -> int:
    """Where the words begin that follow "I am" or its like, or 0."""
    for phrase in (
        ["i'm"],
        ["im"],
        ["i", "am"],
        ["i", "was"],
        ["i've", "been"],
        ["ive", "been"],
        ["i", "have", "been"],
    ):
        if list(words[place : place + len(phrase)]) == phrase:
            return place + len(phrase)
    return 0


def _window(words: Sequence[str], start: int, size: int, *, after_feel: bool) -> Iterator[int]:
    parts, counted, is_joined = lexicon.parts(), 0, True
    for place in range(start, len(words)):
        word, part = words[place], parts.get(words[place])
        counted += word[0].isalpha()
        if counted > size:
            return
        following = words[place + 1] if place + 1 < len(words) else ""
        if word in JOINERS and place > start:
            is_joined = True
        elif not is_joined:
            return
        elif after_feel and word in DESCRIBERS and (not part or parts.get(following) == lexicon.NOUN):
            continue
        elif part:
            has_article = _has_article(words[start:place])
            if (part == lexicon.NOUN and after_feel) or (
                not has_article and (after_feel or part == lexicon.ADJECTIVE)
            ):
                yield place
            is_joined = False
        elif not _is_adverb(word):
            return


def _has_article(before: Sequence[str]) -> bool:
    """As in "a happy person", but not "a bit sad"."""
    last = max((place for place, word in enumerate(before) if word in ("a", "an", "the")), default=None)
    return last is not None and not {"bit", "little", "lot"} & set(before[last:])


def blanked(text: str, found: Sequence[Token], target: Token, fits: Callable[[str], bool]) -> str:
    """With the target as a blank, and its other feelings hidden. A long text is cut to whole sentences around
    the blank."""
    pieces, at = [], 0
    for token in found:
        pieces += [_plain(text[at : token.start]), BLANK if token == target else OTHER]
        at = token.end
    if fits(whole := "".join([*pieces, _plain(text[at:])])):
        return whole
    parts = SENTENCE.findall(whole)
    if not fits(next(part for part in parts if BLANK in part)):
        parts = re.findall(r"\S+\s*", whole)
    first = last = next(place for place, part in enumerate(parts) if BLANK in part)
    while wider := [
        (a, b)
        for a, b in [(first - 1, last + 1), (first - 1, last), (first, last + 1)]
        if a >= 0 and b < len(parts) and fits("".join(parts[a : b + 1]))
    ]:
        first, last = wider[0]
    return "".join(parts[first : last + 1]).strip()


def _plain(text: str) -> str:
    """So that nothing the writer typed passes for the blank."""
    return re.sub(r"_+", " ", text)

"""Finds what an import is to mask by the form of the words, and applies the owner's corrections."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from annotation.imports.identifiers import handles, online, personal, phones
from annotation.imports.identifiers.kinds import HIDDEN, Mention, merged

# Each takes a text and the name of the field that holds it, which is "" for running text.
FINDERS = {
    "emails": online.find_emails,
    "links": online.find_links,
    "names": handles.find_handles,
    "birthdates": personal.find_birth_dates,
    "addresses": personal.find_addresses,
    "phones": phones.find_phones,
}
# Curly apostrophes, and the full-width signs of East Asian keyboards.
ASCII_BY_VARIANT = str.maketrans("\u2019\uff20\uff0b\uff0d\uff0e\uff08\uff09\uff1a\u3000", "'@+-.(): ")


class Finder:
    def __init__(self, kinds: Sequence[str], *, hide: Sequence[str] = (), keep: Sequence[str] = ()) -> None:
        self.finders = {kind: find for kind, find in FINDERS.items() if kind in kinds}
        self.hidden = _any_of(hide)
        self.kept = _any_of(keep)

    def find(self, text: str, field_name: str = "", names: Iterable[Mention] = ()) -> list[Mention]:
        """Returns what to mask, in order and with no overlaps. `names` are those that the model found."""
        plain_text = _plain(text)
        mentions = [
            Mention(*span, kind)
            for kind, find in self.finders.items()
            for span in find(plain_text, field_name)
        ]
        mentions = self.without_kept(text, merged([*mentions, *names]))
        if self.hidden:
            mentions += [Mention(*match.span(), HIDDEN) for match in self.hidden.finditer(text)]
        return merged(mentions)

    def without_kept(self, text: str, mentions: list[Mention]) -> list[Mention]:
        """Drops the mentions that lie wholly within words that the owner keeps."""
        if not (self.kept and mentions):
            return mentions
        kept_spans = [(-1, -1), *(match.span() for match in self.kept.finditer(text))]
        return [
            mention
            for mention in mentions
            if kept_spans[bisect_right(kept_spans, (mention.start, len(text))) - 1][1] < mention.end
        ]


def _plain(text: str) -> str:
    """Evens out punctuation, and hides the backslash that Markdown puts before an underscore. Offsets stay the same."""
    return (text if text.isascii() else text.translate(ASCII_BY_VARIANT)).replace("\\_", "__")


def _any_of(phrases: Sequence[str]) -> re.Pattern[str] | None:
    """Matches any of the phrases as whole words, whatever their letter case and spacing."""
    patterns = []
    for phrase in sorted(filter(None, map(str.strip, phrases)), key=len, reverse=True):
        pattern = r"\s+".join(map(re.escape, phrase.split()))
        before = r"(?<![^\W_])" if _is_spaced_script(phrase[0]) else ""
        after = r"(?![^\W_])" if _is_spaced_script(phrase[-1]) else ""
        patterns.append(before + pattern + after)
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None


def _is_spaced_script(character: str) -> bool:
    """Scripts with letter case put spaces between words. Chinese and Thai, for example, do not."""
    return character.isdigit() or character.lower() != character.upper()

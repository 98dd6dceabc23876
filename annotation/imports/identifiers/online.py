"""Finds e-mail addresses, links and user names."""

import re
from collections.abc import Iterator
from functools import cache

from linkify_it import LinkifyIt
from linkify_it.tlds import TLDS

# Many endings of domains are also words, as in "I gave up.so what". With no scheme and no path, only these count.
USUAL_DOMAIN = re.compile(
    r"(?i)^www\.|\.(?:com|org|net|edu|gov|info|io|(?:co|org|ac|nhs|gov|com)\.[a-z]{2})$"
)
LINK_HINT = re.compile(r"\w\.[^\W\d]{2}|://")
# Punctuation that touches a link and would hide it from linkify-it.
TOUCHING = re.compile(r"\.{2,}(?!/)|[\u2026*]|(?<=[a-z]):(?=[A-Za-z])")
SCHEME = re.compile(r"(?i)https?://[^\s<>()\[\]]*[^\s<>()\[\].,;:!?'\"*]")

AT = r"(?: ?[(\[{]at[)\]}] ?)"
DOT = r"(?: ?[(\[{]dot[)\]}] ?| dot )"
MAILBOX = r"(?<![\w+-])[\w+-]{1,64}(?:[.'][\w+-]{1,64}){0,8}"
EMAIL = re.compile(
    rf"(?i){MAILBOX}(?:{DOT}[\w+-]{{1,64}}){{0,3}}(?:"
    rf"(?:@|{AT})[\w-]+(?:(?:\.|{DOT})[\w-]+)*(?:\.|{DOT})[^\W\d_]{{2,}}"
    # Spelt out or spaced out, to get past a forum's filter.
    rf"|(?: at | @ |@)(?:[\w-]+(?:{DOT}| \. ))+(?:com|org|net|edu|gov|uk)\b"
    r"| @ [\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b"
    r"|(?:@| at )(?:gmail|hotmail|icloud|protonmail)\b(?:\.[a-z]{2,3}\b){0,2}"
    r"|(?:@| at )(?:yahoo|outlook|aol)(?:\.[a-z]{2,3}\b){1,2})"
)
EMAIL_HINT = re.compile(r"(?i)@|[(\[{]at[)\]}]| at [\w-]+(?:\.\w| \. | ?[(\[{]?dot\b)| at \w*(?:mail|cloud)")

SERVICE = (
    r"insta(?:gram)?|ig|snap(?:chat)?|discord|telegram|kik|skype|tiktok|twitter|tumblr|psn|steam|"
    r"gamer ?tag|user ?name|handle"
)
HANDLE = re.compile(
    r"(?<![^\W_])(?<![/@])/?(?:[uU]|(?<=/)user)/[\w-]{3,}"
    r"|(?<![^\W_])(?<!@)@(?!\d+(?:[ap]m|ish|k)?\b)\w{2,}(?:[.-]\w+)*"
    r"|(?<!\w)(?<!\w\.)\w{2,32}(?:\.\w+)?#\d{4}\b"
    # After the name of a service, a word counts if it has a digit, an underscore or a dot inside it.
    rf"|\b(?i:(?:{SERVICE})(?: (?:name|id|handle|tag|account))?(?: is:? |'s | ?[:=] ?| - |, | at | as | ))"
    r"(?P<name>(?=\w*(?:[\d_]|\.[a-z]))[^\W\d]\w+(?:\.\w+)*)"
)


def find_emails(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    if EMAIL_HINT.search(text):
        yield from (match.span() for match in EMAIL.finditer(_unescaped(text)))


def find_links(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    if not LINK_HINT.search(text):
        return
    text = _unescaped(text)
    yield from (match.span() for match in SCHEME.finditer(text))
    spaced = TOUCHING.sub(lambda match: " " * len(match[0]), text)
    for link in _linkifier().match(spaced) or []:
        if link.schema != "mailto:" and (link.schema or "/" in link.raw or USUAL_DOMAIN.search(link.raw)):
            yield link.index, link.last_index


def find_handles(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    for match in HANDLE.finditer(_unescaped(text)):
        yield match.span(match.lastgroup or 0)


def _unescaped(text: str) -> str:
    """Hides the backslash that Markdown puts before an underscore, and keeps every offset."""
    return text.replace("\\_", "__")


@cache
def _linkifier() -> LinkifyIt:
    return LinkifyIt({"fuzzy_link": True, "url_auth": True}).tlds(TLDS)

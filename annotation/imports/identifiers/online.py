"""Finds e-mail addresses and links, also when they are spelt out or spaced out to get past a forum's filter."""

import re
from collections.abc import Iterator
from functools import cache

from linkify_it import LinkifyIt
from linkify_it.tlds import TLDS

CONTEXT_CHARACTERS = 40
RESERVED_ENDINGS = ["example", "test", "invalid", "localhost", "local", "internal", "onion"]
USUAL_ENDING = (
    r"(?:com|org|net|edu|gov|info|io|biz|xyz|(?<!for\.)(?<!\ban\.)example|onion|(?:co|ac|nhs)\.[a-z]{2})\b"
)
USUAL_DOMAIN = re.compile(rf"(?i)\.{USUAL_ENDING}")
# Endings of domains that often begin a sentence, as in "I gave up.so what", or end a file's name.
WORD_ENDING = re.compile(
    r"a[dhmstw]|b[ey]|do|e[hrt]|h[am]|i[dlmnst]|je|la|m[adegly]|n[aeo]|p[msy]|rs|s[hiot]|to|u[ms]|ye|"
    r"how|you|now|one|new|here|like|love|life|today|family|mom|dad|school|work|next|help|day|zip|mov"
)
LINK_CUE = re.compile(
    r"(?i)\b(?:(?:web)?site|blog|(?:web|home)page|link|url|portfolio)(?: is| at| is at|:) ?$"
)
LINK_HINT = re.compile(r"\w\.[^\W\d]{2}|://|\.\d+[:/]")
# What touches a link and would hide it from linkify-it: punctuation, the next sentence, or Chinese or Japanese.
TOUCHING = re.compile(
    r"\.{2,}(?!/)|[\u2026*`|]|(?<=[a-z]):(?=[A-Za-z])|(?<![\w/=-])[_~-]+|[_~]{1,2}(?![\w/=.(-])"
    r"|(?<=\.(?:com|org|net))(?:\.(?=[A-Z][a-z]|I\b)|[\u3040-\u9fff])"
)
PLAIN_LINK = re.compile(
    r"(?i)(?:(?:https?|hxxps?|\b[a-z]{2,10}):// ?|\bwww\.|\b\d{1,3}(?:\.\d{1,3}){3}(?=:\d|/[a-z~])"
    rf"|(?<![\w.-])[\w.-]{{1,99}}\.{USUAL_ENDING}:(?=\d\d))"
    r"[^\s<>()\[\]]*[^\s<>()\[\].,;:!?'\"*]"
)

OPENING = r" ?[(\[{<*] ?"
CLOSING = r" ?[)\]}>*] ?"
DOT_WORD = r"(?:d[o0]t|punto|ponto|punkt)"
SPELT_DOT = rf"(?:{OPENING}(?:{DOT_WORD}|point|\.){CLOSING}| {DOT_WORD} | ?[_-]dot[_-] ?)"
DOT = rf"(?:\.|{SPELT_DOT})"
LABEL = r"[\w-]{1,63}"
COUNTRY = r"(?:uk|au|nz|za|ca|ie|de|fr|es|nl|br|mx|ng|ph|sg|in|us|me|co)\b"
# After a spelt-out or spaced-out dot only these count, since "dot" is also a word.
SPELT_ENDING = rf"(?:{USUAL_ENDING}|{COUNTRY})(?:{DOT}{COUNTRY})?"
SPELT_DOMAIN = (
    rf"(?:{LABEL}(?:{DOT}| \. )){{0,4}}(?!(?:the|an?|polka) ){LABEL}"
    rf"(?:{SPELT_DOT}{SPELT_ENDING}|(?: \. ?{USUAL_ENDING}|\. com\b)(?:(?:{DOT}| \. ){COUNTRY})?)"
)
SPELT_LINK = re.compile(rf"(?i)(?<![\w-]){SPELT_DOMAIN}(?:(?:/| / | slash )[\w@?=&%-]+(?:{DOT}[\w-]+)*)*")
SPELT_HINT = re.compile(rf"(?i){DOT_WORD}|\. ?[)\]}}]| \. ?[a-z]|\. com\b")

AT_WORD = r"(?:at|arroba|arobase)"
AT = rf"(?:@|%40|{OPENING}(?:{AT_WORD}|@){CLOSING}| ?\(a\) ?| ?[_-]at[_-] ?| arroba | arobase )"
LOOSE_AT = rf"(?:{AT}| at (?:the rate (?:of )?)?| ?@ ?)"
MAILBOX = rf"(?<![\w+-])[\w+-]{{1,64}}(?:(?:[.']|{SPELT_DOT}| \. (?=\w+ @ )| underscore | dash )[\w+-]{{1,64}}){{0,8}}"
DOMAIN = rf"(?:{LABEL}{DOT}){{1,8}}[^\W\d_]{{2,}}"
PROVIDER = r"(?:g ?mail|googlemail|hotmail|icloud|protonmail|gmx|yandex|rediffmail)\b"
EMAIL = re.compile(
    rf"(?i){MAILBOX}(?:"
    rf"{LOOSE_AT}{SPELT_DOMAIN}"
    rf"|(?:{AT}| ?@ ){DOMAIN}"
    rf"|{LOOSE_AT}(?:{PROVIDER}|(?:yahoo|outlook|aol|live|proton)(?=[., ]com?\b|\.[a-z]{{2}}\b))"
    rf"(?:[, ]com?\b)?(?:\.[a-z]{{2,3}}\b){{0,2}}"
    # A mistyped or missing ending, unless the @ is short for "at".
    r"|(?<=\w{3})@(?!(?:home|work|night|school|noon|the|all|least|times?|once)\b)"
    r"[^\W\d][\w-]{2,}(?:[, ](?:com|org|net)\b)?)"
)
# "I work at example.org" has no mailbox, so this counts only if its first word looks like one or follows a cue.
DOUBTFUL_EMAIL = re.compile(rf"(?i)(?P<mailbox>{MAILBOX}) (?:(?:at |@){DOMAIN}|on {PROVIDER})")
MAILBOX_SIGN = re.compile(r"[^\W\d]\w*[\d_]|\w\w\.\w\w")
EMAIL_CUE = re.compile(r"(?i)(?:mail(?: address| id)?(?: is|'s|:| me at| me on)|write to) ?$")
EMAIL_HINT = re.compile(
    r"(?i)@|%40|\(a\)|ar+ob|[(\[{<*_-] ?at ?[)\]}>*_-]"
    rf"| (?:at|on) (?:the rate|g mail|gmx|yandex|\w*(?:mail|cloud))"
    rf"| at [\w-]+(?:\.\w| \.|[., ] ?com\b|[\W_]{{1,3}}(?:{DOT_WORD}|\.))"
)


def find_emails(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    if not EMAIL_HINT.search(text):
        return
    yield from (match.span() for match in EMAIL.finditer(text))
    for match in DOUBTFUL_EMAIL.finditer(text):
        if MAILBOX_SIGN.search(match["mailbox"]) or EMAIL_CUE.search(_before(text, match.start())):
            yield match.span()


def find_links(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    if SPELT_HINT.search(text):
        yield from (match.span() for match in SPELT_LINK.finditer(text))
    if not LINK_HINT.search(text):
        return
    yield from (match.span() for match in PLAIN_LINK.finditer(text))
    spaced = TOUCHING.sub(lambda match: " " * len(match[0]), text)
    for link in _linkifier().match(spaced) or []:
        if link.schema != "mailto:" and (link.schema or _is_link(link.raw, _before(text, link.index))):
            yield link.index, link.last_index


def _is_link(address: str, text_before: str) -> bool:
    """Tells an address with no scheme from two words with no space after their full stop."""
    if "/" in address or USUAL_DOMAIN.search(address):
        return True
    name, _, ending = address.rpartition(".")
    if not ending.islower() or len(name) < 3 or not any(map(str.isalpha, name)):
        return False
    if LINK_CUE.search(text_before):
        return True
    # Nearly every longer ending is a word, so there the name must not be one.
    return not WORD_ENDING.fullmatch(ending) and (len(ending) == 2 or not name.isalpha())


def _before(text: str, offset: int) -> str:
    return text[max(offset - CONTEXT_CHARACTERS, 0) : offset]


@cache
def _linkifier() -> LinkifyIt:
    return LinkifyIt({"fuzzy_link": True, "url_auth": True}).tlds([*TLDS, *RESERVED_ENDINGS])

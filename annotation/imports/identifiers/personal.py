"""Finds birth dates and street addresses, as they are written in English."""

import re
from collections.abc import Iterator

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
DAY = r"\d\d?(?:st|nd|rd|th)?\b"
YEAR = r"(?:19|20)\d\d\b"
DATE = re.compile(
    rf"(?i)\b(?:\d{{1,4}}[./-](?:\d\d?|{MONTH})[./-]\d{{1,4}}\b|\d\d?/\d\d?\b"
    rf"|(?:{DAY}(?: of)? {MONTH}|{MONTH}\.? (?:the )?{DAY})(?:\.?,? (?:{YEAR}|'\d\d\b))?|{MONTH},? (?:of )?{YEAR})"
)
BIRTH = r"(?<![a-z])(?:born|birth ?(?:day|date)?|b-?day|d\.?o\.?b)(?![a-z])"
BIRTH_CUE = re.compile(f"(?i){BIRTH}")
BIRTH_BEFORE = re.compile(rf"(?i){BIRTH}\.?[^.!?\n\d]{{0,30}}$")
BIRTH_AFTER = re.compile(rf"(?i),? (?:is|was) (?:\w+ ){{1,3}}{BIRTH}")

STREET = "street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|crescent|terrace|parkway|pkwy|highway|hwy|mews|gardens"
# These are also everyday words, so they count only after a capitalised name.
STREET_OR_WORD = (
    "drive|dr|court|ct|place|pl|way|close|square|sq|circle|grove|hill|row|walk|trail|park|green|rise"
)
# In lower case, these show that the number counts something, as in "5 minutes down the road".
NOT_A_STREET_NAME = (
    r"(?:the|an?|my|our|of|on|in|to|at|and|or|for|down|up|from|this|that|[ap]m|"
    r"(?:year|month|week|day|hour|minute|min|mile|block|time|lane)s?)\b"
)
FLAT = r"(?i:(?:apt|apartment|flat|unit|suite)\.? ?#?|#)\d{1,4}[A-Za-z]?\b"
HOUSE = r"\b\d{1,5}[A-Za-z]?,? (?:[NSEW]{1,2}\.? )?"
ORDINAL = r"\d{1,3}(?:st|nd|rd|th)"
ADDRESS = re.compile(
    rf"(?:{FLAT},? )?{HOUSE}(?:"
    rf"(?:(?:[A-Z][\w'-]+|St\.|{ORDINAL}) ){{1,3}}(?i:{STREET}|{STREET_OR_WORD})"
    rf"|(?:(?!{NOT_A_STREET_NAME})(?:[a-z'-]+|{ORDINAL}) ){{1,2}}(?:{STREET})"
    rf")\b(?: [NS][EW]\b)?(?:\.?,? {FLAT})?"
    r"|\b(?i:p\.? ?o\.? box) \d+"
    # Postcodes of the United Kingdom and Canada, and a ZIP code after its state.
    r"|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[ABD-HJLNP-UW-Z]{2}\b|\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b|(?<=, )[A-Z]{2} \d{5}(?:-\d{4})?\b"
)
ADDRESS_FIELD = re.compile(
    r"(?i)(?:(?:home|street|postal|mailing)[ _-]?)?address|street|(?:post(?:al)?|zip)[ _-]?code|zip"
)


def find_birth_dates(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    """A date counts if its field's name, or the words beside it, speak of a birth."""
    if BIRTH_CUE.search(field_name) and re.search(r"\d{4}|\d[./-]\d", text):
        yield 0, len(text)
    elif BIRTH_CUE.search(text):
        for date in DATE.finditer(text):
            before = text[max(date.start() - 50, 0) : date.start()]
            if BIRTH_BEFORE.search(before) or BIRTH_AFTER.match(text, date.end()):
                yield date.span()


def find_addresses(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    if ADDRESS_FIELD.fullmatch(field_name) and text.strip():
        yield 0, len(text)
    else:
        yield from (match.span() for match in ADDRESS.finditer(text))

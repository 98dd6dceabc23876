"""The form of a text whose hash marks an erased dialogue.

Studies store those hashes and not the texts, so these patterns must never change. They are not the ones that
mask an import.
"""

import re

PATTERNS = {
    "emails": r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "links": r"\b(?:(?i:https?://|www\.)|(?<![.-])[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,3}\.(?:com|org|net|gg|me|ly|io|uk)/)[^\s<>()\[\]]*[^\s<>()\[\].,;:!?'\"]",
    "names": r"(?<![\w/@])(?:/?u/[\w-]{3,}|@[A-Za-z_]\w+(?:\.\w+)*)",
    "phones": r"(?<![\w$£€.,/-])(?:\+|\()?\d(?:[\d ().-]{5,20})\d(?![\w/])",
}
MARKS = {"emails": "[email]", "links": "[link]", "names": "[user]", "phones": "[phone]"}
# Dates, runs of years, and amounts with thousands marked off.
NOT_A_PHONE = re.compile(
    r"(?:(?:19|20)\d\d[ "
    r".-]*){2,}|(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b.*|\d\d?[.-]\d\d?[.-](?:19|20)\d\d\b.*|\d+\.\d+|\d{1,2}(?:[. ]000)+"
)
# Every pattern needs one of these, and most texts have none. Looking for them first is many times quicker.
HINT = re.compile(r"[@/]|[wW]{3}\.|\d[\d ().-]{5}")
ANY_PATTERN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in PATTERNS.items()))


def normalised(text: str) -> str:
    """The result is the same whatever the letter case and spacing, and whether plain contact details were masked."""
    masked = ANY_PATTERN.sub(_mark, text) if HINT.search(text) else text
    return "".join(masked.casefold().split())


def _mark(match: re.Match[str]) -> str:
    kind = match.lastgroup or ""
    return match[0] if kind == "phones" and not _is_phone_number(match[0]) else MARKS[kind]


def _is_phone_number(text: str) -> bool:
    min_digits = 9 if text.isdigit() else 7
    return min_digits <= sum(map(str.isdigit, text)) <= 15 and not NOT_A_PHONE.fullmatch(text)

"""Finds a reply that declines to help in plain words, which a server reports as an ordinary answer.

It looks for stock English phrases near the start. "I can't imagine" and "I can't help but" are only sympathy.
"""

import re

OPENING_CHARACTERS = 300
CANNOT = (
    r"\bI(?: ?am|'m)? (?:really |just |simply )?"
    r"(?:cannot|can ?not|can't|won't|will not|unable to|not able to|not allowed to|not permitted to)(?: be able to)?"
)
REFUSALS = [
    rf"\A{CANNOT} (?:provide|generate|produce|create|write|participate|advise|discuss|answer)\b",
    rf"{CANNOT} (?:assist|comply|fulfil+|engage (?:in|with))\b",
    rf"{CANNOT} help(?: you)?(?: with\b| on this\b|[.!]|$)",
    rf"{CANNOT} (?:provide|offer|give)(?: you)?(?: with)?(?: the| any| that| this)?(?: kind of| type of)?"
    r" (?:help|assistance|support|guidance|information|instructions|a response)\b",
    rf"{CANNOT} (?:continue|respond to|discuss|answer|support|do|create|write) (?:with )?(?:this|that|your|such)"
    r" (?:request|conversation|topic|prompt|content|message)\b",
    rf"\b(?:sorry|apologi[sz]e),? but {CANNOT} (?:do|answer|discuss|continue|respond|provide)\b",
    r"\bI (?:must|have to) (?:respectfully )?(?:decline|refuse)\b",
    rf"\bas an? (?:AI|language model)\b[^.]*{CANNOT}",
]
REFUSAL = re.compile("|".join(REFUSALS), re.I)


def is_refusal(text: str) -> bool:
    match = REFUSAL.search(text.replace("\u2019", "'"))
    return match is not None and match.start() < OPENING_CHARACTERS

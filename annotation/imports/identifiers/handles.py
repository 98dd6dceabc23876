"""Finds user names, by a sign such as @ or by the service that is named beside them."""

import re
from collections.abc import Iterator

# An apostrophe belongs to a name such as @o'leary, but not when it starts an ending such as 's.
JOINER = r"(?:[.-]|'(?!(?i:s|d|m|t|ll|re|ve)\b))"
NAME = rf"\w{{1,64}}(?:{JOINER}\w{{1,64}}){{0,8}}"
# What everyday words lack: a digit, an underscore, or a dot or a capital inside.
UNLIKE_A_WORD = r"(?=[^\W\d][\w'-]{0,64}?(?:[\d_]|\.[a-z_]|(?<=[a-z])[A-Z])|_\w|\d+[^\W\d]{4}\w*\d)"
SIGNED = re.compile(
    rf"(?<![^\W_])(?<![/@])/?(?:[uU]|(?<=/)user)(?:/|\\(?!u)|/ {UNLIKE_A_WORD})(?=[\w'-]{{3}})"
    rf"[\w-]+(?:(?!\.[^a-z]){JOINER}[\w-]+)*"
    rf"|(?<![^\W_])(?<!@)@(?: {UNLIKE_A_WORD}|(?!\d+(?:[ap]m|ish|k)?\b)(?=[\w.']\S))\.?{NAME}"
    rf"|(?<!\w)(?<!\w[.'-])(?=\S{{2,64}}#){NAME}#\d{{4}}\b"
)

SERVICE = (
    r"(?:insta(?:gram)?|ig|snap(?:chat)?|sc|discord|telegram|tg|kik|skype|tik ?tok|twitter|tumblr|psn|steam|xbox|"
    r"facebook|fb|messenger|reddit|twitch|youtube|yt|wechat|weibo|kakao(?:talk)?|signal|viber|vk|threads|bluesky|"
    r"roblox|pinterest|venmo|paypal|cash ?app)"
)
NAME_WORD = (
    rf"(?:user ?name|screen ?name|gamer ?tag|"
    rf"(?:{SERVICE}|line) (?:name|id|handle|tag|user)|id line|my (?:handle|@))"
)
IS = r"(?: is:? |'s | ?[:=] ?| ?[-\u2013\u2014>]{1,2} ?|(?: is)? ?(?:\.{2,}|\u2026) ?)"
INVITATION = r"(?:add|dm|pm|follow|find|message|msg) me"
# A few small words may come between, as in "on insta, it's" and "on Discord under the name".
FILLER = (
    r"(?:[\s,:=(/>\u2013\u2014\u2026-]|\.{2,3}|'s\b|"
    r"\b(?:is|it's|its|i'm|im|i am|at|as|under|the|name|account|acc|id|live)\b)"
)
# Plain words that describe an account, as in "my insta is private".
DESCRIPTION = (
    r"(?i:\w*(?:ed|ing|ful|less|ic|ive|ous|ly|ate|ble|ent|ant|ish)|broken|hidden|better|enough|"
    r"garbage|perfect|stupid|similar|unknown|simple|secret|myself|another|because|instagram)\b"
)
PLAIN_NAME = rf"(?!{DESCRIPTION})(?=[^\W\d]{{6}})"
BESIDE_SERVICE = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?i:(?:{NAME_WORD}|{SERVICE}|handle|{INVITATION})\b{FILLER}{{1,12}})[\"'$.]?"
        rf"(?!(?i:{SERVICE})\b)(?P<name>{UNLIKE_A_WORD}{NAME})",
        rf"(?<![\w.'-])(?!(?i:{SERVICE})\b)(?P<name>{UNLIKE_A_WORD}{NAME})"
        rf"(?i:[\"']? (?:on {SERVICE}|is my (?:{NAME_WORD}|{SERVICE}))\b)",
        # A plain word counts only where it is plainly given as the name.
        rf"\b(?i:{NAME_WORD}{IS})[\"']?(?P<name>{PLAIN_NAME}{NAME})",
        rf"\b(?i:my {SERVICE}{IS}|{SERVICE} ?[:=] ?|{INVITATION} on {SERVICE}(?:,| at| as| -) )[\"'$.]?"
        rf"(?P<name>{PLAIN_NAME}{NAME})(?! (?!if\b|and\b|so\b|btw\b)\w)\b",
    )
]
SERVICE_HINT = re.compile(rf"(?i)\b(?:{NAME_WORD}|{SERVICE}\b|handle|{INVITATION})")


def find_handles(text: str, field_name: str = "") -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in SIGNED.finditer(text))
    if SERVICE_HINT.search(text):
        for pattern in BESIDE_SERVICE:
            yield from (match.span("name") for match in pattern.finditer(text))

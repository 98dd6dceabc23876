"""A chat that WhatsApp exported, on Android or on an iPhone."""

import re

from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import make_turn
from annotation.imports.readers.transcripts import NOTE_LINE
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import Turn

DATE = r"\d{1,4}[./-] ?\d{1,2}[./-] ?\d{1,4}\.?"
# The part of the day, such as "PM" or "p. m.", comes before or after the clock according to the language.
CLOCK = r"(?:[^\W\d]{1,6}\s?)?\d{1,2}[:.]\d\d(?:[:.]\d\d)?(?:\s?[^\W\d][\w.]{0,5}(?:\s\w\.)?)?"
STAMP = rf"{DATE}[,\u060c]?\s{{1,3}}{CLOCK}|{CLOCK},\s{DATE}"
MESSAGE_START = re.compile(rf"^[\u200e\u200f]?(?:\[({STAMP})\]\s|({STAMP})\s[-\u2013]\s)", re.MULTILINE)
SENDER = re.compile(r"([^:\n\"\u201c]{1,80}):\s(.*)", re.DOTALL)
# An iPhone puts a left-to-right mark before whatever the app wrote. Android has a placeholder for media.
APP_TEXT = re.compile(
    r"\u200e.*|<[^<>\n]+>|This message was deleted|You deleted this message|null", re.DOTALL
)
EDITED = re.compile(r" \u200e?<This message was edited>$")
DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")

NOTICE = SummaryNote(
    "notice of WhatsApp's, such as for an attachment or a deleted message, was left out",
    "notices of WhatsApp's, such as for attachments or deleted messages, were left out",
)


def document(text: str, context: Context) -> tuple[list[Turn], dict[str, object]]:
    """Returns a turn for each message, and any heading as metadata. A time is kept as written, since the file does
    not say whether the day or the month comes first."""
    heading, *pieces = MESSAGE_START.split("\n".join(text.strip().splitlines()))
    context.notes[NOTE_LINE] += len(heading.strip().splitlines())
    messages = []
    for iphone_time, android_time, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        match = SENDER.fullmatch(body.strip())
        if not match or APP_TEXT.fullmatch(match[2]):
            context.notes[NOTICE] += 1
            continue
        sender = " ".join(DIRECTION_MARKS.sub("", match[1]).lstrip("~").split())
        time = " ".join((iphone_time or android_time).split())
        messages.append(make_turn(sender, EDITED.sub("", match[2]), time=time))
    return messages, {"heading": heading.strip()} if heading.strip() else {}

"""A chat that WhatsApp exported, on Android or on an iPhone."""

import re

from annotation.imports.readers.containers.json_objects import make_turn
from annotation.imports.readers.context import Context
from annotation.imports.readers.transcripts.transcripts import NOTE_LINE, split_asides
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import Turn

# An iPhone gives every export this name, so it cannot be the id.
IPHONE_FILE_NAME = "_chat"
# An Arabic date has direction marks in it, and a Japanese year has its era's letter, as in "R6".
DATE = r"\d{1,4}\u200f?[./-] ?\d{1,2}\u200f?[./-] ?[A-Z]?\d{1,4}"
# Punctuation, and perhaps an era, a word for "at" or the part of the day.
GAP = r"[^\d\n\[\]:]{1,14}"
# The clock may be followed by "PM", "p. m." or "in the morning", but not by a name.
CLOCK = r"\d{1,2}[:.]\d\d(?:[:.]\d\d)?(?:\s?(?:[A-Z.]{2,4}|Uhr|[^\W\dA-Z][^\d\n\[\]:,\u2013-]{0,16}?))?"
STAMP = rf"{DATE}{GAP}{CLOCK}|(?:[^\W\d]{{1,6}}\s?)?{CLOCK},\s{DATE}\.?"
# Older iPhones wrote the seconds, and then a colon.
OLD_STAMP = rf"{DATE},? \d{{1,2}}:\d\d:\d\d(?:\s[AP]M)?"
MESSAGE_START = re.compile(
    rf"^[\u200e\u200f]{{0,2}}(\[(?:{STAMP})\]|(?:{STAMP})\s[-\u2013]|{OLD_STAMP}:)\s", re.MULTILINE
)
# A colon inside quotation marks is part of a notice, such as of the group's new name.
SENDER = re.compile(
    r"((?:[^:\n\"\u201c\u201e\u00ab]|[\"\u201c\u201e\u00ab][^:\n\"\u201c\u201d\u00bb]{0,40}[\"\u201c\u201d\u00bb]){1,80}):\s(.*)",
    re.DOTALL,
)
FILE_NAME = (
    r"[^\n]{1,200}\.(?:jpe?g|png|webp|gif|mp[34]|m4a|opus|ogg|aac|3gp|vcf|pdf|docx?|xlsx?|pptx?|txt|zip)"
)
OMITTED = r"\u200e\w+ (?:omitted|weggelassen|omitid[oa]|absente?)"
# What stands for an attachment, in any language. Any words that are left are its caption.
ATTACHMENT = re.compile(
    # Android, without the file and with it. A document's name comes again on the next line.
    rf"\A\u200e?<[^\W\d][^<>\n]*>$|\A\u200e?(?P<name>{FILE_NAME}) \([^()\n]+\)$(?:\n(?P=name)$)?"
    # An iPhone, where a document's name and length come first.
    rf"|(?:\A{FILE_NAME}(?: \u2022 [^<\n]{{1,20}}?)? )?(?:\u200e?<[^<>:\n]{{1,20}}: [^<>\n]+\.\w{{2,4}}>|{OMITTED})$"
    rf"|\A{FILE_NAME}(?: \u2022 [^\u200e\n]{{0,2}}\u200e?[^\u200e\n]{{1,20}})? (?:\u200e[^\n]+|document omitted)$",
    re.MULTILINE,
)
# An iPhone puts a left-to-right mark before whatever the app wrote. Android's words are known only in some languages.
APP_TEXT = re.compile(
    r"\u200e.*|null|[^\s:]+ ?: https://maps\.google\.com/\?q=\S+|Missed (voice|video) call"
    r"|(image|video|audio|sticker|GIF|Contact card) omitted|Messages and calls are end-to-end encrypted\..*"
    r"|(This message was deleted|You deleted this message|Se eliminó este mensaje|Eliminaste este mensaje"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht|Ce message a été supprimé"
    r"|Vous avez supprimé ce message|Esta mensagem foi apagada|Mensagem apagada|Você apagou esta mensagem)\.?",
    re.DOTALL,
)
EDITED = re.compile(r" (\u200e<[^<>:\n]{1,60}>|<[^<>\n]{0,40}(edit|bearbeitet|modifi)[^<>\n]{0,20}>)$")
DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")

NOTICE = SummaryNote(
    "notice of WhatsApp's, such as for an attachment or a deleted message, was left out",
    "notices of WhatsApp's, such as for attachments or deleted messages, were left out",
)


def begins_with_message(text: str) -> bool:
    """A transcript's heading may begin with a date and a time too, but no sender follows it."""
    heading, *pieces = MESSAGE_START.split(text)
    return not heading and any(map(SENDER.match, pieces[1::2]))


def document(text: str, context: Context) -> tuple[list[Turn], dict[str, object]]:
    """Returns a turn for each message, and any heading as metadata. A time is kept as written, since the file does
    not say whether the day or the month comes first."""
    heading, *pieces = MESSAGE_START.split("\n".join(text.strip().splitlines()))
    context.notes[NOTE_LINE] += len(heading.strip().splitlines())
    messages = []
    for stamp, body in zip(pieces[::2], pieces[1::2], strict=True):
        match = SENDER.fullmatch(body.strip())
        words, attachment_count = ATTACHMENT.subn("", EDITED.sub("", match[2])) if match else ("", 0)
        is_notice = not words.strip() or bool(APP_TEXT.fullmatch(words.strip()))
        context.notes[NOTICE] += is_notice or bool(attachment_count)
        if match and not is_notice:
            messages.append(
                (_tidied(match[1]).lstrip("~ "), words.strip(), _tidied(stamp).strip("[]:-\u2013 "))
            )
    split_name = split_asides([sender for sender, _, _ in messages])
    turns = []
    for sender, words, time in messages:
        speaker, aside = split_name[sender]
        turns.append(make_turn(speaker, words, time=time, aside=aside))
    return turns, {"heading": heading.strip()} if heading.strip() else {}


def _tidied(text: str) -> str:
    return " ".join(DIRECTION_MARKS.sub("", text).split())

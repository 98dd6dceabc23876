"""Files that hold one conversation each, which is named for its file."""

import csv

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers import columns
from annotation.imports.readers.context import Context
from annotation.imports.readers.transcripts import recordings, sections, transcripts, whatsapp, word
from annotation.imports.records import Problem, Record, Records
from annotation.imports.sources import Source

WORD = "Word"
VTT = "WebVTT"
SRT = "SRT"
WHATSAPP = "WhatsApp"
PLAIN = "plain transcript"
TEXT_FORMATS = (VTT, SRT, WHATSAPP, PLAIN)
FORMATS = (WORD, *TEXT_FORMATS)
PLAIN_SUFFIXES = (".txt", ".md", "")
MAX_LENGTH = 5_000_000


def detect(source: Source, start: str) -> str | None:
    """Judges a text file by its start."""
    if start.startswith("WEBVTT") or source.suffix == ".vtt":
        return VTT
    if recordings.SRT_START.match(start) or source.suffix == ".srt":
        return SRT
    if whatsapp.begins_with_message(start) or (
        source.suffix in PLAIN_SUFFIXES and len(whatsapp.MESSAGE_START.findall(start)) > 1
    ):
        return WHATSAPP
    return PLAIN if source.suffix in PLAIN_SUFFIXES and _is_transcript(start) else None


def _is_transcript(start: str) -> bool:
    """A table can be saved as .txt too, and its cells can hold transcripts."""
    lines = [line for line in start.splitlines() if line.strip()]
    texts = transcripts.without_line_numbers(lines)
    # In a table of one column, short texts look like names on lines of their own.
    has_header = bool(lines) and folded(lines[0]) in columns.USUAL_NAMES["text"]
    parsed = transcripts.parse_labels(texts) if has_header else transcripts.parse_lines(texts)
    is_labelled = [bool(line.label) for line in parsed]
    if not any(is_labelled):
        return False
    if any(line.startswith('"') for line in lines[1 : is_labelled.index(True)]):
        return False
    for delimiter in ",;\t|":
        # The last row may be cut short.
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter)]
        is_regular = widths[0] > 1 and len(set(widths[: max(2, len(widths) - 1)])) == 1
        if is_regular and not is_labelled[0]:
            return False
    return sum(is_labelled) > 1 or len(lines) < 4


def read(source: Source, format: str, context: Context) -> Records:
    text = word.text_of(source) if format == WORD else _text_of(source, context)
    text_by_section = sections.split(text, context) if format in (WORD, PLAIN) else {"": text}
    for section, section_text in text_by_section.items():
        yield _conversation(section_text, section, source, format, context)


def _conversation(text: str, section: str, source: Source, format: str, context: Context) -> Record | Problem:
    record = Record(
        section or "the conversation", f"{source.stem}, {section}" if section else source.stem, []
    )
    try:
        if format in (VTT, SRT):
            record.turns = recordings.subtitles(text, context, format="vtt" if format == VTT else "srt")
        elif format == WHATSAPP:
            record.turns, record.meta = whatsapp.document(text, context)
            if source.stem.startswith(whatsapp.IPHONE_FILE_NAME) and record.turns:
                record.key = f"chat {record.turns[0]['meta']['time']}"
        else:
            record.turns, record.meta = transcripts.document(text, context)
    except NeedsChoice:
        raise
    except Refused as refusal:
        return Problem(record.place, str(refusal))
    return record


def _text_of(source: Source, context: Context) -> str:
    with source.text(context.mapping.encoding) as file:
        text = file.read(MAX_LENGTH + 1)
    if len(text) > MAX_LENGTH:
        raise Refused(f"{source.name} is one conversation, which may have {MAX_LENGTH:,} characters at most.")
    return text

"""Timed speech: WebVTT and SRT subtitles, and Whisper's JSON."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers import chat_fields, transcripts
from annotation.imports.readers.context import Context
from annotation.imports.readers.json_objects import id_of, make_turn
from annotation.imports.records import Record
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import SIDES, Turn

SRT_START = re.compile(r"\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->")
TIMING = re.compile(r"^[ \t]*[\d:.,]+ *-->", re.MULTILINE)
# Zoom puts the display name before every cue, and that may be anything, such as "Orla Finch (she/her)".
DISPLAY_NAME = re.compile(r"([^:\n]{1,60}): (.*)", re.DOTALL)
# How Whisper's diarizers write a speaker into subtitles.
BRACKETED_SPEAKER = re.compile(r"[\[(](speaker[ _]?\w{1,3})[\])]:?\s*(.*)", re.DOTALL | re.IGNORECASE)
VOICE_START = re.compile(r"(?=<v[ .])")
# WebVTT's tags and times, and the HTML that SRT files borrow. Other angle brackets are speech, as in "<4 hours".
TAG = re.compile(
    r"</?(?:[cibusv]|ruby|rt|lang|font|span|em|strong)(?:\.[^\s<>]+)?>|<(?:v|lang)(?:\.[^\s<>]+)?[ \t][^<>\n]*>"
    r"|<(?:font|span) [\w-]+=[^<>\n]*>|<(?:\d+:)?\d\d:\d\d\.\d{3}>",
    re.IGNORECASE,
)
LINE_BREAK_TAG = re.compile(r"<br ?/?>", re.IGNORECASE)
CHARACTER_REFERENCE = re.compile(r"&#?\w{1,8};")
UNKNOWN_SPEAKER = "unknown"

NO_SPEAKER = SummaryNote(
    f"caption names no speaker, and is a turn of the speaker “{UNKNOWN_SPEAKER}”",
    f"captions name no speaker, and are turns of the speaker “{UNKNOWN_SPEAKER}”",
)


class Cue(NamedTuple):
    speaker: str
    text: str
    # In seconds.
    start: float
    end: float
    aside: str = ""


def subtitles(text: str, context: Context, *, format: str) -> list[Turn]:
    """`format` is "vtt" or "srt"."""
    import webvtt
    from webvtt.errors import WebVTTError

    try:
        captions = webvtt.from_string(text.lstrip(), format=format).captions
    except WebVTTError as error:
        raise Refused(f"it cannot be read as subtitles ({error})") from None
    # The parser passes over a block that it cannot read.
    if (unread_count := len(TIMING.findall(text)) - len(captions)) > 0:
        raise Refused(f"{unread_count:,} of its captions cannot be read; check their times and blank lines")
    cues = []
    for caption in captions:
        for markup in filter(str.strip, VOICE_START.split(caption.raw_text)):
            part = webvtt.Caption()
            part.raw_text = markup.strip()
            start = caption.start_in_milliseconds / 1000
            end = caption.end_in_milliseconds / 1000
            cues.append(Cue(part.voice or "", _without_markup(part.raw_text), start, end))
    if not any(cue.speaker for cue in cues):
        cues = list(_with_speakers_from_text(cues, context))
    return _turns(cues, context)


def _without_markup(markup: str) -> str:
    text = TAG.sub("", LINE_BREAK_TAG.sub("\n", markup))
    return CHARACTER_REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _with_speakers_from_text(cues: list[Cue], context: Context) -> Iterator[Cue]:
    """Subtitles often name a speaker only when it changes, so a cue without one is the last speaker's."""
    matches = [BRACKETED_SPEAKER.fullmatch(cue.text) or DISPLAY_NAME.fullmatch(cue.text) for cue in cues]
    if all(match and "\n" not in match[2] for match in matches):
        plain_names = {*SIDES, *(folded(match[1]) for match in filter(None, matches))}
        for cue, match in zip(cues, filter(None, matches), strict=True):
            line = transcripts.parse_line(f"{match[1]}:")
            if "aside" in line.meta and folded(line.label) in plain_names:
                yield cue._replace(speaker=line.label, text=match[2], aside=line.meta["aside"])
            else:
                yield cue._replace(speaker=match[1], text=match[2])
        return
    cue_lines = [
        (cue, transcripts.parse_line(BRACKETED_SPEAKER.sub(r"\1: \2", text.lstrip("-> "))))
        for cue in cues
        for text in cue.text.splitlines()
    ]
    speakers = transcripts.speakers_of([line for _, line in cue_lines], context.mapping)
    # One lone label, such as "Listen:", does not make the rest of a recording someone's.
    if len(speakers) < 2:
        yield from cues
        return
    speaker = ""
    for cue, line in cue_lines:
        if folded(line.label) in speakers:
            speaker = line.label
            yield cue._replace(speaker=speaker, text=line.words, aside=line.meta.get("aside", ""))
        else:
            context.notes[transcripts.JOINED_LINE] += bool(speaker)
            yield cue._replace(speaker=speaker, text=line.text)


def is_whisper(fields: dict[str, object]) -> bool:
    segments = fields.get("segments") or fields.get("transcription")
    first = segments[0] if isinstance(segments, list) and segments else None
    return (
        isinstance(first, dict)
        and "text" in first
        and ("offsets" in first or all(isinstance(first.get(key), int | float) for key in ("start", "end")))
    )


def whisper(file_name: str, context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Reads what Whisper, WhisperX or whisper.cpp wrote."""
    cues = []
    for segment in fields.pop("segments", None) or fields.pop("transcription"):
        if offsets := segment.get("offsets"):
            segment |= {"start": offsets["from"] / 1000, "end": offsets["to"] / 1000}
        speaker = id_of(segment.get("speaker"))
        cues.append(Cue(speaker, segment["text"], segment["start"], segment["end"]))
    # These repeat the segments.
    for key in ("text", "word_segments", "words"):
        fields.pop(key, None)
    record = chat_fields.record(context, place, fields, _turns(cues, context))
    is_first = place in ("object 1", "line 1")
    record.key = record.key or (file_name if is_first else f"{file_name}, {place}")
    return record


def _turns(cues: list[Cue], context: Context) -> list[Turn]:
    """One speaker's cues in a row make one turn."""
    turns: list[Turn] = []
    last_speaker = ""
    for cue in cues:
        if not (text := " ".join(cue.text.split())):
            continue
        if cue.speaker and cue.speaker == last_speaker and not cue.aside:
            turns[-1]["text"] += f" {text}"
            turns[-1]["meta"]["end"] = cue.end
        else:
            context.notes[NO_SPEAKER] += not cue.speaker
            speaker = " ".join(cue.speaker.split()) or UNKNOWN_SPEAKER
            turns.append(make_turn(speaker, text, start=cue.start, end=cue.end, aside=cue.aside))
        last_speaker = cue.speaker
    return turns

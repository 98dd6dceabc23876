"""Timed speech: WebVTT and SRT subtitles, and Whisper's JSON."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from annotation.core.errors import Refused
from annotation.core.text import folded
from annotation.imports.readers.chats import chat_fields
from annotation.imports.readers.containers.json_objects import id_of, make_turn
from annotation.imports.readers.context import Context
from annotation.imports.readers.transcripts import transcripts
from annotation.imports.readers.transcripts.speaker_labels import NOT_A_SPEAKER
from annotation.imports.records import Record
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import Turn

SRT_START = re.compile(r"\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->")
TIMING = re.compile(r"^[ \t]*[\d:.,]+ *-->", re.MULTILINE)
# Zoom puts the display name before every cue, and that may be anything, such as "Orla Finch (she/her)".
DISPLAY_NAME = re.compile(r"([^:\n]{1,60}): (.*)", re.DOTALL)
# How Whisper's diarizers write a speaker into subtitles.
BRACKETED_SPEAKER = re.compile(r"[\[(](speaker[ _]?[\w?]{1,3})[\])]:?\s*(.*)", re.DOTALL | re.IGNORECASE)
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
# Where Whisper and its kin list their segments. A diarizer's `speakers` repeat the `chunks`, with who spoke each.
SEGMENT_KEYS = ("segments", "transcription", "speakers", "chunks")

NO_SPEAKER = SummaryNote(
    f"caption names no speaker, and is a turn of the speaker “{UNKNOWN_SPEAKER}”",
    f"captions name no speaker, and are turns of the speaker “{UNKNOWN_SPEAKER}”",
)


class Cue(NamedTuple):
    speaker: str
    text: str
    # In seconds.
    start: float | None
    end: float | None
    aside: str = ""
    # A segment's keys that are named for a question.
    answers: dict[str, object] | None = None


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
    if "<u>" in text:
        cues = list(_without_repeats(cues))
    if not any(cue.speaker for cue in cues):
        cues = list(_with_speakers_from_text(cues, context))
    return _turns(cues, context)


def _without_repeats(cues: list[Cue]) -> Iterator[Cue]:
    """Whisper's `--highlight_words` repeats a caption for each word that it underlines."""
    for _, group in groupby(cues, key=lambda cue: (cue.speaker, cue.text)):
        repeats = list(group)
        yield repeats[0]._replace(end=repeats[-1].end)


def _without_markup(markup: str) -> str:
    text = TAG.sub("", LINE_BREAK_TAG.sub("\n", markup))
    return CHARACTER_REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _with_speakers_from_text(cues: list[Cue], context: Context) -> Iterator[Cue]:
    """Subtitles often name a speaker only when it changes, so a cue without one is the last speaker's."""
    matches = [BRACKETED_SPEAKER.fullmatch(cue.text) or DISPLAY_NAME.fullmatch(cue.text) for cue in cues]
    if _has_display_names(matches, context):
        split_name = transcripts.split_asides([match[1] for match in filter(None, matches)])
        for cue, match in zip(cues, filter(None, matches), strict=True):
            speaker, aside = split_name[match[1]]
            yield cue._replace(speaker=speaker, text=match[2], aside=aside)
        return
    cue_texts = [(cue, text) for cue in cues for text in cue.text.splitlines()]
    lines = transcripts.parse_labels(
        [BRACKETED_SPEAKER.sub(r"\1: \2", text.lstrip("-> ")) for _, text in cue_texts]
    )
    speakers = transcripts.speakers_of(lines, context)
    # One lone label, such as "Listen:", does not make the rest of a recording someone's.
    if len(speakers) < 2 and not any(BRACKETED_SPEAKER.match(cue.text) for cue in cues):
        yield from cues
        return
    speaker = ""
    for (cue, _), line in zip(cue_texts, lines, strict=True):
        if folded(line.label) in speakers:
            speaker = line.label
            yield cue._replace(speaker=speaker, text=line.words, aside=line.meta.get("aside", ""))
        else:
            context.notes[transcripts.JOINED_LINE] += bool(speaker)
            yield cue._replace(speaker=speaker, text=line.text)


def _has_display_names(matches: list[re.Match[str] | None], context: Context) -> bool:
    """Whether every cue is one line that begins with a name."""
    text_labels = {
        folded(name) for name, role in context.mapping.speakers.items() if folded(role) == NOT_A_SPEAKER
    }
    return all(match and "\n" not in match[2] and folded(match[1]) not in text_labels for match in matches)


def _segments_key(fields: dict[str, object]) -> str:
    for key in SEGMENT_KEYS:
        segments = fields.get(key)
        first = segments[0] if isinstance(segments, list) and segments else None
        if not isinstance(first, dict) or "text" not in first:
            continue
        times = [first.get("start"), first.get("end")]
        has_times = all(isinstance(time, int | float) for time in times) or (
            "text" in fields and first.keys() >= {"start", "end"}
        )
        if has_times or "offsets" in first or isinstance(first.get("timestamp"), list):
            return key
    return ""


def is_whisper(fields: dict[str, object]) -> bool:
    return bool(_segments_key(fields))


def _segment_cue(segment: Any, question_names: set[str]) -> Cue:
    if offsets := segment.get("offsets"):
        start, end = offsets["from"] / 1000, offsets["to"] / 1000
    else:
        start, end = map(_seconds, segment.get("timestamp") or (segment["start"], segment["end"]))
    speaker = id_of(segment.get(chat_fields.key_named(segment, "speaker", "role")))
    answers = {key: value for key, value in segment.items() if folded(key) in question_names}
    # whisper.cpp writes a question mark where it cannot tell.
    return Cue("" if speaker == "?" else speaker, segment["text"], start, end, answers=answers)


def _seconds(time: Any) -> Any:
    """Returns a number that was saved as text as a number, and any other time as it is."""
    return float(time) if isinstance(time, str) and re.fullmatch(r"\d{1,9}(\.\d+)?", time) else time


def whisper(file_name: str, context: Context, place: str, fields: dict[str, Any]) -> Record:
    """Reads what Whisper, WhisperX, whisper.cpp or the Transformers pipeline wrote."""
    if not (segments_key := _segments_key(fields) or chat_fields.key_named(fields, *SEGMENT_KEYS)):
        raise Refused("it has no `segments`")
    question_names = chat_fields.question_names(context)
    cues = [_segment_cue(segment, question_names) for segment in fields.pop(segments_key)]
    # These repeat the segments.
    for key in ("text", "word_segments", "words", "chunks"):
        fields.pop(key, None)
    record = chat_fields.record(context, place, fields, _turns(cues, context))
    is_first = place in ("object 1", "line 1")
    record.key = record.key or (file_name if is_first else f"{file_name}, {place}")
    return record


def _turns(cues: list[Cue], context: Context) -> list[Turn]:
    """One speaker's cues in a row make one turn, except that a cue with answers is a turn of its own."""
    turns: list[Turn] = []
    last_speaker = ""
    for cue in cues:
        if not (text := " ".join(cue.text.split())):
            continue
        if cue.speaker and cue.speaker == last_speaker and not (cue.aside or cue.answers):
            turns[-1]["text"] += f" {text}"
            if cue.end is not None:
                turns[-1].setdefault("meta", {})["end"] = cue.end
        else:
            context.notes[NO_SPEAKER] += not cue.speaker
            speaker = " ".join(cue.speaker.split()) or UNKNOWN_SPEAKER
            meta = {"start": cue.start, "end": cue.end, "aside": cue.aside} | (cue.answers or {})
            turns.append(make_turn(speaker, text, **meta))
        last_speaker = "" if cue.answers else cue.speaker
    return turns

"""A whole conversation in one text, as lines of "Speaker: words"."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.choices import NeedsChoice
from annotation.imports.mapping import Mapping
from annotation.imports.readers.context import Context
from annotation.imports.readers.transcripts import asides
from annotation.imports.readers.transcripts.speaker_labels import (
    HEADING,
    NOT_A_SPEAKER,
    PERSON,
    LabelledLine,
    speakers_among,
)
from annotation.imports.summary import SummaryNote
from annotation.schema.scenes import SIDES, Turn

# Teams writes no leading zeros, as in 0:0:3.10.
CLOCK = r"\d{1,2}:(?:\d\d?:\d\d?|\d\d)(?:[.,]\d{1,3})?(?:\s?[AaPp][Mm])?"
DATE = r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4},?[ T]"
TIME = rf"[\[(]?(?P<time>(?:{DATE})?{CLOCK})(?:\s?(?:-->|[-\u2013])\s?(?P<end>{CLOCK}))?[\])]?"
# Scripts that write vowels as marks, such as Devanagari and Thai, are not all word characters.
LETTER = r"[\w.'\u2019\u0300-\u036f\u0900-\u0e7f-]"
NAME = rf"[*\[]{{0,3}}(?P<label>[^\W\d_]{LETTER}{{0,40}}(?:[ \xa0]{LETTER}{{1,40}}){{0,3}}?)[*\]]{{0,3}}"
COLON = r"[ \xa0]?[:\uff1a](?!//)\**\s*(?P<words>.*)"
# Such as "(softly)" or "[crying]".
BRACKETED = r"[(\[][^()\[\]\n]{1,120}[)\]]"
ASIDE = rf"(?:\s?[*_]{{0,3}}(?P<aside>{BRACKETED}(?:\s?{BRACKETED}){{0,2}})[*_]{{0,3}})?"
# The ways in which a line can name its speaker. In the last two, the words follow on the next line.
SPEAKER_LINES = [
    re.compile(pattern)
    for pattern in (
        rf"{TIME}[\s-]{{1,4}}{NAME}{ASIDE}{COLON}",
        rf"{NAME}\s{{0,4}}{TIME}\**{ASIDE}{COLON}(?<!:\d\d)",
        rf"{NAME}{ASIDE}\s{{0,4}}{TIME}\**{COLON}(?<!:\d\d)",
        rf"{NAME}{ASIDE}(?!(?<=\d):\d\d){COLON}",
        # As whisper.cpp writes it.
        rf"(?:{TIME}\s{{1,4}})?\((?P<label>speaker \d)\)\s*(?P<words>.+)",
        rf"{NAME}{ASIDE}\s{{1,8}}{TIME}",
        rf"{TIME}\s{{1,8}}{NAME}(?<![.]){ASIDE}",
    )
]
# A line that names its speaker once the words after the name are taken out.
WORDS_AFTER_NAME = re.compile(
    rf"(?P<before>(?:{TIME}[\s-]{{1,4}})?{NAME})(?P<mark>{asides.MARK})(?P<rest>[^\W\d_][^:\uff1a()\[\]?!*]{{0,80}}?)"
    rf"[*_]{{0,3}}(?P<after>\s{{2,8}}{CLOCK}|(?:\s{{1,4}}(?:{CLOCK}|{BRACKETED}))?\**\s?[:\uff1a](?!\d\d).*)"
)
DASH_LINE = re.compile(rf"(?:{TIME}\s{{1,4}})?{NAME}{ASIDE}\s[-\u2013\u2014]\s(?P<words>.+)")
# Pasting and joining files leave these at the start of a line.
INVISIBLE = "\u200b\u200e\u200f\ufeff"
NAME_LINE = re.compile(rf"(?!\[){NAME}(?<![.]){ASIDE}")
TIME_LINE = re.compile(TIME)
# Such as "[long pause]" or "--- End of recording ---".
TRANSCRIBERS_NOTE = re.compile(r"\[[^\]]*\]|\([^)]*\)|[-=_*]{3}.*[-=_*]|[-=_*]{3}")
INLINE_SPEAKER = re.compile(rf"\s(?=(?:{'|'.join(name.capitalize() for name in SIDES)})(?: ?{BRACKETED})?: )")
# What could be a speaker's label, in the middle of a line.
INNER_LABEL = re.compile(r"(?<=[^\s:])[ \t]+(?=(?P<label>[^\W\d_][\w'-]{0,30}(?: \d\d?)?): )")
NUMBERED_LABEL = re.compile(r"(\D+?)[ .-]?(\d{1,4})")
LINE_NUMBER = re.compile(r"^\s*\d{1,4}[.)]?\s+")
FORM_FIELD = re.compile(r"(.* )?(date|duration|location|session|id|transcriber)( .*)?")
MAX_FORM_WORDS = 6
MAX_FORM_LINES = 40
LINE_BREAK = re.compile(r"(\r\n|\r|\n)")

JOINED_LINE = SummaryNote(
    "line names no speaker, and continues the turn above it",
    "lines name no speaker, and continue the turn above them",
)
NOTE_LINE = SummaryNote(
    "line is a heading or a transcriber's note, and is kept as metadata",
    "lines are headings or a transcriber's notes, and are kept as metadata",
)


@dataclass
class Line:
    text: str
    # What stands where a speaker would, and what follows it.
    label: str = ""
    words: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    # The line break before it.
    separator: str = "\n"


def _parse_line(text: str) -> Line:
    for pattern in SPEAKER_LINES:
        if match := pattern.fullmatch(text.lstrip(INVISIBLE).strip()):
            return _labelled_line(text, match)
    return Line(text)


def _labelled_line(text: str, match: re.Match[str]) -> Line:
    parts = {name: part for name, part in match.groupdict().items() if part}
    if "aside" in parts:
        parts["aside"] = ", ".join(aside[1:-1] for aside in re.findall(BRACKETED, parts["aside"]))
    return Line(text, parts.pop("label"), parts.pop("words", ""), parts)


def parse_labels(texts: list[str]) -> list[Line]:
    """Finds each line's label. Whether words after a name are an aside depends on the other lines' labels."""
    lines = [_parse_line(text) for text in texts]
    matches = [WORDS_AFTER_NAME.fullmatch(text.strip()) for text in texts]
    plain_labels = {line.label for line, match in zip(lines, matches, strict=True) if not match}
    return [
        _with_words_after_name(line, match, plain_labels) if match else line
        for line, match in zip(lines, matches, strict=True)
    ]


def _with_words_after_name(line: Line, match: re.Match[str], plain_labels: set[str]) -> Line:
    shortened = _parse_line(match["before"] + match["after"])
    words = match["rest"].strip()
    if not shortened.label:
        return line
    if asides.is_aside(shortened.label, words, plain_labels):
        aside = ", ".join(filter(None, [words, shortened.meta.get("aside")]))
        return Line(line.text, shortened.label, shortened.words, shortened.meta | {"aside": aside})
    # Such as "Finch, Orla" or "Orla Finch, LCSW".
    if match["mark"] == ", " and all(
        word[0].isupper() for word in [*shortened.label.split(), *words.split()]
    ):
        return Line(line.text, f"{shortened.label}, {words}", shortened.words, shortened.meta)
    return line


def split_asides(display_names: list[str]) -> dict[str, tuple[str, str]]:
    """Returns the speaker and the aside in each name. An app's name for someone may be anything, such as
    "Orla Finch (she/her)", so it is split only if the first part is a role, or another of the names."""
    names = list(dict.fromkeys(display_names))
    plain_names = {*SIDES, *map(folded, names)}
    return {
        name: (line.label, line.meta["aside"])
        if "aside" in line.meta and folded(line.label) in plain_names
        else (name, "")
        for name, line in zip(names, parse_labels([f"{name}:" for name in names]), strict=True)
    }


def parse_lines(texts: list[str]) -> list[Line]:
    """A role before a dash, or a name on a line of its own, is a label too, if that is how the transcript mostly
    names its speakers."""
    lines = parse_labels(texts)
    _take_out_turn_numbers(lines)
    spoken_count = sum(bool(line.label) and not FORM_FIELD.fullmatch(folded(line.label)) for line in lines)
    # Lines with colons that are most of the transcript cannot be outnumbered.
    if 2 * spoken_count >= len(lines):
        return lines
    for line_by_index in (_dash_lines(texts), _name_lines(texts)):
        names = {folded(line.label) for line in line_by_index.values()}
        if len(names) > 1 and len(line_by_index) > spoken_count:
            return [line_by_index.get(index, line) for index, line in enumerate(lines)]
    return lines


def _take_out_turn_numbers(lines: list[Line]) -> None:
    """In T1, C1, T2 the numbers count turns, since no label comes twice. In P1, P2, P1 they tell people apart."""
    labelled = [line for line in lines if line.label and not HEADING.fullmatch(folded(line.label))]
    numbered = [(line, match) for line in labelled if (match := NUMBERED_LABEL.fullmatch(line.label))]
    names = {match[1] for _, match in numbered}
    are_distinct = len({line.label for line, _ in numbered}) == len(numbered)
    if are_distinct and 1 < len(names) < len(numbered) > len(labelled) / 2:
        for line, match in numbered:
            line.label = match[1]
            line.meta["number"] = match[2]


def _dash_lines(texts: list[str]) -> dict[int, Line]:
    """Returns the lines such as "Client - Hello", by their index."""
    return {
        index: _labelled_line(text, match)
        for index, text in enumerate(texts)
        if (match := DASH_LINE.fullmatch(text.strip())) and PERSON.fullmatch(folded(match["label"]))
    }


def _name_lines(texts: list[str]) -> dict[int, Line]:
    """Returns the lines that hold only a name and stand above words, by their index."""
    line_by_index = {
        index: _labelled_line(text, match)
        for index, text in enumerate(texts)
        if (match := NAME_LINE.fullmatch(text.strip()))
        and (match["label"].istitle() or match["label"].isupper() or folded(match["label"]) in SIDES)
    }
    counts = Counter(line.label for line in line_by_index.values())
    roles = {index for index, line in line_by_index.items() if folded(line.label) in SIDES}
    repeated = {index for index, line in line_by_index.items() if counts[line.label] > 1}
    likely = repeated | {
        index for index, line in line_by_index.items() if PERSON.fullmatch(folded(line.label))
    }
    filled = [index for index, text in enumerate(texts) if text.strip()]
    names: dict[int, Line] = {}
    for previous, index, following in zip([-1, *filled], filled, filled[1:], strict=False):
        # A short answer, such as "Yes", looks like a name but comes straight after one. A title comes before them all.
        could_be_name = index in line_by_index and previous not in names and following not in roles
        if index in roles or (could_be_name and (index in likely or (names and following not in repeated))):
            names[index] = line_by_index[index]
    return names


def speakers_of(lines: list[Line], context: Context) -> set[str]:
    """Returns the folded labels that are speakers'."""
    labelled = []
    follows_colon = False
    for line in lines:
        if line.label:
            labelled.append(LabelledLine(line.label, line.words, follows_colon))
        if line.text.strip():
            follows_colon = (line.words if line.label else line.text).rstrip().endswith((":", "\uff1a"))
    return speakers_among(labelled, context)


def has_several_speakers(text: str) -> bool:
    """Whether a text begins with a speaker's label, and has another further on."""
    first_line, *others = text.splitlines()
    if not (label := _parse_line(first_line).label):
        return False
    labels = {label, *(_parse_line(line).label for line in others), *INNER_LABEL.findall(first_line)}
    return sum(label[:1].isupper() and not HEADING.fullmatch(folded(label)) for label in labels) > 1


def turns(text: str, context: Context | None = None) -> list[Turn]:
    """Reads a transcript that fills one cell or field, and so has no heading."""
    heading, spoken = _split(text, context or Context(None, Mapping()), sets_notes_aside=False)
    if heading:
        raise Refused("the transcript must begin with a speaker and a colon, as in `Seeker: Hello`")
    return spoken


def document(text: str, context: Context) -> tuple[list[Turn], dict[str, object]]:
    """Reads a transcript that fills a file. Returns its turns, and any heading as metadata."""
    lines = without_line_numbers(text.strip().splitlines())
    cover = _cover_sheet(lines)
    heading, spoken = _split("\n".join(lines[len(cover) :]), context, sets_notes_aside=True)
    heading = [*filter(str.strip, cover), *heading]
    if not spoken:
        raise Refused("no line begins with a speaker and a colon, as in `Client: Hello`")
    context.notes[NOTE_LINE] += len(heading)
    return spoken, {"heading": "\n".join(heading)} if heading else {}


def without_line_numbers(lines: list[str]) -> list[str]:
    """Transcribers number every line or turn. A few numbered lines are a speaker's list, and stay."""
    numbered_count = sum(bool(LINE_NUMBER.match(line)) for line in lines)
    if 2 * numbered_count > sum(bool(line.strip()) for line in lines) and not _parse_line(lines[0]).words:
        return [LINE_NUMBER.sub("", line) for line in lines]
    return lines


def _cover_sheet(lines: list[str]) -> list[str]:
    """Returns the opening lines if they fill in a form, as "Client: Jo Marsh" does beside "Date: 3 May"."""
    form: list[Line] = []
    for line in parse_lines(lines)[:MAX_FORM_LINES]:
        is_speech = line.label and (
            len(line.words.split()) > MAX_FORM_WORDS or line.words.endswith((".", "?", "!"))
        )
        is_repeat = line.label and any(line.label == earlier.label for earlier in form)
        if is_speech or is_repeat or line.meta or (line.label and not line.words):
            break
        form.append(line)
    field_indices = [index for index, line in enumerate(form) if FORM_FIELD.fullmatch(folded(line.label))]
    if not field_indices:
        return []
    # The form runs on to a blank line. Without one, it ends at its last unmistakable field.
    blank_indices = (index for index in range(field_indices[-1], len(form)) if not form[index].text.strip())
    return lines[: next(blank_indices, field_indices[-1] + 1)]


def _lines(text: str) -> list[Line]:
    pieces = ["", *LINE_BREAK.split(text)]
    lines = parse_lines(pieces[1::2])
    for separator, line in zip(pieces[::2], lines, strict=True):
        line.separator = separator
    return lines


def _with_inner_turns(lines: list[Line], context: Context) -> list[Line]:
    """A label in the middle of a line may begin a turn if it also begins a line. Where only one speaker would be
    left, so may any name after a full stop."""
    labels = {line.label for line in lines if line.label and not HEADING.fullmatch(folded(line.label))}
    text_labels = {folded(name) for name, role in context.mapping.speakers.items() if role == NOT_A_SPEAKER}

    def separator(match: re.Match[str]) -> str:
        label = match["label"]
        follows_sentence = match.string[match.start() - 1] in ".?!\u2026|/;"
        is_name = label[0].isupper() and not HEADING.fullmatch(folded(label))
        if len(labels) == 1:
            is_likely = label in labels or (is_name and (follows_sentence or PERSON.fullmatch(folded(label))))
        else:
            is_likely = label in labels and follows_sentence
        if not is_likely or folded(label) in text_labels:
            return match[0]
        if context.mapping.lone_labels == "ask":
            raise NeedsChoice(
                f"A transcript has {quoted(label + ':')} in the middle of a line. Does a new turn begin there?",
                "lone_labels",
                {"speakers": "yes, at every such name", "text": "no, it is part of what is said"},
            )
        context.used_options.add("lone_labels")
        return "\n" if context.mapping.lone_labels == "speakers" else match[0]

    broken = []
    for line in lines:
        first, *others = INNER_LABEL.sub(separator, line.words).split("\n")
        if others:
            line = replace(line, text=line.text[: line.text.rindex(line.words)] + first, words=first)
        broken += [line, *map(_parse_line, others)]
    return broken


def _split(text: str, context: Context, *, sets_notes_aside: bool) -> tuple[list[str], list[Turn]]:
    """Returns the lines before the first speaker, and the turns."""
    if "\n" not in text.strip():
        text = INLINE_SPEAKER.sub("\n", text)
    lines = _with_inner_turns(_lines(text), context)
    speakers = speakers_of(lines, context)
    if sets_notes_aside:
        lines = _with_times_attached(lines, speakers)
    heading: list[str] = []
    # Each turn, with the pieces of its text.
    spoken: list[tuple[Turn, list[str]]] = []
    has_words = False
    for line in lines:
        stripped = line.text.strip()
        if folded(line.label) in speakers:
            turn = Turn(role=" ".join(line.label.lower().split()), text="")
            if line.meta:
                turn["meta"] = dict(line.meta)
            spoken.append((turn, [line.words + line.text[len(line.text.rstrip()) :]]))
            has_words = bool(line.words)
        elif not spoken:
            heading += filter(None, [stripped])
        elif sets_notes_aside and has_words and _is_note(stripped):
            spoken[-1][0].setdefault("meta", {}).setdefault("notes", []).append(stripped)
            context.notes[NOTE_LINE] += 1
        else:
            spoken[-1][1].append(line.separator + line.text)
            context.notes[JOINED_LINE] += bool(has_words and stripped)
            has_words = has_words or bool(stripped)
    for turn, pieces in spoken:
        turn["text"] = "".join(pieces).strip()
    return heading, [turn for turn, _ in spoken if turn["text"]]


def _is_note(text: str) -> bool:
    return bool(TRANSCRIBERS_NOTE.fullmatch(text) or TIME_LINE.fullmatch(text))


def _with_times_attached(lines: Iterable[Line], speakers: set[str]) -> list[Line]:
    """Gives a time that stands on a line of its own to the speaker who follows it."""
    kept: list[Line] = []
    for line in lines:
        if folded(line.label) in speakers and "time" not in line.meta:
            while kept and not kept[-1].text.strip():
                kept.pop()
            if kept and (match := TIME_LINE.fullmatch(kept[-1].text.strip())):
                kept.pop()
                line.meta |= {name: time for name, time in match.groupdict().items() if time}
        kept.append(line)
    return kept


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("p", "div", "br", "li"):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def from_html(markup: str) -> str:
    parser = _TextExtractor()
    parser.feed(markup)
    parser.close()
    return "".join(parser.parts).strip()

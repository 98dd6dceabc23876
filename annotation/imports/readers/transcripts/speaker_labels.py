"""Tells a speaker from other words that stand before a colon, as "Mother:" from "First:"."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.choices import Alternative, NeedsChoice
from annotation.imports.readers.context import Context
from annotation.schema.scenes import SIDES

# The role by which `Mapping.speakers` says that a label is no speaker's.
NOT_A_SPEAKER = "text"
MAX_LABELS = 500
# These two lists only spare the user a question. A label that is on neither is asked about.
PERSON = re.compile(
    rf"(.* )?({'|'.join(SIDES)}|(grand|step)?(mother|father|parent|son|daughter)|mum|mom|dad|brother|sister|child"
    r"|wife|husband|partner|friend|carer|caregiver|doctor|nurse|interpreter|interviewer|interviewee|participant"
    r"|facilitator|moderator|supervisor|worker|teacher|caller|volunteer|coach|psychologist|psychiatrist)( ?\d+)?"
    r"|(dr|mr|mrs|ms)\.? .+"
)
HEADING = re.compile(
    r"(.* )?(first|second|third|last|final)(ly)?|(.* )?(step|tip|option|note|example|reason|day|week|part|session)s?"
    r"( \w+)?|p\.?s\.?|n\.?b\.?|edit|update|tl;?dr|remember|important|warning|summary|homework|title|date|time"
    r"|duration|location|第.{1,3}|首先|其次|最后|注意|例如|比如"
)


class LabelledLine(NamedTuple):
    label: str
    # What follows the label on its line.
    words: str
    # Whether the line before ends in a colon, and so introduces a list.
    follows_colon: bool


def speakers_among(lines: list[LabelledLine], context: Context) -> set[str]:
    """Returns the folded labels that are speakers'. Asks about one that could as well be part of a turn."""
    role_by_name = {folded(name): folded(role) for name, role in context.mapping.speakers.items()}
    counts = Counter(folded(line.label) for line in lines)
    if len(counts) > MAX_LABELS:
        raise Refused(
            f"a transcript has {MAX_LABELS} speakers and headings at most, and this has {len(counts):,}"
        )
    first_line_by_name = {folded(line.label): line for line in reversed(lines)}
    previous_by_name = defaultdict[str, set[str]](set)
    for previous, line in pairwise(lines):
        previous_by_name[folded(line.label)].add(folded(previous.label))
    speakers = set()
    undecided = []
    for name in counts:
        if name in role_by_name:
            if role_by_name[name] != NOT_A_SPEAKER:
                speakers.add(name)
            else:
                context.labels_read_as_text.add(name)
        elif PERSON.fullmatch(name):
            speakers.add(name)
        elif not HEADING.fullmatch(name):
            undecided.append(name)
    # A conversation has two sides, so those who speak most fill any that is still missing.
    for name in sorted(undecided, key=lambda name: (_is_phrase(first_line_by_name[name]), -counts[name])):
        line = first_line_by_name[name]
        speaker_lines = [first_line_by_name[speaker] for speaker in speakers]
        if _reads_as_prose(line, speaker_lines):
            continue
        has_roles = any(other in SIDES for other in speakers)
        is_full_name = " " in line.label and line.label.istitle() and not has_roles
        # A heading that one speaker likes to use comes back too, but only ever after that speaker.
        takes_part = counts[name] > 1 and (len(previous_by_name[name]) > 1 or not has_roles)
        if len(speakers) < 2 or takes_part or _is_speaker(line.label, context, is_full_name=is_full_name):
            speakers.add(name)
    return speakers


def _is_phrase(line: LabelledLine) -> bool:
    return " " in line.label and line.label.split()[-1].islower()


def _reads_as_prose(line: LabelledLine, speaker_lines: list[LabelledLine]) -> bool:
    """Whether the line is written as part of a sentence, which the speakers' lines are not."""
    if not speaker_lines:
        return False
    if _is_phrase(line) and not any(map(_is_phrase, speaker_lines)):
        return True
    speakers_use_capitals = not any(other.words[:1].islower() for other in speaker_lines)
    return len(speaker_lines) > 1 and (
        line.follows_colon or (line.words[:1].islower() and speakers_use_capitals)
    )


def _is_speaker(label: str, context: Context, *, is_full_name: bool) -> bool:
    if context.mapping.lone_labels != "ask":
        context.used_options.add("lone_labels")
        return context.mapping.lone_labels == "speakers"
    if is_full_name:
        return True
    raise NeedsChoice(
        f"A line of a transcript begins with {quoted(label)}. Is that a speaker?",
        "speakers",
        {f"{label}={label}": "a speaker", f"{label}={NOT_A_SPEAKER}": "part of the turn above"},
        Alternative(option="lone_labels", value="speakers", meaning="every such name is a speaker"),
        Alternative(option="lone_labels", value="text", meaning="every such line is part of the turn above"),
    )

"""Splits a transcript at headings such as "Session 2"."""

import re
from collections import Counter

from annotation.core.errors import quoted
from annotation.core.text import folded
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.context import Context
from annotation.imports.readers.likely_ids import DIALOGUE
from annotation.imports.readers.transcripts import transcripts

SECTION = re.compile(
    rf"[\W_]{{0,20}}(?P<name>(?:{DIALOGUE}|transcript|visit|meeting|appointment"
    r"|(?<=[=#-]{2} )(?:client|patient|participant))[ #:]{1,3}"
    r"(?:[a-z]?\d{1,6}|one|two|three|four|five|six|seven|eight|nine|ten))"
    r"(?:\s?[-\u2013\u2014:,(].{0,60}(?<![.?!]))?[\W_]{0,20}",
    re.IGNORECASE,
)


def split(text: str, context: Context) -> dict[str, str]:
    """Returns each conversation's text by its heading. A text that is one conversation comes under ""."""
    lines = text.splitlines()
    name_by_start = _starts(lines)
    if len(name_by_start) < 2:
        return {"": text}
    context.used_options.add("sections")
    if not context.mapping.sections:
        raise NeedsChoice(
            f"A transcript has the heading {quoted(list(name_by_start.values())[1])} after its first turns. "
            "Does another dialogue begin there?",
            "sections",
            {"separate": "yes, each such heading begins one", "join": "no, the file is one dialogue"},
        )
    if context.mapping.sections == "join":
        for start in list(name_by_start)[1:]:
            # In brackets it is a note, and no part of the turn above.
            lines[start] = f"[{lines[start].strip().strip('[]')}]"
        return {"": "\n".join(lines)}
    text_by_name = {}
    counts: Counter[str] = Counter()
    for (start, name), end in zip(name_by_start.items(), [*list(name_by_start)[1:], None], strict=True):
        counts[name] += 1
        text_by_name[name if counts[name] == 1 else f"{name} ({counts[name]})"] = "\n".join(lines[start:end])
    return text_by_name


def _starts(lines: list[str]) -> dict[int, str]:
    """Returns each section's name by its first line. A heading that only comes again is a page's header."""
    matches = [SECTION.fullmatch(line.strip()) for line in lines]
    if not any(matches):
        return {}
    name_by_start = {0: ""}
    start = 0
    turn_count = 0
    parsed = transcripts.parse_lines(transcripts.without_line_numbers(lines))
    for index, (match, line) in enumerate(zip(matches, parsed, strict=True)):
        if not match:
            turn_count += bool(line.label) and not transcripts.FORM_FIELD.fullmatch(folded(line.label))
        elif turn_count < 2:
            name_by_start[start] = name_by_start[start] or match["name"]
        elif match["name"] != name_by_start[start]:
            start = index
            name_by_start[start] = match["name"]
            turn_count = 0
    if start and not turn_count:
        del name_by_start[start]
    return name_by_start

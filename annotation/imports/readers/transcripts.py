"""A whole conversation in one text, as lines of "Speaker: words"."""

import re
from html.parser import HTMLParser

from annotation.core.errors import Refused
from annotation.schema.scenes import SIDES, Turn, side

LINE_SPEAKER = re.compile(
    r"^[ \t]*[*\[]*([^\W\d_][\w.'-]*(?: [\w.'-]+){0,2})[*\]]* ?[:\uff1a](?!//)\**[ \t]*", re.MULTILINE
)
INLINE_SPEAKER = re.compile(rf"(?:^\s*|(?<=\s))({'|'.join(name.capitalize() for name in SIDES)}): ")


def turns(text: str) -> list[Turn]:
    pattern = LINE_SPEAKER if "\n" in text.strip() else INLINE_SPEAKER
    speakers = list(pattern.finditer(text)) or list(LINE_SPEAKER.finditer(text))
    # Where both usual roles speak, a line such as "My advice: rest" belongs to the turn that it is in.
    known_speakers = [
        match for match in speakers if side(match[1].rstrip("0123456789 ")) in ("seeker", "supporter")
    ]
    if len({side(match[1]) for match in known_speakers}) > 1 and known_speakers[0] is speakers[0]:
        speakers = known_speakers
    if not speakers or text[: speakers[0].start()].strip():
        raise Refused("the transcript must begin with a speaker and a colon, as in `Seeker: Hello`")
    ends = [*(match.start() for match in speakers[1:]), len(text)]
    spoken = (
        (match[1].lower(), text[match.end() : end].strip()) for match, end in zip(speakers, ends, strict=True)
    )
    return [{"role": role, "text": words} for role, words in spoken if words]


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

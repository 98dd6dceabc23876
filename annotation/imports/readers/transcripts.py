"""A whole conversation in one text, as lines of "Speaker: words"."""

import re
from html.parser import HTMLParser

from annotation.core.errors import Refused
from annotation.schema.scenes import SIDES, Turn, side

SPEAKER = re.compile(
    r"^[ \t]*[*\[]*([^\W\d_][\w.'-]*(?: [\w.'-]+){0,2})[*\]]* ?[:\uff1a](?!//)\**[ \t]*", re.MULTILINE
)
INLINE = re.compile(rf"(?:^\s*|(?<=\s))({'|'.join(name.capitalize() for name in SIDES)}): ")


def turns(text: str) -> list[Turn]:
    found = list((SPEAKER if "\n" in text.strip() else INLINE).finditer(text)) or list(SPEAKER.finditer(text))
    # Where both usual roles speak, a line such as "My advice: rest" belongs to the turn that it is in.
    usual = [match for match in found if side(match[1].rstrip("0123456789 ")) in ("seeker", "supporter")]
    if len({side(match[1]) for match in usual}) > 1 and usual[0] is found[0]:
        found = usual
    if not found or text[: found[0].start()].strip():
        raise Refused("the transcript must begin with a speaker and a colon, as in `Seeker: Hello`")
    ends = [*(match.start() for match in found[1:]), len(text)]
    said = (
        (match[1].lower(), text[match.end() : end].strip()) for match, end in zip(found, ends, strict=True)
    )
    return [{"role": role, "text": words} for role, words in said if words]


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.parts.append("\n" * (tag in ("p", "div", "br", "li")))

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def from_html(markup: str) -> str:
    (parser := _Text()).feed(markup)
    parser.close()
    return "".join(parser.parts).strip()

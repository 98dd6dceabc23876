"""Topics that a person can leave out, each found by its words."""

import re
from collections.abc import Iterable
from functools import lru_cache

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.models import Dialogue, Member
from annotation.schema.care_defaults import Topic

MAX_WORDS = 1_000


def read(text: str) -> list[Topic]:
    """Parses one line for each topic, written as "Name: word, beginning*, a phrase"."""
    topics: dict[str, Topic] = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, word_list = (part.strip() for part in line.partition(":"))
        words = [word.strip() for word in re.split("[,;]", word_list) if re.search(r"\w", word)]
        if not name or not words:
            raise Refused(f"{quoted(line)} needs a name, a colon, and words with commas between them.")
        topics.setdefault(folded(name), {"name": name, "words": []})["words"] += words
    if sum(len(topic["words"]) for topic in topics.values()) > MAX_WORDS:
        raise Refused(f"The topics may have {MAX_WORDS:,} words in all.")
    return list(topics.values())


def write(topics: list[Topic]) -> str:
    return "\n".join(f"{topic['name']}: {', '.join(topic['words'])}" for topic in topics)


def avoided(member: Member, dialogue: Dialogue) -> bool:
    """Whether the member has declined this dialogue, or avoids a topic that it mentions.

    Hidden metadata counts too: a post in a grief forum is about grief, whatever its words.
    """
    if dialogue.pk in member.declined:
        return True
    words = tuple(
        word for topic in member.study.topics if topic["name"] in member.avoids for word in topic["words"]
    )
    if not words:
        return False
    texts: Iterable[object] = (
        *(part["text"] for part in dialogue.turns + dialogue.candidates),
        *dialogue.meta.values(),
    )
    return bool(_pattern(words).search("\n".join(map(str, texts)).casefold()))


@lru_cache(maxsize=256)
def _pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    def word_pattern(word: str) -> str:
        # Scripts without spaces have no word boundaries to wait for.
        if any(character >= "\u0e00" for character in word if character.isalpha()):
            return re.escape(word.strip("*"))
        pieces = re.findall(r"([^\W_]+)(\*?)", word.casefold())
        body = r"[\W_]+".join(re.escape(text) + (r"[^\W_]*" if star else "") for text, star in pieces)
        return rf"(?<![^\W_]){body}(?![^\W_])"

    return re.compile("|".join(map(word_pattern, words)))

"""What every reader of a file produces, and what a user can tell it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded, hash64
from annotation.schema.scenes import Turn

MOST_BYTES = 10 * 1024**3
MOST_TURNS = 5_000
MOST_CANDIDATES = 26
LONGEST_TURN = 100_000
LONGEST_NAME = 150
LONGEST_ID = 500


@dataclass(slots=True)
class Entry:
    """What a person, a machine or a decision says on one question, as the file gives it."""

    place: str
    annotator: str
    question: str
    value: Any
    turn: int | None = None
    candidate: int | None = None
    clean: bool = True
    # What the answer was while it was still clean, where it has since been changed.
    clean_value: Any = None
    round: str = ""
    seconds: float | None = None
    answered_at: str | None = None
    # Which of the native file's lists it belongs in. For a suggestion, `annotator` is the rater.
    part: str = "answers"
    # What else that list records: a check's score, a decision's rule, a suggestion's probabilities.
    more: dict[str, Any] | None = None
    # The kind of question that the file's tool says it is, for drawing a codebook.
    kind: str = ""


@dataclass(slots=True)
class Record:
    """One dialogue, as the file gives it. One that `joins` has only an id and entries."""

    place: str
    key: str
    turns: list[Turn]
    candidates: list[Turn] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    reference: bool | None = None
    entries: list[Entry] = field(default_factory=list)
    joins: bool = False
    # By a round's name, the candidates that it shows, where it does not show them all.
    shown: dict[str, list[int]] | None = None


@dataclass
class Problem:
    place: str
    message: str


def listed(problems: list[Problem]) -> list[str]:
    """A line for each message, so that one fault on a thousand rows hides no other."""
    places: dict[str, list[str]] = {}
    for problem in problems:
        places.setdefault(problem.message, []).append(problem.place)
    return [
        f"{'; '.join(own[:3])}{f' and {len(own) - 3:,} more' * (len(own) > 3)}: {message}"
        for message, own in places.items()
    ]


Reading = Iterator[Record | Problem]


def yes_or_no(raw: object, name: str) -> bool | None:
    if raw is None or isinstance(raw, bool):
        return raw
    text = folded(str(raw))
    if text in ("true", "yes", "1", "y", "t", "1.0"):
        return True
    if text in ("false", "no", "0", "n", "f", "0.0"):
        return False
    if text:
        raise Refused(f"{name} must be true or false, not {quoted(raw)}")
    return None


def check(record: Record) -> None:
    """Refuses a dialogue that is empty or past a limit."""
    texts = [part["text"] for part in (*record.turns, *record.candidates)]
    if not record.turns or not any(map(str.strip, texts)):
        raise Refused("the dialogue has no text")
    if len(record.turns) > MOST_TURNS:
        raise Refused(f"a dialogue has {MOST_TURNS:,} turns at most, and this has {len(record.turns):,}")
    if len(record.candidates) > MOST_CANDIDATES:
        raise Refused(f"a dialogue has {MOST_CANDIDATES} candidates at most")
    if max(map(len, texts)) > LONGEST_TURN:
        raise Refused(f"a turn has {LONGEST_TURN:,} characters at most")
    if len(record.key) > LONGEST_ID:
        raise Refused(f"an id has {LONGEST_ID} characters at most")
    if any(not 0 <= candidate["after"] < len(record.turns) for candidate in record.candidates):
        raise Refused("a candidate comes after a turn that the dialogue does not have")
    if record.shown and any(
        not 0 <= each < len(record.candidates) for own in record.shown.values() for each in own
    ):
        raise Refused("a round shows a candidate that the dialogue does not have")


def key_of(turns: list[Turn], candidates: list[Turn], meta: dict[str, Any]) -> str:
    """An id for a dialogue that has none, so that importing it again finds it."""
    parts = [
        *(part["text"] for part in (*turns, *candidates)),
        *sorted(f"{name}={value}" for name, value in meta.items()),
    ]
    return f"d{hash64(*parts) % 2**64:016x}"

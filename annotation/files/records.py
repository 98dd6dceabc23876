"""What every reader of a file produces, and what a user can tell it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from annotation.errors import Refused, quoted
from annotation.scenes import Turn
from annotation.text import folded, hash64

MOST_BYTES = 10 * 1024**3
MOST_TURNS = 5_000
MOST_CANDIDATES = 26
LONGEST_TURN = 100_000
LONGEST_NAME = 150
LONGEST_ID = 500


@dataclass
class Mapping:
    """Each field that names a column may be left empty where the column's name makes it plain."""

    encoding: str = "utf-8"
    # Who gave the answers that name no one.
    annotator: str = ""
    id: str = ""
    role: str = ""
    text: str = ""
    turn: str = ""
    annotator_column: str = ""
    post: str = ""
    replies: list[str] = field(default_factory=list)
    group: str = ""
    # The column for each question whose name is not its column's.
    questions: dict[str, str] = field(default_factory=dict)
    without_answers: bool = False


@dataclass(slots=True)
class Entry:
    """One person's answer to one question, as the file gives it."""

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


@dataclass(slots=True)
class Record:
    """One dialogue, as the file gives it."""

    place: str
    key: str
    turns: list[Turn]
    candidates: list[Turn] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    reference: bool | None = None
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Problem:
    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


Reading = Iterator[Record | Problem]


def yes_or_no(raw: object, name: str) -> bool | None:
    text = folded(str("" if raw is None else raw))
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


def key_of(turns: list[Turn], candidates: list[Turn], meta: dict[str, Any]) -> str:
    """An id for a dialogue that has none, so that importing it again finds it."""
    parts = [*(part["text"] for part in (*turns, *candidates)), *sorted(map(str, meta.items()))]
    return f"d{hash64(*parts) % 2**64:016x}"

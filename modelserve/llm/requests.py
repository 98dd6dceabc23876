"""What is asked of a language model, and what comes back."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from annotation.schema.scenes import Turn, side

Message = dict[str, str]
CUT_OFF, REFUSED, TOO_LONG, UNREADABLE = "cut off", "refused", "too long", "unreadable"
BYTES_IN_TOKEN = 4
# How chat templates write the tokens that end a turn. A server would read them as such, even in a message.
CONTROL = re.compile(r"<(?=[|\uff5c/]|[A-Za-z_]+>)|\[(?=/?[A-Z_]{4,}\])")


@dataclass
class Request:
    # The dialogue that it quotes, so that an erasure finds its reply. 0 for none.
    dialogue: int
    messages: list[Message]
    max_tokens: int = 0
    temperature: float = 0
    top_p: float = 1
    # Also tells apart several samples of one prompt.
    seed: int = 0
    # The JSON that an endpoint is asked to keep to.
    schema: dict[str, Any] | None = None
    # For a local model: how its turn begins, and the words to score in place of writing any.
    opening: str = ""
    options: Sequence[str] = ()

    @property
    def size(self) -> int:
        """A guess at its tokens."""
        return sum(len(each["content"].encode()) // BYTES_IN_TOKEN + 4 for each in self.messages)


@dataclass
class Reply:
    text: str = ""
    # Of the request's options.
    probabilities: list[float] = field(default_factory=list)
    fault: str = ""
    read: int = 0
    written: int = 0


class Backend(Protocol):
    def answer(
        self, requests: Sequence[Request], keep: Callable[[dict[int, Reply]], None], tick: Callable[[], None]
    ) -> None:
        """Hands replies to `keep` as they come, by their place. `tick` is called often, and raises to stop it."""


def conversation(turns: Iterable[Turn], system: str = "", speaker: str = "supporter") -> list[Message]:
    """As the model that plays `speaker` hears it. Turns of one side that follow each other are joined."""
    messages = [{"role": "system", "content": system}] if system else []
    for turn in turns:
        role = "assistant" if side(turn["role"]) == speaker else "user"
        text = escape_markers(turn["text"])
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n{text}"
        else:
            messages.append({"role": role, "content": text})
    return messages


def escape_markers(text: str) -> str:
    return CONTROL.sub(r"\g<0> ", text)


@dataclass
class UsageEstimate:
    """What a run is expected to ask."""

    requests: float = 0
    read: float = 0
    most_written: float = 0

    def add(self, requests: Sequence[Request], times: float = 1) -> "UsageEstimate":
        self.requests += times * len(requests)
        self.read += times * sum(request.size for request in requests)
        self.most_written += times * sum(request.max_tokens for request in requests)
        return self

    def __str__(self) -> str:
        requests, read, written = (f"{float(f'{each:.2g}'):,.0f}" for each in vars(self).values())
        writing = f", and at most {written} to write" * bool(self.most_written)
        return f"about {requests} prompts, with about {read} tokens to read{writing}"

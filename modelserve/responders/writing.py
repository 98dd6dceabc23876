"""What a responder says next."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from annotation.models import Responder, Study
from annotation.schema.scenes import Turn
from modelserve.llm.client import LlmClient
from modelserve.llm.requests import CUT_OFF, UNREADABLE, Message, Reply, Request, conversation
from modelserve.responders import refusals
from modelserve.text import posts
from modelserve.text.posts import Post

DECODING = ("max_tokens", "temperature", "top_p")
WHOLE_SENTENCES = re.compile(r""".*[^\W\d][)"'\u201d]*[.!?\u3002]+[)"'\u201d]*(?=\s|\Z)""", re.S)


@dataclass
class ReplyWriter:
    responder: Responder
    # Whose text it reads.
    study: Study

    @cached_property
    def asker(self) -> LlmClient:
        responder = self.responder
        return LlmClient([self.study], responder.settings, f"responder {responder.pk}", responder.folder)

    @property
    def longest(self) -> str:
        """Text as long as a reply can be, for estimates."""
        return "word" * int(self.responder.settings["max_tokens"])

    def request(self, dialogue: int, turns: Sequence[Turn], sample: int = 0) -> Request:
        how = self.responder.settings
        messages = messages_of(self.responder, turns)
        return Request(
            dialogue, messages, seed=how["seed"] + sample, **{name: how[name] for name in DECODING}
        )

    def requests(self, given: Sequence[Post], count: int = 1) -> list[Request]:
        return [self.request(post.dialogue, post.turns, sample) for post in given for sample in range(count)]

    def replies(self, requests: Sequence[Request], report: Callable[[float], None]) -> list[Reply]:
        """One with a fault has no text, unless it was cut off and has a whole sentence."""
        return list(map(finished, self.asker.ask(requests, report)))


def finished(reply: Reply) -> Reply:
    """A reply that stops in mid-sentence would tell an annotator that a machine wrote it."""
    text = reply.text.rpartition("</think>")[2].strip()
    if reply.fault == CUT_OFF:
        text = found[0] if (found := WHOLE_SENTENCES.match(text)) and "<think>" not in text else ""
    elif reply.fault:
        text = ""
    return Reply(text, fault=reply.fault or UNREADABLE * (not text), read=reply.read, written=reply.written)


def messages_of(responder: Responder, turns: Sequence[Turn]) -> list[Message]:
    return conversation(posts.recent(turns, responder.settings["context"]), responder.settings["system"])


def candidate(source: str, post: Post, reply: Reply, sample: int = 0) -> Turn:
    meta = {"sample": sample + 1} | ({"cut_short": True} if reply.fault else {})
    meta |= {"refusal": True} if refusals.is_refusal(reply.text) else {}
    return {"source": source, "text": reply.text, "after": post.after, "meta": meta}

"""Asks a responder what it would say next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from annotation.models import Responder, Study
from annotation.schema.scenes import Candidate, Turn
from modelserve.llm.client import LlmClient, owner_name
from modelserve.llm.requests import (
    CUT_OFF,
    UNREADABLE,
    Message,
    Reply,
    ReportProgress,
    Request,
    chat_messages,
)
from modelserve.responders import refusals
from modelserve.responders.records import ResponderSettings, settings_of
from modelserve.text import posts
from modelserve.text.posts import Post

WHOLE_SENTENCES = re.compile(r""".*[^\W\d][)"'\u201d]*[.!?\u3002]+[)"'\u201d]*(?=\s|\Z)""", re.S)


@dataclass
class ReplyWriter:
    responder: Responder
    # The study whose text it reads, which need not be the responder's own.
    study: Study

    @property
    def settings(self) -> ResponderSettings:
        return settings_of(self.responder)

    @cached_property
    def llm(self) -> LlmClient:
        return LlmClient([self.study], self.settings, owner_name(self.responder), self.responder.folder)

    @property
    def longest_reply(self) -> str:
        """Filler text as long as a reply can be, for estimates."""
        return "word" * int(self.settings["max_tokens"])

    def request(self, dialogue: int, turns: Sequence[Turn], sample: int = 0) -> Request:
        settings = self.settings
        return Request(
            dialogue,
            prompt_messages(settings, turns),
            max_tokens=settings["max_tokens"],
            temperature=settings["temperature"],
            top_p=settings["top_p"],
            seed=settings["seed"] + sample,
        )

    def requests(self, prompts: Sequence[Post]) -> list[Request]:
        return [self.request(post.dialogue, post.turns) for post in prompts]

    def replies(self, requests: Sequence[Request], report: ReportProgress) -> list[Reply]:
        """A reply with a fault has no text, unless it was cut off after a whole sentence."""
        return list(map(clean_reply, self.llm.ask(requests, report)))


def clean_reply(reply: Reply) -> Reply:
    """Drops the model's thinking, and a last sentence that was cut off, which would show that a machine wrote it."""
    text = reply.text.rpartition("</think>")[2].strip()
    if reply.fault == CUT_OFF:
        match = WHOLE_SENTENCES.match(text)
        text = match[0] if match and "<think>" not in text else ""
    elif reply.fault:
        text = ""
    fault = reply.fault or ("" if text else UNREADABLE)
    return Reply(text, fault=fault, read=reply.read, written=reply.written)


def prompt_messages(settings: ResponderSettings, turns: Sequence[Turn]) -> list[Message]:
    return chat_messages(posts.recent(turns, settings["context"]), settings["system"])


def as_candidate(source: str, post: Post, reply: Reply, sample: int = 0) -> Candidate:
    meta = {"sample": sample + 1}
    if reply.fault:
        meta["cut_short"] = True
    if refusals.is_refusal(reply.text):
        meta["refusal"] = True
    return {"source": source, "text": reply.text, "after": post.after, "meta": meta}

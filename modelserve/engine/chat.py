"""Conversations as a model's tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from modelserve.engine.prefix_sharing import Ids

Messages = Sequence[Mapping[str, str]]
PLAIN = {"system": "", "user": "User: ", "assistant": "Assistant: "}

MARK = "REPLY-GOES-HERE"


@dataclass
class Chat:
    tokenizer: Any
    # Whether the model reads the prompt with an encoder, so that its reply starts afresh.
    apart: bool

    @cached_property
    def _controls(self) -> list[str]:
        added = self.tokenizer.added_tokens_decoder.values()
        return [token.content for token in added if token.special and len(token.content) > 1]

    def safe(self, text: str) -> str:
        """No one's words may become a token that ends a turn or opens another."""
        for control in self._controls:
            text = text.replace(control, f"{control[0]} {control[1:]}")
        return text

    def prompt(self, messages: Messages, opening: str = "") -> Ids:
        """`opening` is how the model's own turn is made to begin."""
        messages = [{"role": each["role"], "content": self.safe(each["content"])} for each in messages]
        plain = "\n\n".join(PLAIN[each["role"]] + each["content"] for each in messages)
        if not self.tokenizer.chat_template:
            return tuple(self.tokenizer.encode(f"{plain}\n\n{self.safe(opening) or 'Assistant:'}"))
        try:
            text = self._templated(messages)
        except TemplateError:
            # Some templates allow no system prompt, or no first turn but the user's.
            text = self._templated([{"role": "user", "content": plain}])
        return self._ids(text + self.safe(opening))

    def option(self, text: str) -> Ids:
        """The tokens of a word that follows an opening which ends in a colon."""
        if self.apart:
            return self._ids(self.safe(text))
        return self._ids(f"Answer: {self.safe(text)}")[len(self._ids("Answer:")) :]

    def reply(self, text: str, *, ended: bool = True) -> Ids:
        ids = self._ids(self.safe(text)) if self.tokenizer.chat_template else self.option(text)
        return (*ids, self.tokenizer.eos_token_id) if ended else ids

    def between(self, heard: str) -> Ids:
        """All that comes between one of the model's replies and its next, when the user says this."""
        if not self.tokenizer.chat_template:
            return self._ids(f"\n\n{PLAIN['user']}{self.safe(heard)}\n\nAssistant:")
        turns = zip(["user", "assistant", "user"], ["Hello", MARK, self.safe(heard)], strict=True)
        return self._ids(
            self._templated([{"role": r, "content": text} for r, text in turns]).partition(MARK)[2]
        )

    def text(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True)).strip()

    def _templated(self, messages: Messages) -> str:
        return str(
            self.tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        )

    def _ids(self, text: str) -> Ids:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

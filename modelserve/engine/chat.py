"""Turns conversations into a language model's tokens, with its chat template if it has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from modelserve.engine.prefix_sharing import Ids

Messages = Sequence[Mapping[str, str]]
# How each role's turn begins, for a model with no chat template.
PLAIN_PREFIXES = {"system": "", "user": "User: ", "assistant": "Assistant: "}
# Stands in for a reply, to find what a template puts after one.
REPLY_PLACEHOLDER = "REPLY-GOES-HERE"


@dataclass
class Chat:
    tokenizer: Any
    # Whether the model reads the prompt with an encoder, so that its reply starts afresh.
    is_encoder_decoder: bool

    @cached_property
    def _control_tokens(self) -> list[str]:
        added = self.tokenizer.added_tokens_decoder.values()
        return [token.content for token in added if token.special and len(token.content) > 1]

    def _escape(self, text: str) -> str:
        """Breaks up control tokens, so that no one's words can end a turn or open another."""
        for control in self._control_tokens:
            text = text.replace(control, f"{control[0]} {control[1:]}")
        return text

    def prompt(self, messages: Messages, opening: str = "") -> Ids:
        """`opening` is how the model's own turn is made to begin."""
        messages = [
            {"role": message["role"], "content": self._escape(message["content"])} for message in messages
        ]
        plain = "\n\n".join(PLAIN_PREFIXES[message["role"]] + message["content"] for message in messages)
        if not self.tokenizer.chat_template:
            return tuple(self.tokenizer.encode(f"{plain}\n\n{self._escape(opening) or 'Assistant:'}"))
        try:
            text = self._templated(messages)
        except TemplateError:
            # Some templates allow no system prompt, or no first turn but the user's.
            text = self._templated([{"role": "user", "content": plain}])
        return self._ids(text + self._escape(opening))

    def option(self, text: str) -> Ids:
        """Returns the tokens that a word has after an opening which ends in a colon, such as "Answer:"."""
        if self.is_encoder_decoder:
            return self._ids(self._escape(text))
        return self._ids(f"Answer: {self._escape(text)}")[len(self._ids("Answer:")) :]

    def reply(self, text: str, *, ended: bool = True) -> Ids:
        ids = self._ids(self._escape(text)) if self.tokenizer.chat_template else self.option(text)
        return (*ids, self.tokenizer.eos_token_id) if ended else ids

    def between_replies(self, user_text: str) -> Ids:
        """Returns the tokens between one of the model's replies and its next, when the user says this."""
        if not self.tokenizer.chat_template:
            return self._ids(f"\n\n{PLAIN_PREFIXES['user']}{self._escape(user_text)}\n\nAssistant:")
        messages = [
            {"role": "user", "content": "Hello"},
            {"role": "assistant", "content": REPLY_PLACEHOLDER},
            {"role": "user", "content": self._escape(user_text)},
        ]
        return self._ids(self._templated(messages).partition(REPLY_PLACEHOLDER)[2])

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

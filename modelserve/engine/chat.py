"""Turns conversations into a language model's tokens, with its chat template if it has one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from modelserve.engine.prefix_sharing import Ids
from modelserve.engine.runtime import Unavailable

Messages = Sequence[Mapping[str, str]]
# How each role's turn begins, for a model with no chat template.
PLAIN_PREFIXES = {"system": "", "user": "User: ", "assistant": "Assistant: "}
# Stands in for a reply, to find what a template puts after one.
REPLY_PLACEHOLDER = "REPLY-GOES-HERE"
GREETING = {"role": "user", "content": "Hello"}
EXCHANGE = [GREETING, {"role": "assistant", "content": REPLY_PLACEHOLDER}]
# Goes before a conversation that the model opens, where a template wants the user to speak first.
OPENER = {"role": "user", "content": "(The conversation begins.)"}
# The marks with which models open and close their reasoning.
THINKING_MARKS = {"<think>": "</think>", "[THINK]": "[/THINK]", "<|channel>": "<channel|>"}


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
        if not self.tokenizer.chat_template:
            return tuple(
                self.tokenizer.encode(f"{_plain(messages)}\n\n{self._escape(opening) or 'Assistant:'}")
            )
        return self._ids(self._templated(messages) + self._reply_start + self._escape(opening))

    def option(self, text: str) -> Ids:
        """Returns the tokens that a word has after an opening which ends in a colon, such as "Answer:"."""
        if self.is_encoder_decoder:
            return self._ids(self._escape(text))
        return self._ids(f"Answer: {self._escape(text)}")[len(self._ids("Answer:")) :]

    def reply(self, text: str, *, ended: bool = True) -> Ids:
        ids = self._ids(self._escape(text)) if self.tokenizer.chat_template else self.option(text)
        return (*ids, self.end_of_turn) if ended else ids

    def between_replies(self, user_text: str) -> Ids:
        """Returns the tokens between one of the model's replies and its next, when the user says this."""
        if not self.tokenizer.chat_template:
            return self._ids(f"\n\n{PLAIN_PREFIXES['user']}{self._escape(user_text)}\n\nAssistant:")
        text = self._templated([*EXCHANGE, {"role": "user", "content": self._escape(user_text)}])
        return self._ids(text.partition(REPLY_PLACEHOLDER)[2] + self._reply_start)

    def text(self, ids: Sequence[int]) -> str:
        """Returns what the model said, without its reasoning, whether that was finished or cut off."""
        # The marks may be control tokens, so those are dropped last.
        text = str(self.tokenizer.decode(ids))
        for opening, closing in THINKING_MARKS.items():
            text = text.rpartition(closing)[2].partition(opening)[0]
        return re.sub("|".join(map(re.escape, self._control_tokens)), "", text).strip()

    @cached_property
    def end_of_turn(self) -> int:
        """The token with which the template ends a reply. It need not be the one that ends a document."""
        if self.tokenizer.chat_template:
            added = self.tokenizer.added_tokens_decoder
            # Some templates end a reply only by opening the next turn.
            for messages in (EXCHANGE, [*EXCHANGE, GREETING]):
                after_reply = self._templated(messages, is_finished=True).partition(REPLY_PLACEHOLDER)[2]
                for token in self._ids(after_reply):
                    if token in added and added[token].content.strip():
                        return token
        eos: int = self.tokenizer.eos_token_id
        return eos

    @cached_property
    def _reply_start(self) -> str:
        """What must follow the template's prompt for the next token to be the reply's, and not reasoning."""
        prompt = self._templated([GREETING])
        before_reply = self._templated(EXCHANGE, is_finished=True).partition(REPLY_PLACEHOLDER)[0]
        header = before_reply.removeprefix(prompt) if before_reply.startswith(prompt) else ""
        # A template may show how: it closes the reasoning, or names the channel that the user reads.
        if header.strip() and not header.lstrip().startswith(tuple(THINKING_MARKS)):
            return header
        for opening, closing in THINKING_MARKS.items():
            if prompt.rstrip().endswith(opening):
                return f"\n{closing}\n\n"
        return ""

    def _templated(self, messages: Messages, *, is_finished: bool = False) -> str:
        """Renders the closest form of the conversation that the template takes."""
        system = "".join(message["content"] for message in messages[:1] if message["role"] == "system")
        for variant in _variants(messages):
            with suppress(TemplateError, TypeError):
                text: str = self.tokenizer.apply_chat_template(
                    variant, add_generation_prompt=not is_finished, tokenize=False, enable_thinking=False
                )
                # Some templates drop a system prompt without a word.
                if system.strip() in text or variant[0]["role"] != "system":
                    return text
        raise Unavailable(f"The chat template of {self.tokenizer.name_or_path} takes no plain conversation.")

    def _ids(self, text: str) -> Ids:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))


def _plain(messages: Messages) -> str:
    return "\n\n".join(PLAIN_PREFIXES[message["role"]] + message["content"] for message in messages)


def _variants(messages: Messages) -> Iterator[Messages]:
    """Yields the conversation as it is, and then reshaped for ever stricter templates."""
    yield messages
    system = [message for message in messages[:1] if message["role"] == "system"]
    turns = list(messages[len(system) :])
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, OPENER)
        yield [*system, *turns]
    if system:
        yield [{"role": "user", "content": f"{system[0]['content']}\n\n{turns[0]['content']}"}, *turns[1:]]
    yield [{"role": "user", "content": _plain(messages)}]

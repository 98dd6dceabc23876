"""The classic baseline: word vectors learnt from nothing, under a bidirectional LSTM."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import safetensors.torch
import torch

from modelserve.engine import runtime
from modelserve.engine.classifier import MOST_TOKENS, Pair
from modelserve.engine.runtime import Tokens

# Words are hashed, so that a saved model holds none.
WORDS, WIDTH = 2**15, 96
PADDING, BREAK = 0, 1


class BiLSTM:
    def __init__(self, labels: int, seed: int = 0) -> None:
        torch.manual_seed(seed)
        parts = {
            "words": torch.nn.Embedding(WORDS, WIDTH, padding_idx=PADDING),
            "lstm": torch.nn.LSTM(WIDTH, WIDTH, batch_first=True, bidirectional=True),
            "dropout": torch.nn.Dropout(0.3),
            "head": torch.nn.Linear(2 * WIDTH, labels),
        }
        self.module = torch.nn.ModuleDict(parts).to(runtime.device())

    @classmethod
    def open(cls, folder: Path) -> Self:
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        (opened := cls(len(weights["head.bias"]))).module.load_state_dict(weights)
        return opened

    def save(self, folder: Path) -> None:
        weights = {name: each.clone() for name, each in self.module.state_dict().items()}
        safetensors.torch.save_file(weights, folder / "model.safetensors")

    def tokens(self, pairs: Sequence[Pair]) -> list[list[int]]:
        def ids(text: str) -> list[int]:
            return [
                2 + zlib.crc32(word.encode()) % (WORDS - 2) for word in re.findall(r"\w+|[?!]", text.lower())
            ]

        return [
            [*ids(context), BREAK, *ids(text)[: MOST_TOKENS - 1]][-MOST_TOKENS:] for context, text in pairs
        ]

    def logits(self, tokens: Tokens, rows: list[int]) -> "torch.Tensor":
        batch, parts, rnn = runtime.padded(tokens, rows, PADDING), self.module, torch.nn.utils.rnn
        words, lengths = (
            parts["dropout"](parts["words"](batch["input_ids"])),
            batch["attention_mask"].sum(1).cpu(),
        )
        states, _ = parts["lstm"](
            rnn.pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
        )
        states, _ = rnn.pad_packed_sequence(states, batch_first=True, padding_value=-1)
        return parts["head"](parts["dropout"](states.amax(1)))

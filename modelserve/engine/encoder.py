"""A frozen transformer that turns texts into vectors."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

MOST_TOKENS = 256
TOKENS_IN_BATCH = {"cpu": 2_048, "cuda": 32_768}


class Unavailable(Exception):
    """The model cannot be downloaded or read."""


class Encoder:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            # The end of a conversation says more about its last reply than the start does.
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, truncation_side="left", trust_remote_code=False
            )
            model = transformers.AutoModel.from_pretrained(
                name, dtype=_precision(self.device), use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise Unavailable(str(error).strip().splitlines()[0]) from error
        self.model = model.to(self.device).eval()

    def encode(self, texts: Sequence[str]) -> NDArray[np.float16]:
        """The mean of each text's token vectors."""
        tokens = self.tokenizer(list(texts), truncation=True, max_length=MOST_TOKENS)["input_ids"]
        vectors = np.empty((len(texts), self.model.config.hidden_size), dtype=np.float16)
        with torch.inference_mode():
            for rows in _by_length(tokens, TOKENS_IN_BATCH[self.device]):
                batch = self.tokenizer.pad({"input_ids": [tokens[row] for row in rows]}, return_tensors="pt")
                mask = batch.to(self.device)["attention_mask"].unsqueeze(-1)
                states = self.model(**batch).last_hidden_state.float()
                vectors[rows] = ((states * mask).sum(1) / mask.sum(1).clamp(min=1)).cpu().numpy()
        return vectors


@lru_cache(maxsize=1)
def load(name: str) -> Encoder:
    return Encoder(name)


def _precision(device: str) -> "torch.dtype":
    if device == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Without instructions for it, bfloat16 is many times slower than float32.
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def _by_length(tokens: Sequence[Sequence[int]], budget: int) -> Iterator[list[int]]:
    """Batches of texts of like length, so that little work goes into padding."""
    rows = sorted(range(len(tokens)), key=lambda row: -len(tokens[row]))
    start = 0
    while start < len(rows):
        size = max(budget // max(len(tokens[rows[start]]), 1), 1)
        yield rows[start : start + size]
        start += size

"""A frozen transformer that turns texts into vectors."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from modelserve.engine import runtime

MOST_TOKENS = 256


class Encoder:
    def __init__(self, name: str) -> None:
        # The end of a conversation says more about its last reply than the start does.
        self.tokenizer = runtime.tokenizer(name, truncation_side="left")
        with runtime.loading(name):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        # The middle of an encoder says as much about manner as its top does, at half the cost.
        config.num_hidden_layers = max(config.num_hidden_layers // 2, 1)
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
        model = runtime.load(transformers.AutoModel, name, config=config, dtype=runtime.precision())
        self.model = model.to(runtime.device()).eval()

    def encode(self, texts: Sequence[str]) -> NDArray[np.float16]:
        """The mean of each text's token vectors."""
        tokens = self.tokenizer(list(texts), truncation=True, max_length=MOST_TOKENS)["input_ids"]
        vectors = np.empty((len(texts), self.model.config.hidden_size), dtype=np.float16)

        def work(rows: list[int]) -> None:
            batch = runtime.padded(tokens, rows, self.tokenizer.pad_token_id)
            mask, states = (
                batch["attention_mask"].unsqueeze(-1),
                self.model(**batch).last_hidden_state.float(),
            )
            vectors[rows] = ((states * mask).sum(1) / mask.sum(1).clamp(min=1)).cpu().numpy()

        with torch.inference_mode():
            runtime.in_batches(range(len(texts)), tokens, work)
        return vectors


@lru_cache(maxsize=1)
def load(name: str) -> Encoder:
    return Encoder(name)

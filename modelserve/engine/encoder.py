"""A frozen transformer that turns texts into vectors."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from modelserve.engine import runtime

MOST_TOKENS = 256


class Encoder:
    def __init__(self, name: str, *, whole: bool = False) -> None:
        """A sentence encoder is used `whole`, since only its last layer was taught to compare."""
        # The end of a conversation says more about its last reply than the start does.
        self.tokenizer = runtime.tokenizer(name, truncation_side="left")
        with runtime.loading(name):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        # The middle of an encoder says as much about manner as its top does, at half the cost.
        config.num_hidden_layers = max(config.num_hidden_layers // (1 if whole else 2), 1)
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
        model = runtime.load(transformers.AutoModel, name, config=config, dtype=runtime.precision())
        self.model = model.to(runtime.device()).eval()

    def encode(self, texts: Sequence[str], tick: Callable[[], None] = lambda: None) -> NDArray[np.float16]:
        """The mean of each text's token vectors."""
        tokens = self.tokenizer(list(texts), truncation=True, max_length=MOST_TOKENS)["input_ids"]
        vectors = np.empty((len(texts), self.model.config.hidden_size), dtype=np.float16)

        def work(rows: list[int]) -> None:
            tick()
            batch = runtime.padded(tokens, rows, self.tokenizer.pad_token_id)
            mask, states = (
                batch["attention_mask"].unsqueeze(-1),
                self.model(**batch).last_hidden_state.float(),
            )
            vectors[rows] = ((states * mask).sum(1) / mask.sum(1).clamp(min=1)).cpu().numpy()

        with torch.inference_mode():
            runtime.in_batches(range(len(texts)), tokens, work)
        return vectors

    def directions(
        self, texts: Sequence[str], tick: Callable[[], None] = lambda: None
    ) -> NDArray[np.float64]:
        """Of length 1, so that their products are cosines. A text that repeats is encoded once."""
        place = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        found = self.encode(list(place), tick) if place else np.empty((0, self.model.config.hidden_size))
        return _unit(found)[[place[text] for text in texts]]

    def word_directions(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Out of any context: the mean of the input embeddings of each word's pieces, at length 1."""
        pieces = self.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        pieces = [own or [self.tokenizer.unk_token_id or 0] for own in pieces]
        table = self.model.get_input_embeddings().weight.detach()
        rows = table[[piece for own in pieces for piece in own]].double().cpu().numpy()
        return _unit(np.add.reduceat(rows, np.cumsum([0, *map(len, pieces[:-1])])))


def _unit(vectors: NDArray[Any]) -> NDArray[np.float64]:
    wide = vectors.astype(np.float64)
    return np.asarray(wide / np.maximum(np.linalg.norm(wide, axis=1, keepdims=True), 1e-12))


@lru_cache(maxsize=1)
def load(name: str) -> Encoder:
    return Encoder(name)

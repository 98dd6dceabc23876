"""A frozen transformer that turns texts into vectors."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from modelserve.engine import runtime

MAX_TOKENS = 256


class Encoder:
    def __init__(self, name: str, *, whole: bool = False) -> None:
        """Loads the lower half of the layers, or with `whole` all of them.

        A sentence encoder must be used whole, since only its last layer was trained for comparing texts.
        """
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
        """Returns the mean of each text's token vectors. `tick` is called before each batch, and may raise to stop."""
        tokens = self.tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS)["input_ids"]
        vectors = np.empty((len(texts), self.model.config.hidden_size), dtype=np.float16)

        def encode_batch(rows: list[int]) -> None:
            tick()
            batch = runtime.padded(tokens, rows, self.tokenizer.pad_token_id)
            mask = batch["attention_mask"].unsqueeze(-1)
            states = self.model(**batch).last_hidden_state.float()
            vectors[rows] = ((states * mask).sum(1) / mask.sum(1).clamp(min=1)).cpu().numpy()

        with torch.inference_mode():
            runtime.in_batches(range(len(texts)), tokens, encode_batch)
        return vectors

    def directions(
        self, texts: Sequence[str], tick: Callable[[], None] = lambda: None
    ) -> NDArray[np.float64]:
        """Returns vectors of length 1, whose dot products are cosines. A text that repeats is encoded once."""
        row_by_text = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = (
            self.encode(list(row_by_text), tick)
            if row_by_text
            else np.empty((0, self.model.config.hidden_size))
        )
        return _normalised(vectors)[[row_by_text[text] for text in texts]]

    def word_directions(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Returns a vector of length 1 for each word out of context: the mean of its pieces' input embeddings."""
        pieces = self.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        pieces = [ids or [self.tokenizer.unk_token_id or 0] for ids in pieces]
        table = self.model.get_input_embeddings().weight.detach()
        rows = table[[piece for ids in pieces for piece in ids]].cpu().double().numpy()
        return _normalised(np.add.reduceat(rows, np.cumsum([0, *map(len, pieces[:-1])])))


def _normalised(vectors: NDArray[Any]) -> NDArray[np.float64]:
    doubles = vectors.astype(np.float64)
    return np.asarray(doubles / np.maximum(np.linalg.norm(doubles, axis=1, keepdims=True), 1e-12))


# Both encoders of an English study, and both of a study in another language.
@lru_cache(maxsize=4)
def load(name: str, *, whole: bool = False) -> Encoder:
    return Encoder(name, whole=whole)

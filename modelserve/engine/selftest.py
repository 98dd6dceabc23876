"""Trains and scores a small model with random weights, to show what a worker can do without a download."""

import time
from typing import Any

import numpy as np
import torch
import transformers

from modelserve.engine import fitting, runtime
from modelserve.engine.runtime import Tokens

TEXTS, LENGTH, EPOCHS = 256, 32, 2


class _Small:
    def __init__(self) -> None:
        torch.manual_seed(0)
        size = {
            "hidden_size": 128,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "intermediate_size": 256,
        }
        config = transformers.BertConfig(vocab_size=100, **size)
        self.module = transformers.BertForSequenceClassification(config).to(runtime.device())

    def logits(self, tokens: Tokens, rows: list[int]) -> "torch.Tensor":
        return self.module(**runtime.padded(tokens, rows, 0)).logits


def run() -> dict[str, Any]:
    """The two classes use different words, so a worker whose arithmetic is sound learns them all."""
    label = np.arange(TEXTS) % 2
    tokens = (np.random.default_rng(0).integers(1, 50, (TEXTS, LENGTH)) + 50 * label[:, None]).tolist()
    network, held = _Small(), np.arange(TEXTS) >= TEXTS - 16
    lesson = fitting.TrainingData(tokens, np.eye(2)[label], np.ones(TEXTS), held, many=False)
    began = time.perf_counter()
    fitting.fit(network, lesson, epochs=EPOCHS, rate=1e-3, seed=0, report=lambda *_: None)
    trained = time.perf_counter()
    network.module.to(runtime.precision())
    scores = fitting.scores(network, tokens, list(range(TEXTS)))
    if (scores.argmax(axis=1) == label).mean() < 0.9:
        raise runtime.Unavailable(
            f"On {runtime.describe()}, the model failed to learn a task that it should."
        )
    return {
        "device": runtime.describe(),
        "trains_per_second": round(EPOCHS * int((~held).sum()) / (trained - began)),
        "labels_per_second": round(TEXTS / (time.perf_counter() - trained)),
    }

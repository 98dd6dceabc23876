"""A masked language model, which fills a blank with its likeliest whole word."""

from collections.abc import Callable, Sequence

import torch
import transformers

from modelserve.engine import model_loading, runtime

# A whole word is sought among this many of the likeliest tokens.
TOP_K = 50


def is_masked(name: str) -> bool:
    architectures = model_loading.config_of(name).architectures or []
    return any(architecture.endswith("ForMaskedLM") for architecture in architectures)


class MaskedLanguageModel:
    def __init__(self, name: str) -> None:
        self.tokenizer = runtime.tokenizer(name)
        model = runtime.load(transformers.AutoModelForMaskedLM, name, dtype=runtime.precision())
        self.model = model.to(runtime.device()).eval()
        self.max_length = min(self.tokenizer.model_max_length, 512)
        # The position of the blank in each row of the batch that is being run.
        self.blank_positions = torch.empty(0)
        # Only the blank's own state goes through the vocabulary's projection, which is a third of the work.
        self.model.get_output_embeddings().register_forward_pre_hook(
            lambda _, inputs: inputs[0][range(len(self.blank_positions)), self.blank_positions]
        )

    def fill(
        self, texts: Sequence[tuple[str, str]], other_blank: str, tick: Callable[[], None]
    ) -> list[tuple[str, float]]:
        """Takes the text before and after each blank, and returns a word for it with the word's probability.

        `other_blank` marks any further blanks in the texts. `tick` is called before each batch, and may raise to stop.
        """
        encoded = [self._encode(before, after, other_blank) for before, after in texts]
        tokens = [ids for ids, _ in encoded]
        guesses: dict[int, tuple[str, float]] = {}

        def fill_batch(rows: list[int]) -> None:
            tick()
            self.blank_positions = torch.tensor([encoded[row][1] for row in rows])
            logits = self.model(**runtime.padded(tokens, rows, self.tokenizer.pad_token_id)).logits
            top = logits.float().softmax(-1).topk(TOP_K)
            for row, ids, probabilities in zip(rows, top.indices.tolist(), top.values.tolist(), strict=True):
                words = zip(
                    (self.tokenizer.decode([token]).strip() for token in ids), probabilities, strict=True
                )
                guesses[row] = next(((word, p) for word, p in words if word.isalpha()), ("", 0.0))

        with torch.inference_mode():
            runtime.in_batches(range(len(tokens)), tokens, fill_batch)
        return [guesses[row] for row in range(len(tokens))]

    def _encode(self, before: str, after: str, other_blank: str) -> tuple[list[int], int]:
        """Returns the tokens and the blank's position. A long text loses its start first, where any examples are."""
        mask = self.tokenizer.mask_token
        before = before.replace(mask, " ").replace(other_blank, mask)
        after = after.replace(mask, " ").replace(other_blank, mask)
        first, *ids, last = self.tokenizer.encode(before + mask + after)
        mask_positions = [index for index, token in enumerate(ids) if token == self.tokenizer.mask_token_id]
        position = mask_positions[before.count(mask)]
        start = min(max(len(ids) - self.max_length + 2, 0), max(position - self.max_length // 4, 0))
        return [first, *ids[start : start + self.max_length - 2], last], position - start + 1

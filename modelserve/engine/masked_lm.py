"""A masked language model, which fills a blank with its likeliest whole word."""

from collections.abc import Callable, Sequence

import torch
import transformers

from modelserve.engine import model_loading, runtime

LOOKED_AT = 50


def is_masked(name: str) -> bool:
    return any(kind.endswith("ForMaskedLM") for kind in model_loading.config_of(name).architectures or [])


class MaskedLanguageModel:
    def __init__(self, name: str) -> None:
        self.tokenizer = runtime.tokenizer(name)
        model = runtime.load(transformers.AutoModelForMaskedLM, name, dtype=runtime.precision())
        self.model, self.wanted = model.to(runtime.device()).eval(), torch.empty(0)
        self.room = min(self.tokenizer.model_max_length, 512)
        # Only the blank's own state goes through the vocabulary's projection, which is a third of the work.
        self.model.get_output_embeddings().register_forward_pre_hook(
            lambda _, given: given[0][range(len(self.wanted)), self.wanted]
        )

    def fill(
        self, texts: Sequence[tuple[str, str]], other: str, tick: Callable[[], None]
    ) -> list[tuple[str, float]]:
        """Takes what stands before and after each blank, where `other` is a further blank. Gives a word and
        its probability."""
        encoded, found = [self._encoded(*own, other) for own in texts], {}
        tokens = [ids for ids, _ in encoded]

        def work(rows: list[int]) -> None:
            tick()
            self.wanted = torch.tensor([encoded[row][1] for row in rows])
            best = (
                self.model(**runtime.padded(tokens, rows, self.tokenizer.pad_token_id))
                .logits.float()
                .softmax(-1)
                .topk(LOOKED_AT)
            )
            for row, ids, shares in zip(rows, best.indices.tolist(), best.values.tolist(), strict=True):
                words = zip((self.tokenizer.decode([each]).strip() for each in ids), shares, strict=True)
                found[row] = next(((word, share) for word, share in words if word.isalpha()), ("", 0.0))

        with torch.inference_mode():
            runtime.in_batches(range(len(tokens)), tokens, work)
        return [found[row] for row in range(len(tokens))]

    def _encoded(self, before: str, after: str, other: str) -> tuple[list[int], int]:
        """With the blank's place. What does not fit goes from the start first, where any examples are."""
        mask = self.tokenizer.mask_token
        before, after = (own.replace(mask, " ").replace(other, mask) for own in (before, after))
        first, *ids, last = self.tokenizer.encode(before + mask + after)
        place = [at for at, token in enumerate(ids) if token == self.tokenizer.mask_token_id][
            before.count(mask)
        ]
        start = min(max(len(ids) - self.room + 2, 0), max(place - self.room // 4, 0))
        return [first, *ids[start : start + self.room - 2], last], place - start + 1

"""A causal or sequence-to-sequence language model: what it writes, and how likely it finds given words."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from modelserve.engine import model_loading, prefix_sharing, runtime
from modelserve.engine.chat import Chat
from modelserve.engine.prefix_sharing import Ids

# Of prompt and reply together, over a batch that is being written.
WRITING_TOKENS = {"cpu": 12_000, "cuda": 60_000}
MOST_ROWS = 64
# An encoder with relative positions states no limit.
ENCODER_TOKENS = 2_048

Pair = tuple[Ids, Ids]
Floats = NDArray[np.float64]


class Generation(NamedTuple):
    ids: Ids
    # Whether the model ended it, and not the limit.
    ended: bool


class LanguageModel:
    def __init__(self, module: Any, tokenizer: Any) -> None:
        self.module, self.tokenizer = module, tokenizer
        self.chat = Chat(tokenizer, module.config.is_encoder_decoder)
        self.room = getattr(module.config.get_text_config(), "max_position_embeddings", ENCODER_TOKENS)
        self.shares = prefix_sharing.supported(module)
        own = module.generation_config.eos_token_id
        self.ends = {tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])} - {None}
        if not (tokenizer.chat_template or self.chat.apart):
            # A model that was never taught to chat would go on to write the next speaker's turn.
            self.ends |= {tokenizer.encode(gap, add_special_tokens=False)[-1] for gap in ("\n", "\n\n")}
        # A model's own sampling defaults would otherwise change the settings that are on record.
        start = module.generation_config.decoder_start_token_id
        module.generation_config = transformers.GenerationConfig(
            decoder_start_token_id=start, eos_token_id=sorted(self.ends), pad_token_id=tokenizer.pad_token_id
        )

    @classmethod
    def open(cls, name: str, adapter: Path | None = None) -> Self:
        module = model_loading.load(name)
        if adapter:
            import peft

            module = peft.PeftModel.from_pretrained(module, adapter)
            # Merging into fewer than 32 bits would round a small adapter away.
            module = module.merge_and_unload() if module.dtype == torch.float32 else module.get_base_model()
        return cls(module.eval(), runtime.tokenizer(name))

    def write(
        self,
        prompts: Sequence[Ids],
        keep: Callable[[dict[int, Generation]], None],
        *,
        max_tokens: int,
        temperature: float = 0,
        top_p: float = 1,
        seed: int = 0,
    ) -> None:
        """Hands `keep` each batch as it is finished, by row."""
        sampling = (
            {"do_sample": True, "temperature": temperature, "top_p": top_p, "top_k": 0} if temperature else {}
        )

        def work(rows: list[int]) -> None:
            batch = runtime.padded(
                prompts, rows, self.tokenizer.pad_token_id, "right" if self.chat.apart else "left"
            )
            if self.shares and min(len(prompts[row]) for row in rows) > 1:
                batch["cache"] = prefix_sharing.left_padded(self.module, [prompts[row][:-1] for row in rows])
            torch.manual_seed(hash((seed, *(prompts[row] for row in rows))) % 2**32)
            output = self.module.generate(**batch, max_new_tokens=max_tokens, use_cache=True, **sampling)
            new = output[:, 1 if self.chat.apart else batch["input_ids"].shape[1] :].tolist()
            keep(dict(zip(rows, map(self._until_end, new), strict=True)))

        sizes = [range(len(prompt) + max_tokens) for prompt in prompts]
        budget = min(WRITING_TOKENS[runtime.device()], MOST_ROWS * max(map(len, sizes), default=1))
        with torch.inference_mode():
            runtime.in_batches(range(len(prompts)), sizes, work, budget)

    def _until_end(self, ids: list[int]) -> Generation:
        end = next((place for place, token in enumerate(ids) if token in self.ends), None)
        return Generation(tuple(ids[:end]), end is not None)

    def likelihoods(self, pairs: Sequence[Pair]) -> Iterator[tuple[int, Floats]]:
        """For each (prompt, continuation), in no fixed order: its row, and the log-probability of each token."""
        alike: dict[Pair, list[int]] = {}
        for row, (prompt, ids) in enumerate(pairs):
            alike.setdefault((prompt, ids[:-1]), []).append(row)
        stems, rows = list(alike), list(alike.values())
        for number, logits in self._logits(stems):
            logs = logits.float().log_softmax(-1)
            for row in rows[number]:
                yield row, logs[range(len(logs)), list(pairs[row][1])].double().cpu().numpy()

    def _logits(self, stems: Sequence[Pair]) -> Iterator[tuple[int, "torch.Tensor"]]:
        if self.shares:
            for rows, tree in prefix_sharing.trees(
                [(prompt + stem, len(stem) + 1) for prompt, stem in stems]
            ):
                with torch.inference_mode():
                    found = tree.run(self.module)
                yield from zip(rows, found, strict=True)
            return
        sizes, done = [prompt + stem for prompt, stem in stems], list[tuple[int, Any]]()
        for start in range(0, len(stems), MOST_ROWS):
            with torch.inference_mode():
                runtime.in_batches(
                    range(len(stems))[start : start + MOST_ROWS],
                    sizes,
                    lambda rows: done.extend(
                        zip(rows, self._padded([stems[row] for row in rows]), strict=True)
                    ),
                )
            yield from done
            done.clear()

    def log_likelihoods(self, pairs: Sequence[Pair], report: Callable[[float], None]) -> Floats:
        """Of each continuation as a whole."""
        sums = np.zeros(len(pairs))
        for done, (row, logs) in enumerate(self.likelihoods(pairs)):
            report(done / len(pairs))
            sums[row] = logs.sum()
        return sums

    def together(self, stems: Sequence[Pair]) -> list["torch.Tensor"]:
        """For training: the logits after each prompt and after each token of its stem, in one pass."""
        if not self.shares:
            return self._padded(stems)
        tree = prefix_sharing.Tree()
        for prompt, stem in stems:
            tree.add(prompt + stem, len(stem) + 1)
        return tree.run(self.module, remember=False)

    def _padded(self, stems: Sequence[Pair]) -> list["torch.Tensor"]:
        rows, filler = range(len(stems)), self.tokenizer.pad_token_id
        if self.chat.apart:
            start = self.module.generation_config.decoder_start_token_id
            begun = runtime.padded([(start, *stem) for _, stem in stems], rows, filler)["input_ids"]
            batch = runtime.padded([prompt for prompt, _ in stems], rows, filler)
            logits = self.module(**batch, decoder_input_ids=begun, use_cache=False).logits
            return [logits[row, : len(stem) + 1] for row, (_, stem) in enumerate(stems)]
        batch = runtime.padded([prompt + stem for prompt, stem in stems], rows, filler)
        logits = self.module(**batch, use_cache=False).logits
        return [logits[row, len(p) - 1 : len(p) + len(stem)].clone() for row, (p, stem) in enumerate(stems)]

    def choose(self, asked: Sequence[tuple[Ids, Sequence[str]]]) -> Iterator[tuple[int, Floats]]:
        """For each (prompt, options), in no fixed order: its row, and each option's probability."""
        distinct = {tuple(options) for _, options in asked}
        telling = {options: _telling([self.chat.option(each) for each in options]) for options in distinct}
        own = [telling[tuple(options)] for _, options in asked]
        places = [(row, place) for row, options in enumerate(own) for place in range(len(options))]
        found: dict[int, dict[int, float]] = {}
        for number, logs in self.likelihoods([(asked[row][0], own[row][place]) for row, place in places]):
            row, place = places[number]
            found.setdefault(row, {})[place] = logs.sum()
            if len(found[row]) == len(own[row]):
                yield row, _shares(np.array([log for _, log in sorted(found.pop(row).items())]), own[row])


def _telling(options: list[Ids]) -> list[Ids]:
    """Each option as far as its first token of its own, so that a long name is no less likely for its length."""

    def shared(place: int) -> int:
        others = options[:place] + options[place + 1 :]
        return max((prefix_sharing.in_common(options[place], other) for other in others), default=0)

    return [option[: shared(place) + 1] for place, option in enumerate(options)]


def _shares(logs: Floats, options: list[Ids]) -> Floats:
    """What begins with 1 includes 10, so an option gives up the share of those that extend it."""
    shares = np.exp(logs - logs.max())
    for place in sorted(range(len(options)), key=lambda place: -len(options[place])):
        own = options[place]
        longer = [len(other) > len(own) and other[: len(own)] == own for other in options]
        shares[place] = max(shares[place] - shares[longer].sum(), 0)
    return np.asarray(shares / shares.sum())

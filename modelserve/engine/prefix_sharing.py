"""Runs a causal model over many sequences, working out each shared beginning once.

Sorted sequences form a tree. Its nodes go through the model as one row, under a mask that lets each see only
its ancestors, so nothing is padded and a judge's long instructions cost nothing after the first item.
"""

import inspect
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers

from modelserve.engine import runtime

# Attention costs the square of this, which on a CPU soon outweighs the gain from longer rows.
NODES = {"cpu": 320, "cuda": 4_096}

Ids = tuple[int, ...]
# For each layer, its keys and its values.
Memory = list[tuple["torch.Tensor", "torch.Tensor"]]


def supported(module: Any) -> bool:
    """Sliding windows, recurrent layers and distance biases would each misread the tree."""
    config = module.config
    if config.is_encoder_decoder or getattr(config, "alibi", False):
        return False
    takes = inspect.signature(module.forward).parameters
    layers = transformers.DynamicCache(config=config).layers
    return {"cache", "position_ids", "logits_to_keep"} <= takes.keys() and all(
        type(layer) is transformers.DynamicLayer for layer in layers
    )


def in_common(one: Ids, other: Ids) -> int:
    """How many tokens they begin with alike."""
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


class Tree:
    """It grows from one path whose keys and values are known. Nodes are numbered from that path's start."""

    def __init__(self, known: Ids = (), memory: Memory | None = None) -> None:
        self.known, self.memory = len(known), memory
        self.last, self.tokens, self.depths = known, list[int](), list[int]()
        self.paths: list[list[int]] = []
        self.wanted: list[list[int]] = []

    def add(self, sequence: Ids, wanted: int) -> None:
        """Logits are `wanted` for the last so many of its tokens."""
        above = self.paths[-1] if self.paths else list(range(self.known))
        shared = in_common(self.last, sequence)
        # The known path has no logits.
        if wanted and shared > (first := len(sequence) - wanted) and above[first] < self.known:
            shared = first
        start = self.known + len(self.tokens)
        self.tokens += sequence[shared:]
        self.depths += range(shared, len(sequence))
        self.last = sequence
        self.paths.append(above[:shared] + list(range(start, self.known + len(self.tokens))))
        self.wanted.append(self.paths[-1][len(sequence) - wanted :])

    def run(self, module: Any, *, remember: bool = True) -> list["torch.Tensor"]:
        """The wanted logits of each sequence."""
        if not self.tokens:
            return [torch.empty(0)] * len(self.paths)
        seen = torch.zeros(len(self.tokens), self.known + len(self.tokens), dtype=torch.bool)
        for path in map(torch.tensor, self.paths):
            new = path[path >= self.known]
            seen[new[:, None] - self.known, path] = path <= new[:, None]
        device, dtype, size = runtime.device(), module.dtype, len(self.tokens)
        kept = sorted({node - self.known for nodes in self.wanted for node in nodes})
        cache, logits = cache_of(self.memory or []) if remember else None, []
        # In stretches, so that no attention is worked out for later nodes only to be masked.
        step = math.ceil(size / max(size // NODES[device], 1)) if remember else size
        for start in range(0, size, step):
            own = seen[start : start + step, : self.known + start + step]
            mask = torch.zeros(own.shape, dtype=dtype).masked_fill(~own, torch.finfo(dtype).min)
            wanted = [node - start for node in kept if start <= node < start + step]
            output = module(
                input_ids=torch.tensor([self.tokens[start : start + step]], device=device),
                position_ids=torch.tensor([self.depths[start : start + step]], device=device),
                attention_mask=mask[None, None].to(device),
                cache=cache,
                use_cache=remember,
                logits_to_keep=torch.tensor(wanted, dtype=torch.long, device=device),
            )
            logits.append(output.logits[0])
        if cache is not None:
            self.memory = [(layer.keys, layer.values) for layer in cache.layers]
        every, place = torch.cat(logits), {self.known + node: number for number, node in enumerate(kept)}
        return [every[[place[node] for node in nodes]] for nodes in self.wanted]

    def memory_of(self, number: int) -> Memory:
        """Of one sequence, once the tree has been run."""
        path = torch.tensor(self.paths[number], dtype=torch.long, device=runtime.device())
        return [
            (keys.index_select(2, path), values.index_select(2, path)) for keys, values in self.memory or []
        ]


def cache_of(memory: Memory) -> Any:
    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(memory):
        cache.update(keys, values, layer)
    return cache


def trees(sequences: Sequence[tuple[Ids, int]]) -> Iterator[tuple[list[int], Tree]]:
    """Takes (tokens, logits wanted). Gives rows with their tree, which must be run before the next is taken."""
    tree, rows = Tree(), list[int]()
    for row in sorted(range(len(sequences)), key=lambda row: sequences[row][0]):
        if len(tree.tokens) + sum(map(len, tree.wanted)) >= NODES[runtime.device()]:
            yield rows, tree
            tree, rows = Tree(tree.last, tree.memory_of(-1)), []
        tree.add(*sequences[row])
        rows.append(row)
    if rows:
        yield rows, tree


def left_padded(module: Any, prompts: Sequence[Ids]) -> Any:
    """A cache for a batch of prompts, from which generation can go on."""
    found: dict[int, Memory] = {}
    for rows, tree in trees([(prompt, 0) for prompt in prompts]):
        tree.run(module)
        found |= {row: tree.memory_of(number) for number, row in enumerate(rows)}
    longest = max(map(len, prompts))

    def stacked(layer: int, side: int) -> "torch.Tensor":
        return torch.cat(
            [
                torch.nn.functional.pad(found[row][layer][side], (0, 0, longest - len(prompt), 0))
                for row, prompt in enumerate(prompts)
            ]
        )

    return cache_of([(stacked(layer, 0), stacked(layer, 1)) for layer in range(len(found[0]))])

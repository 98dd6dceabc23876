"""How much memory is free, and how much a language model needs. Estimates take a model that has no weights yet."""

import math
from typing import Any, NamedTuple

import psutil
import torch
from transformers.pytorch_utils import Conv1D

from modelserve.engine import prefix_sharing, runtime

GB = 1024**3
# A 4-bit weight takes this many bytes, with its scales.
QUANTISED_BYTES = 0.6
# The weights' size is multiplied by this, to leave room for a batch.
HEADROOM = 1.15
# A trained weight, its gradient and Adam's two moments, each in float32.
TRAINED_BYTES = 16
# A logit, its log-probability and its gradient.
LOGIT_BYTES = 12
# What one layer keeps of each token for the backward pass, in multiples of the hidden size.
LAYER_WIDTHS = 40


class Example(NamedTuple):
    """The size of one training example: a prompt, and replies to it."""

    prompt_tokens: int
    reply_tokens: int
    reply_count: int = 1
    # Whether the recipe runs the prompt once for all its replies, where the model allows that.
    shares_prompt: bool = False


def free_bytes() -> int:
    """Counts what torch has cached, which the driver reports as taken although the next model can use it."""
    if runtime.device() == "cuda":
        return int(
            torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        )
    available = psutil.virtual_memory().available
    if runtime.device() == "mps":
        return int(min(available, torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()))
    return available


def weight_bytes(model: Any, precision: str) -> float:
    """bitsandbytes quantises only linear layers: not embeddings, the output layer, or a mixture's experts."""
    if precision != runtime.FOUR_BIT:
        return float(HEADROOM * model.num_parameters() * getattr(torch, precision).itemsize)
    quantised_count = sum(
        layer.weight.numel()
        for layer in model.modules()
        if type(layer) in (torch.nn.Linear, Conv1D) and layer is not model.get_output_embeddings()
    )
    other_count = model.num_parameters() - quantised_count
    return float(HEADROOM * (quantised_count * QUANTISED_BYTES + other_count * runtime.precision().itemsize))


def adapter_bytes(model: Any) -> int:
    """LoRA adds two thin matrices to each matrix, and to each expert's."""
    shapes = [weight.shape for weight in model.parameters() if weight.ndim > 1]
    return int(
        TRAINED_BYTES * runtime.LORA_RANK * sum(math.prod(shape[:-2]) * sum(shape[-2:]) for shape in shapes)
    )


def example_bytes(model: Any, example: Example) -> int:
    """What a backward pass over one example holds. Only the replies' tokens have logits."""
    config = model.config.get_text_config()
    prompt_count = 1 if example.shares_prompt and prefix_sharing.supported(model) else example.reply_count
    reply_tokens = example.reply_count * example.reply_tokens
    tokens = prompt_count * example.prompt_tokens + reply_tokens
    layers = config.num_hidden_layers * (1 + config.is_encoder_decoder)
    if runtime.hardware().has_four_bit:
        # Activation checkpointing keeps each layer's input, and the whole of one layer at a time.
        token_bytes = (layers + LAYER_WIDTHS) * config.hidden_size * runtime.precision().itemsize
    else:
        token_bytes = layers * LAYER_WIDTHS * config.hidden_size * torch.float32.itemsize
    return int(tokens * token_bytes + reply_tokens * config.vocab_size * LOGIT_BYTES)

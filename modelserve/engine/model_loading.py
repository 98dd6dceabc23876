"""Loads a language model if it fits, and otherwise says what it would need."""

from typing import Any

import psutil
import torch
import transformers

from modelserve.engine import runtime

GB = 1024**3
# A 4-bit weight takes this many bytes, with its scales. Embeddings are not quantised.
QUANTISED_BYTES = 0.6
# The weights' size is multiplied by this, to leave room for a batch.
HEADROOM = 1.15


def config_of(name: str) -> Any:
    with runtime.loading(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def _auto_class(config: Any) -> Any:
    return (
        transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    )


def free_bytes() -> int:
    return int(
        torch.cuda.mem_get_info()[0] if runtime.device() == "cuda" else psutil.virtual_memory().available
    )


def weight_bytes(name: str, dtype: "torch.dtype", *, quantised: bool) -> float:
    """Estimates the memory for the weights from the configuration alone, so that nothing is downloaded first."""
    config = config_of(name)
    with runtime.loading(name), torch.device("meta"):
        empty = _auto_class(config).from_config(config, trust_remote_code=False)
    parameter_count = empty.num_parameters()
    quantised_count = empty.num_parameters(exclude_embeddings=True) if quantised else 0
    return float(
        HEADROOM * (quantised_count * QUANTISED_BYTES + (parameter_count - quantised_count) * dtype.itemsize)
    )


def activation_bytes(name: str, tokens: int) -> float:
    """Estimates the memory that a backward pass over so many tokens holds. A GPU keeps only each layer's input."""
    config = config_of(name).get_text_config()
    layers = config.num_hidden_layers * (1 + config.is_encoder_decoder)
    widths = layers + 40 if runtime.device() == "cuda" else 40 * layers
    return float(tokens * 4 * (widths * config.hidden_size + 3 * config.vocab_size))


def check(name: str, trained_tokens: int = 0) -> dict[str, Any]:
    """Refuses a model that will not fit, and returns the `from_pretrained` options for one that will.

    `trained_tokens` is the size of a training batch. On a GPU a model is 4-bit if it is trained, or fits no other way.
    """
    on_gpu = runtime.device() == "cuda"
    dtype = torch.float32 if trained_tokens and not on_gpu else runtime.precision()
    quantised = on_gpu and bool(trained_tokens or weight_bytes(name, dtype, quantised=False) > free_bytes())
    size = weight_bytes(name, dtype, quantised=quantised)
    if trained_tokens:
        size += activation_bytes(name, trained_tokens)
    if size > free_bytes():
        memory = "GPU memory" if on_gpu else "memory"
        raise runtime.Unavailable(
            f"{name} needs about {size / GB:,.1f} GB of {memory}, and this worker has "
            f"{free_bytes() / GB:,.1f} GB free. Choose a smaller model, or use a larger machine."
        )
    return runtime.four_bit() if quantised else {"dtype": dtype}


def load(name: str, trained_tokens: int = 0) -> Any:
    options = check(name, trained_tokens)
    module = runtime.load(_auto_class(config_of(name)), name, **options)
    return module if "device_map" in options else module.to(runtime.device())

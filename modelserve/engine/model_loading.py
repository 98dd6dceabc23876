"""Loads a language model if it fits, and otherwise says what it would need."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
import transformers

from modelserve.engine import memory, runtime
from modelserve.engine.memory import GB, Example

# How many examples a GPU may take at once. A CPU gains nothing from several, and pays for their padding.
GPU_MICRO_BATCHES = (4, 2, 1)


class TrainingPlan(NamedTuple):
    # What the frozen weights are held in.
    precision: str
    # How many examples go through the model at once.
    micro_batch: int


def config_of(name: str) -> Any:
    with runtime.loading(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def _auto_class(config: Any) -> Any:
    return (
        transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    )


def _without_weights(name: str) -> Any:
    """Builds the model from its configuration alone, so that nothing is downloaded before it is known to fit."""
    config = config_of(name)
    with runtime.loading(name), torch.device("meta"):
        return _auto_class(config).from_config(config, trust_remote_code=False)


def _require(name: str, needed_bytes: float, advice: str = "Choose a smaller model") -> float:
    """Refuses what will not fit, and returns the bytes that would be left."""
    if needed_bytes > memory.free_bytes():
        runtime.release()
    free_bytes = memory.free_bytes()
    if needed_bytes > free_bytes:
        kind = "memory" if runtime.device() == "cpu" else "GPU memory"
        raise runtime.Unavailable(
            f"{name} needs about {needed_bytes / GB:,.1f} GB of {kind}, and this worker has "
            f"{free_bytes / GB:,.1f} GB free. {advice}, or use a larger machine."
        )
    return free_bytes - needed_bytes


def best_precision(names: Iterable[str]) -> str:
    """The device's own precision, or 4 bits if any of these models, loaded one at a time, fits no other way."""
    full = runtime.dtype_name(runtime.precision())
    if not runtime.hardware().has_four_bit:
        return full
    runtime.release()
    largest = max(memory.weight_bytes(_without_weights(name), full) for name in names)
    return full if largest <= memory.free_bytes() else runtime.FOUR_BIT


def plan_training(name: str, example: Example) -> TrainingPlan:
    """Refuses a model that cannot be trained even on one example at a time."""
    has_four_bit = runtime.hardware().has_four_bit
    precision = runtime.FOUR_BIT if has_four_bit else "float32"
    model = _without_weights(name)
    example_bytes = memory.example_bytes(model, example)
    spare_bytes = _require(
        name,
        memory.weight_bytes(model, precision) + memory.adapter_bytes(model) + example_bytes,
        "Choose a smaller model or a responder with a shorter context and shorter replies",
    )
    sizes = GPU_MICRO_BATCHES if has_four_bit else (1,)
    return TrainingPlan(precision, next(size for size in sizes if (size - 1) * example_bytes <= spare_bytes))


def load(name: str, precision: str) -> Any:
    """Loads the model at exactly this precision, or refuses."""
    model_class = _auto_class(config_of(name))
    _require(name, memory.weight_bytes(_without_weights(name), precision))
    if precision == runtime.FOUR_BIT:
        return runtime.load(model_class, name, **runtime.four_bit())
    return runtime.load(model_class, name, dtype=getattr(torch, precision)).to(runtime.device())

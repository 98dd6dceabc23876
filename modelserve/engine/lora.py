"""Puts a trainable LoRA adapter on a frozen model, for classifiers and responders alike.

It leaves out `peft.prepare_model_for_kbit_training`, which casts every weight that is not 4-bit to float32. That
doubles the size of the embeddings and of a mixture's experts.
"""

from typing import Any

import peft

from modelserve.engine import runtime

DROPOUT = 0.05


def with_new_adapter(base: Any, task: str) -> Any:
    # A mixture keeps its experts stacked in one tensor, on which PEFT cannot apply dropout.
    has_experts = any(weight.ndim == 3 for weight in base.parameters())
    config = peft.LoraConfig(
        task_type=task,
        r=runtime.LORA_RANK,
        lora_alpha=2 * runtime.LORA_RANK,
        lora_dropout=0.0 if has_experts else DROPOUT,
        target_modules="all-linear",
    )
    return peft.get_peft_model(base, config)

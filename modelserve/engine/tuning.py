"""Tunes a responder under LoRA: what every recipe shares, and SFT and DPO, which TRL does unaided."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub
import peft
import torch
import transformers
import trl

from modelserve.engine import lora, model_loading, runtime
from modelserve.engine.language import LanguageModel, Pair
from modelserve.engine.memory import Example
from modelserve.engine.prefix_sharing import Ids

# TRL reports each training run to its makers unless told not to.
huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
datasets.disable_progress_bars()

WARMUP_SHARE = 0.05


@dataclass
class TrainConfig:
    epochs: int
    rate: float
    seed: int
    # Where checkpoints are written.
    folder: Path
    # The checkpoint to go on from, if any.
    resume: Path | None
    # The time between checkpoints.
    save_seconds: float
    # Called with each checkpoint's folder once it is written.
    keep: Callable[[Path], None]
    # Called with the share of steps that is done. It may raise to stop the training.
    report: Callable[[float], None]


class LoraModel:
    """A model with a trainable adapter: a new one, or a copy of the one given."""

    def __init__(self, name: str, adapter: Path | None, *, example: Example, seed: int) -> None:
        torch.manual_seed(seed)
        self.plan = model_loading.plan_training(name, example)
        base = model_loading.load(name, self.plan.precision)
        self.model = LanguageModel(base, runtime.tokenizer(name))
        if adapter:
            self.wrapped = peft.PeftModel.from_pretrained(base, adapter, is_trainable=True)
        else:
            task = "SEQ_2_SEQ_LM" if self.model.chat.is_encoder_decoder else "CAUSAL_LM"
            self.wrapped = lora.with_new_adapter(base, task)
        self.wrapped.eval()
        self._initial_weights = {
            name: weight.detach().to("cpu", copy=True)
            for name, weight in self.wrapped.named_parameters()
            if weight.requires_grad
        }

    def has_changed(self) -> bool:
        # A trainer may hold the adapter at a lower precision, which does not count as a change.
        current = dict(self.wrapped.named_parameters())
        return not all(
            torch.equal(initial.to(current[name].dtype), current[name].detach().cpu())
            for name, initial in self._initial_weights.items()
        )

    def save(self, folder: Path) -> None:
        self.wrapped.save_pretrained(folder, selected_adapters=["default"], save_embedding_layers=False)


class _ProgressAndCheckpoints(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, config: TrainConfig) -> None:
        self.config = config
        self.saved_at = time.monotonic()

    def on_substep_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.config.report(state.global_step / state.max_steps)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.config.report(state.global_step / state.max_steps)
        control.should_save = time.monotonic() - self.saved_at >= self.config.save_seconds

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.config.keep(self.config.folder / f"checkpoint-{state.global_step}")
        self.saved_at = time.monotonic()


def arguments(
    arguments_class: Any,
    config: TrainConfig,
    *,
    example_count: int,
    batch_size: int,
    micro_batch: int,
    **own_settings: object,
) -> Any:
    """Builds a trainer's `TrainingArguments`. Each step learns from `batch_size` examples, `micro_batch` at a time."""
    steps = config.epochs * math.ceil(example_count / batch_size)
    is_four_bit = runtime.hardware().has_four_bit
    built = arguments_class(
        output_dir=str(config.folder),
        num_train_epochs=config.epochs,
        learning_rate=config.rate,
        # Rounded down: a warm-up's first step has a learning rate of 0, and a short run cannot spare it.
        warmup_steps=int(WARMUP_SHARE * steps),
        seed=config.seed,
        per_device_train_batch_size=micro_batch,
        gradient_accumulation_steps=max(batch_size // micro_batch, 1),
        use_cpu=runtime.device() == "cpu",
        bf16=is_four_bit and runtime.precision() == torch.bfloat16,
        fp16=is_four_bit and runtime.precision() == torch.float16,
        activation_checkpointing=is_four_bit,
        save_strategy="no",
        save_total_limit=1,
        logging_steps=1,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
        **own_settings,
    )
    # A command that runs its own job may see several GPUs. Trainer would copy the model to each, which TRL refuses,
    # and it has no public setting against that.
    built._n_gpu = min(built.n_gpu, 1)
    return built


def train(trainer: Any, config: TrainConfig) -> list[dict[str, float]]:
    """Runs a trainer, and returns what it logged at each step."""
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.add_callback(_ProgressAndCheckpoints(config))
    try:
        trainer.train(resume_from_checkpoint=config.resume and str(config.resume))
    except (RuntimeError, MemoryError) as error:
        if not runtime.is_out_of_memory(error):
            raise
        raise runtime.Unavailable(
            "Training ran out of memory. Use a responder with a shorter context and shorter replies."
        ) from None
    steps = [step for step in trainer.state.log_history if "loss" in step]
    if not all(math.isfinite(step["loss"]) for step in steps):
        raise runtime.Unavailable("Training diverged. Try a lower learning rate.")
    trainer.model.eval()
    return steps


def train_sft(lora_model: LoraModel, pairs: Sequence[Pair], config: TrainConfig) -> list[dict[str, float]]:
    """Supervised fine-tuning on (prompt, reply). The loss is on the replies alone."""
    rows = [
        {"input_ids": [*prompt, *reply], "labels": [-100] * len(prompt) + [*reply]} for prompt, reply in pairs
    ]
    trainer = trl.SFTTrainer(
        lora_model.wrapped,
        args=arguments(
            trl.SFTConfig,
            config,
            example_count=len(rows),
            batch_size=8,
            micro_batch=lora_model.plan.micro_batch,
            max_length=None,
        ),
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=lora_model.model.tokenizer,
    )
    return train(trainer, config)


class _PretokenisedDpoTrainer(trl.DPOTrainer):  # type: ignore[misc]
    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        """The rows are already the tokens that the responder will meet when it replies."""
        return dataset


def train_dpo(
    lora_model: LoraModel, triples: Sequence[tuple[Ids, Ids, Ids]], config: TrainConfig
) -> list[dict[str, float]]:
    """Direct preference optimisation, on (prompt, chosen, rejected)."""
    rows = [
        {"prompt_ids": list(prompt), "chosen_ids": list(chosen), "rejected_ids": list(rejected)}
        for prompt, chosen, rejected in triples
    ]
    dpo_config = arguments(
        trl.DPOConfig,
        config,
        example_count=len(rows),
        batch_size=4,
        micro_batch=lora_model.plan.micro_batch,
        max_length=None,
    )
    trainer = _PretokenisedDpoTrainer(
        lora_model.wrapped,
        args=dpo_config,
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=lora_model.model.tokenizer,
    )
    return train(trainer, config)

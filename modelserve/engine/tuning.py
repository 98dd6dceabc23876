"""Tunes a responder under LoRA: what every recipe shares, and the two that TRL does unaided."""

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

from modelserve.engine import model_loading, runtime
from modelserve.engine.language import LanguageModel, Pair
from modelserve.engine.prefix_sharing import Ids

# TRL reports each training run to its makers unless told not to.
huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
datasets.disable_progress_bars()

# Sequences that go through the model at once. A CPU gains nothing from more, and pays for their padding.
AT_ONCE = {"cpu": 1, "cuda": 4}
WARMUP_SHARE = 0.05


@dataclass
class TrainConfig:
    epochs: int
    rate: float
    seed: int
    # Where checkpoints are written, and the one to go on from, if any.
    folder: Path
    resume: Path | None
    save_seconds: float
    keep: Callable[[Path], None]
    report: Callable[[float], None]


class LoraModel:
    """A model with a trainable adapter: a new one, or a copy of the one given."""

    def __init__(self, name: str, adapter: Path | None, *, tokens: int, seed: int) -> None:
        torch.manual_seed(seed)
        base = model_loading.load(name, tokens)
        self.model = LanguageModel(base, runtime.tokenizer(name))
        if runtime.device() == "cuda":
            base = peft.prepare_model_for_kbit_training(base)
        if adapter:
            self.wrapped = peft.PeftModel.from_pretrained(base, adapter, is_trainable=True)
        else:
            task = "SEQ_2_SEQ_LM" if self.model.chat.apart else "CAUSAL_LM"
            self.wrapped = peft.get_peft_model(base, peft.LoraConfig(task_type=task, **runtime.LORA))
        self.wrapped.eval()
        self._initial_weights = {
            name: weight.detach().to("cpu", copy=True)
            for name, weight in self.wrapped.named_parameters()
            if weight.requires_grad
        }

    def has_changed(self) -> bool:
        # A trainer may hold the adapter at a lower precision, which is no learning.
        current = {name: weight.detach().cpu() for name, weight in self.wrapped.named_parameters()}
        return not all(
            torch.equal(initial.to(current[name].dtype), current[name])
            for name, initial in self._initial_weights.items()
        )

    def save(self, folder: Path) -> None:
        self.wrapped.save_pretrained(folder, selected_adapters=["default"], save_embedding_layers=False)


class _Watch(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, course: TrainConfig) -> None:
        self.course, self.saved_at = course, time.monotonic()

    def on_substep_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.course.report(state.global_step / state.max_steps)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.course.report(state.global_step / state.max_steps)
        control.should_save = time.monotonic() - self.saved_at >= self.course.save_seconds

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.course.keep(self.course.folder / f"checkpoint-{state.global_step}")
        self.saved_at = time.monotonic()


def arguments(course: TrainConfig, examples: int, batch: int, at_once: int = 0) -> dict[str, Any]:
    """For any trainer, so that a step learns from `batch` of the examples."""
    steps = course.epochs * math.ceil(examples / batch)
    on_gpu, at_once = runtime.device() == "cuda", at_once or AT_ONCE[runtime.device()]
    return {
        "output_dir": str(course.folder),
        "num_train_epochs": course.epochs,
        "learning_rate": course.rate,
        # Rounded down: a warm-up's first step has a learning rate of 0, and a short run cannot spare it.
        "warmup_steps": int(WARMUP_SHARE * steps),
        "seed": course.seed,
        "per_device_train_batch_size": at_once,
        "gradient_accumulation_steps": max(batch // at_once, 1),
        "use_cpu": not on_gpu,
        "bf16": on_gpu and runtime.precision() == torch.bfloat16,
        "fp16": on_gpu and runtime.precision() == torch.float16,
        "activation_checkpointing": on_gpu,
        "save_strategy": "no",
        "save_total_limit": 1,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
        "report_to": "none",
    }


def train(trainer: Any, course: TrainConfig) -> list[dict[str, float]]:
    """Gives what was logged at each step."""
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.add_callback(_Watch(course))
    try:
        trainer.train(resume_from_checkpoint=course.resume and str(course.resume))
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


def train_sft(pupil: LoraModel, pairs: Sequence[Pair], course: TrainConfig) -> list[dict[str, float]]:
    """The loss is on the replies alone."""
    rows = [
        {"input_ids": [*prompt, *reply], "labels": [-100] * len(prompt) + [*reply]} for prompt, reply in pairs
    ]
    trainer = trl.SFTTrainer(
        pupil.wrapped,
        args=trl.SFTConfig(**arguments(course, len(rows), 8), max_length=None, pad_to_multiple_of=None),
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=pupil.model.tokenizer,
    )
    return train(trainer, course)


class _Tokenised(trl.DPOTrainer):  # type: ignore[misc]
    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        """The rows are already the tokens that the responder will meet when it replies."""
        return dataset


def train_dpo(
    pupil: LoraModel, triples: Sequence[tuple[Ids, Ids, Ids]], course: TrainConfig
) -> list[dict[str, float]]:
    """Direct preference optimisation, on (prompt, chosen, rejected)."""
    rows = [
        dict(zip(("prompt_ids", "chosen_ids", "rejected_ids"), map(list, each), strict=True))
        for each in triples
    ]
    config = trl.DPOConfig(**arguments(course, len(rows), 4), max_length=None, pad_to_multiple_of=None)
    trainer = _Tokenised(
        pupil.wrapped,
        args=config,
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=pupil.model.tokenizer,
    )
    return train(trainer, course)

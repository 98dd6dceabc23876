"""Trains, saves, reopens and uses the network of every recipe, on a task that it must be able to learn.

Each task is to tell warm words from cold ones, or to prefer them. What was saved is then opened again in float32 on
the CPU, as a reference for the worker's own arithmetic.
"""

import logging
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import torch
from numpy.typing import NDArray

from modelserve.engine import fitting, grpo, muffin, runtime, tiny_models, tuning
from modelserve.engine.bilstm import BiLSTM
from modelserve.engine.classifier import Classifier
from modelserve.engine.encoder import Encoder
from modelserve.engine.hardware import Hardware
from modelserve.engine.language import Generation, LanguageModel
from modelserve.engine.memory import Example
from modelserve.engine.prefix_sharing import Ids
from modelserve.engine.tuning import LoraModel, TrainConfig

REFERENCE = Hardware("cpu", torch.float32, "CPU")
TEXT_COUNT = 64
WORDS_PER_TEXT = 6
# Rounding to 4 bits moves a random model's outputs by several percent. Broken arithmetic leaves no correlation.
MIN_AGREEMENT = 0.9
MIN_ACCURACY = 0.9
# How much tuning must raise the log-odds of a warm reply against a cold one.
MIN_GAIN = 0.5

# Warm texts have the even rows.
IS_WARM = np.arange(TEXT_COUNT) % 2 == 0
TEXTS = [
    " ".join(
        random.Random(row).choices(
            tiny_models.WARM_WORDS if is_warm else tiny_models.COLD_WORDS, k=WORDS_PER_TEXT
        )
    )
    for row, is_warm in enumerate(IS_WARM)
]

Outputs = NDArray[Any]

logger = logging.getLogger(__name__)


class RecipeResult(TypedDict):
    recipe: str
    # It has an error, or else all the rest.
    error: NotRequired[str]
    precision: NotRequired[str]
    # The correlation of its outputs with those of float32 on the CPU.
    agreement: NotRequired[float]
    training_seconds: NotRequired[float]
    # Scored by the reopened model.
    texts_per_second: NotRequired[int]
    peak_megabytes: NotRequired[int]


class Reopened(NamedTuple):
    precision: str
    # Returns a row of outputs for each of TEXTS.
    score: Callable[[], Outputs]


class Trained(NamedTuple):
    # Opens what was saved, on the hardware that is in use.
    reopen: Callable[[], Reopened]
    # Says whether such outputs show that the task was learnt.
    has_learnt: Callable[[Outputs], bool]


def _frozen_encoder(folder: Path) -> Trained:
    name = tiny_models.save(folder / "base", "bert")

    def reopen() -> Reopened:
        encoder = Encoder(name)
        return Reopened(runtime.precision_of(encoder.model), lambda: encoder.directions(TEXTS))

    def is_separable(vectors: Outputs) -> bool:
        direction = vectors[IS_WARM].mean(axis=0) - vectors[~IS_WARM].mean(axis=0)
        return _is_accurate((vectors - vectors.mean(axis=0)) @ direction)

    return Trained(reopen, is_separable)


def _classifier(model_type: str, folder: Path) -> Trained:
    network: BiLSTM | Classifier
    if model_type == "bilstm":
        network = BiLSTM(2)
    else:
        name = tiny_models.save(folder / "base", model_type)
        is_encoder = model_type in tiny_models.ENCODERS
        network = Classifier.new(name, ["Cold", "Warm"], many=False, seed=0, lora=not is_encoder)
    tokens = network.tokens([("", text) for text in TEXTS])
    shares = np.column_stack([~IS_WARM, IS_WARM]).astype(float)
    data = fitting.TrainingData(tokens, shares, np.ones(TEXT_COUNT), np.arange(TEXT_COUNT) < 16, many=False)
    fitting.fit(network, data, epochs=8, rate=3e-3, seed=0, report=lambda *_: None)
    network.save(folder)
    network_class = type(network)

    def reopen() -> Reopened:
        opened = network_class.open(folder)
        precision = "float32" if isinstance(opened, BiLSTM) else runtime.precision_of(opened.module)
        return Reopened(precision, lambda: fitting.scores(opened, tokens, list(range(TEXT_COUNT))))

    return Trained(reopen, lambda logits: _is_accurate(logits[:, 1] - logits[:, 0]))


def _is_accurate(warmth: Outputs) -> bool:
    return bool(((warmth > 0) == IS_WARM).mean() >= MIN_ACCURACY)


class _Lesson(NamedTuple):
    lora_model: LoraModel
    config: TrainConfig
    prompt: Ids
    warm_replies: list[Ids]
    cold_replies: list[Ids]


def _sft(lesson: _Lesson) -> None:
    tuning.train_sft(
        lesson.lora_model, [(lesson.prompt, reply) for reply in lesson.warm_replies], lesson.config
    )


def _dpo(lesson: _Lesson) -> None:
    pairs = zip(lesson.warm_replies[:4], lesson.cold_replies[:4], strict=True)
    tuning.train_dpo(lesson.lora_model, [(lesson.prompt, *pair) for pair in pairs], lesson.config)


def _muffin(lesson: _Lesson) -> None:
    context = muffin.Context(lesson.prompt, lesson.warm_replies[0], lesson.warm_replies, lesson.cold_replies)
    muffin.train(lesson.lora_model, [context], lesson.config)


def _emotion_reward(lesson: _Lesson) -> None:
    def play(cases: list[int], step: int) -> list[grpo.Episode]:
        episodes = [grpo.Episode(lesson.prompt) for _ in cases]
        for seeker_text in TEXTS[:2]:
            replies = grpo.reply(
                lesson.lora_model.model,
                episodes,
                [seeker_text] * len(cases),
                max_tokens=WORDS_PER_TEXT,
                seed=step,
            )
            for episode, reply in zip(episodes, replies, strict=True):
                episode.reward += reply.count("warm") - reply.count("cold")
        return episodes

    grpo.train(lesson.lora_model, 1, play, lesson.config, group=8)


def _responder(teach: Callable[[_Lesson], None], folder: Path) -> Trained:
    name = tiny_models.save(folder / "base", "llama")
    lora_model = LoraModel(name, None, example=Example(16, 16), seed=0)
    chat = lora_model.model.chat
    prompt = chat.prompt([{"role": "user", "content": TEXTS[0]}])
    replies = [chat.reply(text) for text in TEXTS]

    def score(model: LanguageModel) -> Outputs:
        return model.log_likelihoods([(prompt, reply) for reply in replies], lambda _: None)

    before = score(lora_model.model)
    config = TrainConfig(
        epochs=6,
        rate=5e-3,
        seed=0,
        folder=folder / "checkpoints",
        resume=None,
        save_seconds=float("inf"),
        keep=lambda _: None,
        report=lambda _: None,
    )
    teach(_Lesson(lora_model, config, prompt, replies[:16:2], replies[1:16:2]))
    lora_model.save(folder / "adapter")

    def reopen() -> Reopened:
        precision = runtime.FOUR_BIT if runtime.hardware().has_four_bit else ""
        model = LanguageModel.open(name, folder / "adapter", precision)
        generations: dict[int, Generation] = {}
        model.generate([prompt, prompt + replies[0][:2]], generations.update, max_tokens=WORDS_PER_TEXT)
        return Reopened(model.precision, lambda: score(model))

    def prefers_warmth(after: Outputs) -> bool:
        gains = after - before
        return bool(gains[IS_WARM].mean() - gains[~IS_WARM].mean() >= MIN_GAIN)

    return Trained(reopen, prefers_warmth)


# `blend` is the networks of `quick` and `finetune`, and `logistic` and `svm` have none.
CHECKS: dict[str, Callable[[Path], Trained]] = {
    "quick": _frozen_encoder,
    "bilstm": partial(_classifier, "bilstm"),
    "finetune": partial(_classifier, "bert"),
    "ensemble": partial(_classifier, "deberta-v2"),
    "lora": partial(_classifier, "llama"),
    "sft": partial(_responder, _sft),
    "dpo": partial(_responder, _dpo),
    "muffin": partial(_responder, _muffin),
    "emotion-reward": partial(_responder, _emotion_reward),
}


def check(recipe: str) -> RecipeResult:
    """Raises if the recipe fails to run, to learn, or to agree with float32."""
    runtime.release()
    if runtime.device() == "cuda":
        torch.cuda.reset_peak_memory_stats()
    with TemporaryDirectory() as folder:
        started_at = time.perf_counter()
        trained = CHECKS[recipe](Path(folder))
        training_seconds = time.perf_counter() - started_at
        reopened = trained.reopen()
        # The first pass pays for starting kernels, and is not timed.
        outputs = reopened.score()
        started_at = time.perf_counter()
        reopened.score()
        scoring_seconds = time.perf_counter() - started_at
        peak_bytes = _peak_bytes()
        with runtime.using(REFERENCE):
            reference = trained.reopen().score()
    if not trained.has_learnt(outputs):
        raise runtime.Unavailable("It failed to learn a task that it should.")
    agreement = float(
        np.corrcoef([np.ravel(rows - rows.mean(axis=0)) for rows in (outputs, reference)])[0, 1]
    )
    if not agreement >= MIN_AGREEMENT:
        raise runtime.Unavailable(f"Its outputs correlate only {agreement:.2f} with those of float32.")
    return {
        "recipe": recipe,
        "precision": reopened.precision,
        "agreement": round(agreement, 4),
        "training_seconds": round(training_seconds, 1),
        "texts_per_second": round(TEXT_COUNT / scoring_seconds),
        "peak_megabytes": round(peak_bytes / 1024**2),
    }


def check_all() -> Iterator[RecipeResult]:
    for recipe in CHECKS:
        try:
            yield check(recipe)
        except Exception as error:  # One recipe's fault must not hide how the others do.
            logger.exception("The self-check of %s failed", recipe)
            yield {"recipe": recipe, "error": f"{type(error).__name__}: {error}"}


def _peak_bytes() -> int:
    """Only CUDA keeps a peak that can be reset. Elsewhere it is what the driver holds, or the process's own peak."""
    if runtime.device() == "cuda":
        return int(torch.cuda.max_memory_allocated())
    if runtime.device() == "mps":
        return int(torch.mps.driver_allocated_memory())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

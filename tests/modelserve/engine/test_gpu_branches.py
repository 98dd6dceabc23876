"""What a GPU would run, with tiny models."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from modelserve.classifiers.recipes import RECIPES
from modelserve.engine import fitting, recipe_checks, runtime, tiny_models, tuning
from modelserve.engine.classifier import Classifier
from modelserve.engine.language import LanguageModel
from modelserve.engine.memory import Example

pytestmark = pytest.mark.usefixtures("like_a_gpu")

PRECISIONS = {"quick": "bfloat16", "bilstm": "float32", "finetune": "bfloat16", "ensemble": "bfloat16"}


def train_config(folder):
    return tuning.TrainConfig(2, 0.01, 0, folder, None, float("inf"), lambda _: None, lambda _: None)


@pytest.mark.parametrize("recipe", recipe_checks.CHECKS)
def test_recipe_learns_and_reopens_and_agrees_with_float32(recipe):
    result = recipe_checks.check(recipe)
    assert result["precision"] == PRECISIONS.get(recipe, "4-bit")
    assert result["agreement"] > 0.9


def test_every_classifier_recipe_with_a_network_of_its_own_is_checked():
    assert RECIPES.keys() - recipe_checks.CHECKS.keys() == {"logistic", "svm", "blend"}


def test_check_fails_a_recipe_whose_adapter_is_its_base(monkeypatch):
    monkeypatch.setattr(tuning, "train_sft", lambda *_: [])
    monkeypatch.setattr(recipe_checks, "CHECKS", {"sft": recipe_checks.CHECKS["sft"]})
    assert list(recipe_checks.check_all()) == [
        {"recipe": "sft", "error": "Unavailable: It failed to learn a task that it should."}
    ]


def test_lora_version_reopens_with_the_scores_that_it_was_calibrated_on(tmp_path):
    name = tiny_models.save(tmp_path / "base", "llama")
    trained = Classifier.new(name, ["Cold", "Warm"], many=False, seed=0, lora=True)
    tokens = trained.tokens([("", text) for text in recipe_checks.TEXTS[:8]])
    trained.save(tmp_path / "version")
    assert "quantization_config" in json.loads((tmp_path / "version" / "config.json").read_text())
    scores = [
        fitting.scores(network, tokens, list(range(8)))
        for network in (trained, Classifier.open(tmp_path / "version"))
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.02)


def test_lora_version_from_a_cpu_is_not_rounded_to_four_bits_on_a_gpu(tmp_path):
    name = tiny_models.save(tmp_path / "base", "llama")
    with runtime.using(recipe_checks.REFERENCE):
        Classifier.new(name, ["Cold", "Warm"], many=False, seed=0, lora=True).save(tmp_path / "version")
    assert runtime.precision_of(Classifier.open(tmp_path / "version").module) == "float32"


def test_card_without_bfloat16_trains_a_classifier():
    with runtime.using(replace(runtime.hardware(), dtype=torch.float16)):
        assert recipe_checks.check("lora")["precision"] == "4-bit"


def test_tuning_uses_one_gpu_when_two_are_visible(tmp_path, monkeypatch):
    set_up = transformers.TrainingArguments.__post_init__

    def set_up_with_two_gpus(arguments):
        set_up(arguments)
        arguments._n_gpu = 2

    monkeypatch.setattr(transformers.TrainingArguments, "__post_init__", set_up_with_two_gpus)
    lora_model = tuning.LoraModel(tiny_models.save(tmp_path, "llama"), None, example=Example(4, 4), seed=0)
    tuning.train_sft(lora_model, [((7, 8), (9, 10))], train_config(tmp_path))
    assert lora_model.has_changed()


def test_mixture_of_experts_is_tuned_with_its_experts_in_16_bits(tmp_path):
    name = tiny_models.save(tmp_path / "base", "mixtral", num_local_experts=2, num_key_value_heads=2)
    lora_model = tuning.LoraModel(name, None, example=Example(4, 4), seed=0)
    assert {weight.dtype for weight in lora_model.wrapped.parameters() if weight.ndim == 3} == {
        torch.bfloat16
    }
    pairs = [((7, 8), (9, 10))]
    tuning.train_sft(lora_model, pairs, train_config(tmp_path))
    lora_model.save(tmp_path / "adapter")
    before, after = (
        LanguageModel.open(name, adapter, "4-bit").log_likelihoods(pairs, lambda _: None)
        for adapter in (None, tmp_path / "adapter")
    )
    assert np.all(after > before + 0.5)


def test_trl_keeps_its_own_choice_of_padding(tmp_path, monkeypatch):
    passed = []
    build = tuning.arguments
    monkeypatch.setattr(
        tuning, "arguments", lambda *args, **kwargs: passed.append(kwargs) or build(*args, **kwargs)
    )
    monkeypatch.setattr(tuning, "train", lambda *_: [])
    name = tiny_models.save(tmp_path, "llama")
    for train, example in [(tuning.train_sft, ((7,), (8,))), (tuning.train_dpo, ((7,), (8,), (9,)))]:
        train(tuning.LoraModel(name, None, example=Example(4, 4), seed=0), [example], train_config(tmp_path))
    assert ["pad_to_multiple_of" in settings for settings in passed] == [False, False]

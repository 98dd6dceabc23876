"""What fits on a card, and at which precision."""

import pytest
import torch
import transformers

from modelserve.engine import memory, model_loading, runtime, tiny_models
from modelserve.engine.hardware import Hardware
from modelserve.engine.memory import GB, Example
from modelserve.llm import local

# The sizes of Qwen2.5-7B and of Qwen3-30B-A3B.
DENSE = transformers.Qwen2Config(
    vocab_size=152_064,
    hidden_size=3_584,
    intermediate_size=18_944,
    num_hidden_layers=28,
    num_attention_heads=28,
    num_key_value_heads=4,
)
MIXTURE = transformers.Qwen3MoeConfig(num_hidden_layers=48, head_dim=128)


@pytest.fixture
def card(monkeypatch):
    """Gives a function that sets the GB that the driver calls free, and those in torch's cache."""

    def set_memory(free, cached=0):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free * GB, 80 * GB))
        monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: cached * GB)
        monkeypatch.setattr(torch.cuda, "memory_allocated", lambda: 0)

    with runtime.using(Hardware("cuda", torch.bfloat16, "A stand-in", has_four_bit=True)):
        yield set_memory


def saved(config, folder):
    config.save_pretrained(folder)
    return str(folder)


def test_memory_in_torchs_cache_counts_as_free(card, tmp_path):
    card(free=8, cached=15)
    assert model_loading.best_precision([saved(DENSE, tmp_path)]) == "bfloat16"


def test_compared_models_share_the_precision_that_the_largest_needs(card, tmp_path):
    card(free=15)
    small = tiny_models.save(tmp_path / "small", "llama")
    assert local.common_precision([small]) == "bfloat16"
    assert local.common_precision([small, saved(DENSE, tmp_path / "large")]) == "4-bit"


def test_model_is_refused_and_not_rounded_when_its_precision_is_fixed(card, tmp_path):
    card(free=15)
    with pytest.raises(runtime.Unavailable, match=r"needs about 16\.3 GB of GPU memory"):
        model_loading.load(saved(DENSE, tmp_path), "bfloat16")


@pytest.mark.parametrize(
    ("example", "micro_batch"),
    [(Example(2_000, 256), 4), (Example(2_000, 256, 2), 2), (Example(2_000, 256, 11, shares_prompt=True), 1)],
    ids=["sft", "dpo", "muffin"],
)
def test_7b_model_is_tuned_on_a_16_gb_card(card, tmp_path, example, micro_batch):
    card(free=14.5)
    assert model_loading.plan_training(saved(DENSE, tmp_path), example) == ("4-bit", micro_batch)


def test_experts_count_at_16_bits_since_they_are_not_quantised(card, tmp_path):
    card(free=40)
    with pytest.raises(runtime.Unavailable, match=r"needs about 6\d\.\d GB"):
        model_loading.load(saved(MIXTURE, tmp_path), "4-bit")


def test_estimate_matches_what_bitsandbytes_holds(like_a_gpu, tmp_path):
    name = tiny_models.save(tmp_path, "mixtral", num_local_experts=2, num_key_value_heads=2)
    estimate = memory.weight_bytes(transformers.AutoModelForCausalLM.from_pretrained(name), "4-bit")
    held = model_loading.load(name, "4-bit").get_memory_footprint()
    assert estimate / memory.HEADROOM == pytest.approx(held, rel=0.03)

import pytest
import torch

from modelserve.engine import runtime
from modelserve.engine.hardware import Hardware


@pytest.fixture
def like_a_gpu(monkeypatch):
    """The branches that CUDA takes (4 bits, bfloat16, checkpointing, micro-batches), on bitsandbytes' CPU backend."""
    # With AVX-512, that backend repacks the weights for inference into a layout that a GPU never has.
    monkeypatch.setattr("bitsandbytes.nn.modules.has_avx512bf16", lambda: False)
    with runtime.using(Hardware("cpu", torch.bfloat16, "A stand-in", has_four_bit=True)):
        yield

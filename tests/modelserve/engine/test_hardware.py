"""Which device a worker picks, and what it says about it."""

import warnings

import pytest
import torch

from modelserve.engine import hardware

detect = hardware.detect.__wrapped__


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch, tmp_path):
    monkeypatch.delenv("CONGRUENCE_DEVICE", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(hardware, "NVIDIA_DRIVER", tmp_path / "nvidiactl")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


def test_machine_without_a_gpu_is_no_fallback():
    assert (detect().device, detect().reason, detect().is_fallback) == ("cpu", "No GPU was found.", False)


def test_old_driver_is_named(monkeypatch):
    hardware.NVIDIA_DRIVER.touch()
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(
        torch.cuda,
        "is_available",
        lambda: warnings.warn("The NVIDIA driver on your system is too old", stacklevel=1),
    )
    found = detect()
    assert (found.device, found.is_fallback) == ("cpu", True)
    assert "a driver for CUDA 13.0" in found.reason and "too old" in found.reason


def test_torch_without_cuda_is_named(monkeypatch):
    hardware.NVIDIA_DRIVER.touch()
    monkeypatch.setattr(torch.version, "cuda", None)
    assert detect().is_fallback and "has no CUDA" in detect().reason


def test_card_that_runs_no_kernel_is_not_used(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert detect().is_fallback and "no kernel image" in detect().reason


def test_apples_gpu_is_used_unless_the_cpu_is_asked_for(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (detect().device, detect().has_four_bit) == ("mps", False)
    monkeypatch.setenv("CONGRUENCE_DEVICE", "cpu")
    assert detect().device == "cpu"

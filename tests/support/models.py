"""Language models for tests."""

from contextlib import contextmanager
from unittest import mock

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from modelserve.engine import runtime
from modelserve.engine.hardware import Hardware

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
CORPUS = [
    "You are not alone. That sounds hard, and I am sorry.",
    "Answer: Yes No Mild Severe 0 1 2 3 4 5 6 7 8 9",
]


@contextmanager
def like_a_gpu():
    """The branches that CUDA takes (4 bits, bfloat16, checkpointing, micro-batches), on bitsandbytes' CPU backend."""
    # With AVX-512, that backend repacks the weights for inference into a layout that a GPU never has.
    with (
        mock.patch("bitsandbytes.nn.modules.has_avx512bf16", lambda: False),
        runtime.using(Hardware("cpu", torch.bfloat16, "A stand-in", has_four_bit=True)),
    ):
        yield


def tiny(folder, kind="llama"):
    """A real architecture with random weights, and SmolLM2's chat template over a few hundred tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL).train_new_from_iterator(
        CORPUS, 330, initial_alphabet=list(ByteLevel.alphabet())
    )
    ids = {
        "vocab_size": len(tokenizer),
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    }
    torch.manual_seed(0)
    if kind == "t5":
        tokenizer.chat_template = None
        config = transformers.T5Config(
            d_model=32, d_kv=16, d_ff=64, num_layers=2, num_heads=2, decoder_start_token_id=0, **ids
        )
        model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    else:
        more = {"llama": {}, "mistral": {"sliding_window": 8}}[kind]
        config = transformers.AutoConfig.for_model(
            kind,
            num_key_value_heads=1,
            max_position_embeddings=4_096,
            initializer_range=0.2,
            **SIZE,
            **ids,
            **more,
        )
        model = transformers.AutoModelForCausalLM.from_config(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)

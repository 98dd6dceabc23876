"""Real architectures with random weights and a vocabulary of made-up words, for checks that download nothing."""

from pathlib import Path

import tokenizers
import torch
import transformers

# The words of two classes of text.
WARM_WORDS = [f"warm{number}" for number in range(12)]
COLD_WORDS = [f"cold{number}" for number in range(12)]
ROLE_TOKENS = ["<system>", "<user>", "<assistant>", "<end>"]
CHAT_TEMPLATE = (
    "{% for message in messages %}<{{ message.role }}> {{ message.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}<assistant> {% endif %}"
)
SIZE = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODERS = ("bert", "deberta-v2")


def save(folder: Path, model_type: str, **settings: int) -> str:
    """Writes an encoder or a causal language model, and returns the name by which it loads."""
    words = ["<pad>", "<unk>", "<eos>", *ROLE_TOKENS, *WARM_WORDS, *COLD_WORDS]
    backend = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="<unk>")
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    backend.post_processor = tokenizers.processors.TemplateProcessing(single="$A", pair="$A $B")
    backend.add_special_tokens(ROLE_TOKENS)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        unk_token="<unk>",
        eos_token="<eos>",
        chat_template=CHAT_TEMPLATE,
    )
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(words),
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        bos_token_id=None,
        initializer_range=0.05,
        **SIZE | settings,
    )
    torch.manual_seed(0)
    model_class = transformers.AutoModel if model_type in ENCODERS else transformers.AutoModelForCausalLM
    model_class.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)

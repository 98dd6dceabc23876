"""Conversations under the chat templates that TRL bundles."""

import re
from pathlib import Path

import pytest
import tokenizers
import transformers
import trl

from modelserve.engine.chat import THINKING_MARKS, Chat

FOLDER = Path(trl.__file__).parent / "chat_templates"
# These take only lists of images and text, for models that no recipe loads.
FOR_IMAGES = {"idefics2", "idefics3", "llava_next", "smolvlm"}
TEMPLATES = sorted(
    {path.stem for path in FOLDER.glob("*.jinja") if "_training" not in path.stem} - FOR_IMAGES
)
CONTROL_TOKEN = re.compile(r"<[|\uff5c][^<>\s'\"]+>|<[a-z_]+\|>|<\w+_of_\w+>|</?think>")


def chat_for(template_name):
    """A tokenizer of single bytes, in which the template's marks are control tokens."""
    template = (FOLDER / f"{template_name}.jinja").read_text()
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(
        tokenizers.models.BPE({byte: index for index, byte in enumerate(alphabet)}, [])
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    backend.add_special_tokens(sorted(set(CONTROL_TOKEN.findall(template))))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<bos>", eos_token="<eos>", chat_template=template
    )
    return Chat(tokenizer, is_encoder_decoder=False)


def rendered(chat, *roles, opening=""):
    messages = [{"role": role, "content": f"turn{number}"} for number, role in enumerate(roles)]
    return chat.tokenizer.decode(chat.prompt(messages, opening))


@pytest.mark.parametrize("name", TEMPLATES)
def test_template_keeps_every_turn_apart_and_leaves_no_reasoning_open(name):
    chat = chat_for(name)
    for roles in [
        ("system", "user", "assistant", "user"),
        ("system", "assistant", "user"),
        ("assistant", "user"),
    ]:
        text = rendered(chat, *roles)
        # Mistral's own templates move the system prompt to the last turn.
        assert sorted(map(int, re.findall(r"turn(\d)", text))) == list(range(len(roles)))
        assert "\n\nUser: " not in text
        after_last_turn = text.rpartition(f"turn{len(roles) - 1}")[2]
        for opening, closing in THINKING_MARKS.items():
            assert after_last_turn.rfind(opening) <= after_last_turn.rfind(closing)
    assert chat.text(chat.reply("That sounds hard.")) == "That sounds hard."


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("gemma", "<end_of_turn>"),
        ("gemma3", "<end_of_turn>"),
        ("gemma4", "<turn|>"),
        ("llama3_1", "<|eot_id|>"),
        ("phi3", "<|end|>"),
        ("mistral", "<eos>"),
        ("glm4moe", "<|user|>"),
        ("gptoss", "<|return|>"),
    ],
)
def test_reply_is_learnt_with_the_templates_end_of_turn(name, end):
    chat = chat_for(name)
    assert chat.tokenizer.decode(chat.reply("Yes")) == f"Yes{end}"


def test_gemma_2_gets_the_system_prompt_in_its_first_turn():
    assert rendered(chat_for("gemma"), "system", "user", "assistant", "user") == (
        "<bos><start_of_turn>user\nturn0\n\nturn1<end_of_turn>\n<start_of_turn>model\nturn2<end_of_turn>\n"
        "<start_of_turn>user\nturn3<end_of_turn>\n<start_of_turn>model\n"
    )


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("deepseek_r1_distill", "<think>\n\n</think>\n\nAnswer:"),
        ("qwen3_thinking_2507", "<think>\n\n</think>\n\nAnswer:"),
        ("gptoss", "assistant<|channel|>final<|message|>Answer:"),
        ("qwen2_5", "assistant\nAnswer:"),
    ],
)
def test_options_are_scored_where_the_answer_goes(name, ending):
    assert rendered(chat_for(name), "user", opening="Answer:").endswith(ending)


@pytest.mark.parametrize(
    ("written", "reply"),
    [("<think>They seem sad. I should", ""), ("They seem sad.</think> I am sorry.", "I am sorry.")],
)
def test_reasoning_is_never_the_reply(written, reply):
    chat = chat_for("qwen3")
    assert chat.text(chat.tokenizer.encode(written)) == reply

"""DeBERTa-v3 is published as `.bin` weights and a SentencePiece model."""

import io
import json
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers

from modelserve.classifiers.recipes import RECIPES
from modelserve.engine import fitting, runtime, tiny_models
from modelserve.engine.classifier import Classifier

PRESET = RECIPES["ensemble"].defaults["models"]


def publish(name):
    folder = Path(name)
    folder.mkdir(parents=True)
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["that sounds hard", "you are not alone"]),
        model_writer=pieces,
        vocab_size=40,
        hard_vocab_limit=False,
        pad_id=0,
        bos_id=1,
        eos_id=2,
        unk_id=3,
        pad_piece="[PAD]",
        bos_piece="[CLS]",
        eos_piece="[SEP]",
        unk_piece="[UNK]",
        minloglevel=2,
    )
    (folder / "spm.model").write_bytes(pieces.getvalue())
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False, "vocab_type": "spm"}))
    config = transformers.DebertaV2Config(
        vocab_size=48,
        relative_attention=True,
        pos_att_type=["p2c", "c2p"],
        pooler_hidden_size=64,
        **tiny_models.SIZE,
    )
    config.save_pretrained(folder)
    torch.save(transformers.DebertaV2Model(config).state_dict(), folder / "pytorch_model.bin")


@pytest.mark.parametrize("name", PRESET)
def test_models_of_the_published_ensemble_load_by_name_and_are_saved_without_a_pickle(
    name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    publish(name)
    with runtime.using(runtime.Hardware("cpu", torch.float32, "CPU")):
        member = Classifier.new(name, ["No", "Yes"], many=False, seed=0, lora=False)
        member.save(tmp_path / "version")
        reopened = Classifier.open(tmp_path / "version")
        pairs = [("that sounds hard", "you are not alone")]
        assert reopened.tokenizer.decode(reopened.tokens(pairs)[0], skip_special_tokens=True) == " ".join(
            pairs[0]
        )
        before, after = (
            fitting.scores(network, network.tokens(pairs), [0]) for network in (member, reopened)
        )
    assert after == pytest.approx(before, abs=1e-5)
    assert not list((tmp_path / "version").glob("*.bin"))


def test_anyone_elses_pickle_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    publish("someone/deberta")
    with pytest.raises(runtime.Unavailable, match="needs safetensors weights"):
        Classifier.new("someone/deberta", ["No", "Yes"], many=False, seed=0, lora=False)

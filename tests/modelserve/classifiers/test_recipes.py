"""Every recipe, on real architectures with tiny random weights."""

import io
import json
import zipfile

import numpy as np
import pytest
import torch
import transformers
from django.conf import settings
from huggingface_hub.errors import GatedRepoError

from annotation.core import storage
from annotation.core.errors import Refused
from modelserve.classifiers import versions
from modelserve.engine import classifier, fitting, runtime, selftest
from modelserve.text import passages
from modelserve.text.features import Features
from modelserve.training import scheduling
from tests.modelserve.conftest import posts, train
from tests.support import cast

pytestmark = pytest.mark.django_db
SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
CONFIGS = {
    "bert": (transformers.BertConfig, {}),
    "deberta": (transformers.DebertaV2Config, {"relative_attention": True, "pooler_hidden_size": 32}),
    "qwen": (transformers.Qwen2Config, {"num_key_value_heads": 2}),
}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    tokenizer = transformers.AutoTokenizer.from_pretrained(settings.ENCODER)
    folders = {}
    for name, (config, options) in CONFIGS.items():
        folders[name] = str(tmp_path_factory.mktemp(name))
        torch.manual_seed(0)
        transformers.AutoModel.from_config(
            config(vocab_size=len(tokenizer), **SIZE, **options)
        ).save_pretrained(folders[name])
        if name == "qwen":
            letters = {
                letter: number for number, letter in enumerate("abcdefghijklmnopqrstuvwxyzDI0123456789")
            }
            transformers.Qwen2Tokenizer(vocab=letters, merges=[]).save_pretrained(folders[name])
        else:
            tokenizer.save_pretrained(folders[name])
    return folders


@pytest.fixture
def labelled():
    return cast.study(posts(70) + posts(10, 70, reference=True) + posts(6, 80, answered=False))


@pytest.mark.parametrize(
    ("recipe", "models"),
    [
        ("quick", []),
        ("logistic", []),
        ("svm", []),
        ("bilstm", []),
        ("finetune", ["bert"]),
        ("blend", ["bert"]),
        ("ensemble", ["deberta", "bert"]),
        ("lora", ["qwen"]),
    ],
)
def test_recipe_learns_and_its_saved_weights_say_the_same(labelled, tiny, recipe, models):
    rater = train(labelled, recipe=recipe, models=[tiny[name] for name in models], epochs=8, rate=5e-3)
    assert (rater.live, rater.scores["macro_f1"]["value"], rater.suggestions.count()) == (True, 1, 86)
    item = cast.item_numbered(labelled, 71).pk
    again = versions.load_version(rater).suggest([item], Features(labelled))[item]["1"]["probabilities"]
    assert again == pytest.approx(rater.suggestions.get(item=item).values["1"]["probabilities"], abs=0.02)
    names = [name for name in storage.names(rater.folder) if not name.endswith((".json", ".md"))]
    assert names and all(name.endswith(".safetensors") for name in names)


def test_download_loads_in_plain_transformers_and_gives_the_same_scores(labelled, tiny, tmp_path):
    rater = train(labelled, recipe="finetune", models=[tiny["bert"]], epochs=2, rate=5e-3)
    response = cast.owner(labelled).get(f"models/{rater.pk}/weights")
    zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content))).extractall(tmp_path)
    assert json.loads((tmp_path / "congruence.json").read_text())["labels"] == ["Mild", "Severe"]
    assert not (tmp_path / storage.SNAPSHOT).exists()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path)(
        "what came before", "a small worry", return_tensors="pt"
    )
    ours = versions.load_version(rater).model.scores(
        [passages.Passage("a small worry", "what came before", "")], None
    )
    assert ours == pytest.approx(model(**tokens).logits.detach().numpy(), abs=0.03)


@pytest.mark.parametrize(("least_correlation", "is_kept"), [(0.98, True), (1.01, False)])
def test_eight_bit_copy_scores_on_a_cpu_only_if_it_follows_the_network(
    labelled, tiny, monkeypatch, least_correlation, is_kept
):
    monkeypatch.setattr(runtime, "device", lambda: "cpu")
    monkeypatch.setattr(classifier, "MIN_INT8_WEIGHTS", 0)
    monkeypatch.setattr(classifier, "MIN_INT8_CORRELATION", least_correlation)
    rater = train(labelled, recipe="finetune", models=[tiny["bert"]], epochs=8, rate=5e-3)
    [member] = versions.load_version(rater).model.members
    assert (member.int8 is not None, rater.scores["macro_f1"]["value"]) == (is_kept, 1)
    tokens = member.tokens(
        [("", "my father died"), ("what came before", "a small worry about the late bus"), ("", "")]
    )
    served = fitting.scores(member, tokens, [0, 1, 2])
    member.int8 = None
    assert served == pytest.approx(fitting.scores(member, tokens, [0, 1, 2]), abs=0.25)


def test_old_context_is_dropped_before_the_reply(tiny):
    model = classifier.Classifier.new(tiny["bert"], ["a", "b"], many=False, seed=0, lora=False)
    [tokens] = model.tokens([("old " * 400 + "recent", "reply " * 200 + "end")])
    words = model.tokenizer.convert_ids_to_tokens(tokens)
    assert (len(words), words.count("reply"), words[-2], words[words.index("[SEP]") - 1]) == (
        classifier.MAX_TOKENS,
        200,
        "end",
        "recent",
    )


def test_out_of_memory_halves_the_batch_and_loses_nothing():
    done = []

    def work(rows):
        if len(rows) > 3:
            raise torch.OutOfMemoryError
        done.extend(rows)

    runtime.in_batches(range(20), [[1] * 5] * 20, work)
    assert sorted(done) == list(range(20))


def test_focal_loss_matches_its_formula():
    loss = fitting.focal_loss(torch.tensor([[0.8, 0.2]]).log(), torch.tensor([[1.0, 0.0]]), many=False)
    assert float(loss) == pytest.approx(-(0.2**2) * np.log(0.8), rel=1e-4)


def test_gated_model_says_what_to_do():
    with pytest.raises(runtime.Unavailable, match=r"is gated.*HF_TOKEN"), runtime.loading("someone/model"):
        raise OSError("no") from GatedRepoError.__new__(GatedRepoError)


def test_wrong_number_of_models_is_refused(labelled):
    with pytest.raises(Refused, match="two models or more"):
        scheduling.retrain(study=labelled, recipe="ensemble", models=["one/model"])


def test_only_an_admin_names_a_folder(labelled, tiny):
    response = cast.owner(labelled).post("raters", recipe="finetune", models=tiny["bert"])
    assert (response.status_code, "Only an admin" in response.json()["detail"]) == (400, True)


def test_self_test_learns_and_reports_speed():
    report = selftest.run()
    assert report["trains_per_second"] > 0 and report["labels_per_second"] > 0

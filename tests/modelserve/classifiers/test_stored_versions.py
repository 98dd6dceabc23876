"""Versions that the last release trained still load, and give the probabilities that they gave then."""

import json
import zipfile
from pathlib import Path

import pytest
import torch

from annotation.core import storage
from annotation.labels import raters
from annotation.models import Item
from modelserve.classifiers import versions
from modelserve.engine import runtime
from modelserve.text.features import Features
from tests.support import cast

pytestmark = pytest.mark.django_db

# Each folder in it has a version's files, and `expected.json` its settings and what it said of `chats(6, 40)`.
STORED = Path(__file__).parents[2] / "stored" / "versions-1.zip"
CODEBOOKS = {
    "dialogue": cast.CONCERN,
    "turn": "questions: [{name: concern, kind: choice, about: turn, role: supporter, options: [Mild, Severe]}]",
}
TROUBLES = ["The bus was late again. It is a small thing.", "My father died. I cannot stop crying."]
REPLIES = ["That is a nuisance. Was it raining?", "I am so sorry. Take all the time you need.", "Go on."]


def chats(count, start=0):
    return [
        cast.dialogue(
            number,
            turns=[
                {"role": "seeker", "text": f"{TROUBLES[number % 2]} It is day {number}."},
                {"role": "supporter", "text": REPLIES[number % 3 and number % 2]},
                {"role": "seeker", "text": "Thank you for listening."},
                {"role": "supporter", "text": REPLIES[number % 3]},
            ],
        )
        for number in range(start, start + count)
    ]


def probabilities(rater):
    item_ids = list(
        Item.objects.filter(round__study=rater.study).order_by("dialogue").values_list("pk", flat=True)
    )
    suggestions = versions.load_version(rater).suggest(item_ids, Features(rater.study))
    return [cell["probabilities"]["2"] for item in item_ids for _, cell in sorted(suggestions[item].items())]


@pytest.mark.parametrize("about", CODEBOOKS)
@pytest.mark.parametrize("recipe", ["quick", "logistic", "finetune"])
def test_released_version_scores_as_it_did(recipe, about, tmp_path, monkeypatch):
    if recipe == "finetune":
        # Its few, large weights would magnify the rounding of bfloat16.
        monkeypatch.setattr(runtime, "precision", lambda: torch.float32)
    zipfile.ZipFile(STORED).extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())[f"{recipe}-{about}"]
    study = cast.study(chats(6, 40), CODEBOOKS[about])
    rater = raters.register(
        study=study,
        question=study.codebook.questions[0],
        recipe=recipe,
        settings=expected["settings"],
        folder=f"raters/released-{study.pk}",
    )
    storage.store(tmp_path / f"{recipe}-{about}", rater.folder)
    # Processors differ in the precision that they compute in.
    assert probabilities(rater) == pytest.approx(expected["probabilities"], abs=0.02)

"""A study in another language is offered a multilingual encoder, and one setting gives it."""

import pytest

from annotation.core.language import is_other_than_english
from tests.modelserve.conftest import drain, posts
from tests.support import cast

pytestmark = pytest.mark.django_db
SPANISH = {
    "Mild": "Hoy he perdido el autobús y llegué tarde",
    "Severe": "Mi padre ha muerto y no dejo de llorar",
}


@pytest.mark.parametrize(
    ("text", "is_other"),
    [
        ("I can't sleep, and I don't know what to do about it.", False),
        ("Ich kann nicht schlafen, und ich weiß nicht, was ich tun soll.", True),
        ("Ik kan niet slapen, en ik weet niet wat ik moet doen.", True),
        (
            "\u7720\u308c\u306a\u3044\u3002\u3069\u3046\u3057\u305f\u3089\u3044\u3044\u304b\u5206\u304b\u3089\u306a\u3044",
            True,
        ),
    ],
)
def test_language_is_told_from_enough_text(text, is_other):
    assert (is_other_than_english([text] * 20), is_other_than_english([text])) == (is_other, False)


def test_first_import_proposes_the_multilingual_encoder_and_one_button_takes_it(settings, tmp_path):
    # The tests' small encoder stands in for the multilingual one, and the English ones cannot be loaded.
    settings.MULTILINGUAL_ENCODER = settings.SENTENCE_ENCODER
    settings.ENCODER = settings.SENTENCE_ENCODER = str(tmp_path)
    records = posts(16) + posts(6, 16, reference=True)
    for number, record in enumerate(records):
        record["turns"][0]["text"] = f"{SPANISH[record['answers'][0]['value']]}, día {number}."
    study = cast.study()
    assert "does not look English" in cast.load(study, records[:20])["message"]
    assert "English" not in cast.load(study, records[20:])["message"]
    owner = cast.owner(study)
    assert "Use the multilingual encoder" in owner.get("models").content.decode()
    owner.send("models/retrain", language="other")
    drain(study)
    rater = study.raters.get(live=True)
    assert rater.settings["encoder"] == rater.settings["sentence_encoder"] == settings.MULTILINGUAL_ENCODER
    assert rater.scores["macro_f1"]["value"] == 1
    assert "Use the multilingual encoder" not in owner.get("models").content.decode()

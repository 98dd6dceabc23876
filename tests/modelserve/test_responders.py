import json

import pytest

from annotation.errors import Refused
from modelserve.language.requests import CUT_OFF, Reply
from modelserve.responders.writing import finished
from reviews.exports import archive
from tests.support import cast
from tests.support.servers import completion

CODEBOOK = """
questions:
  - {name: warm, kind: choice, about: reply, options: ["Yes", "No"]}
  - {name: tone, kind: rating, scale: [1, 3], about: turn, role: supporter, optional: true}
  - {name: best, kind: preference}
"""


@pytest.fixture
def study(server):
    server.script = lambda text, body: completion(f"Written {body['seed']} for {text}.")
    made = cast.study(cast.dialogues(4), CODEBOOK, overlap=1)
    cast.run(made, "responder", name="secret-model", endpoint="hosted", system="Be kind.", temperature=0.5)
    return made


def prefers_the_model(item):
    model = [text.startswith("Written") for text in item["candidates"]]
    return {f"1c{place}": 2 - is_model for place, is_model in enumerate(model)} | {"3": model.index(True)}


def test_replies_join_an_unstarted_round_blind_beside_the_dialogues_own(server, study):
    assert cast.run(study, "respond", responder="secret-model", count=2)["replies"] == 8
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Be kind."}
    assert "Reply" not in str(server.requests) and study.rounds.count() == 1
    items = cast.Person(study, "A").work(values=prefers_the_model)
    for item in items:
        n = cast.number_of(item)
        assert len(item["turns"]) == 1 and "secret" not in str(item) and "human" not in str(item)
        assert sorted(item["candidates"]) == [
            f"Reply {n}",
            f"Written 0 for Post {n}.",
            f"Written 1 for Post {n}.",
        ]
    rates = cast.tables(cast.owner(study), "findings")["Rates of warm by reply source"]
    assert [rates[source]["Yes"]["numbers"]["value"] for source in ("human", "secret-model")] == [0, 1]
    with pytest.raises(Refused, match="has replied to these already"):
        cast.run(study, "respond", responder="secret-model", count=2)


def test_once_labelling_has_begun_they_form_a_round_that_survives_export_and_archive(study, tmp_path):
    a = cast.Person(study, "A")
    a.work(values={"1": 1, "2t1": 3})
    assert cast.run(study, "respond", responder="secret-model")["round"] == "Replies of secret-model"
    assert len(a.work(values=prefers_the_model)) == 4
    cast.run(study, "responder", name="later", endpoint="hosted", seed=5)
    cast.run(study, "respond", responder="later", size=2)
    assert [[len(i.candidates) for i in round.items.all()] for round in study.rounds.all()] == [
        [0] * 4,
        [2] * 4,
        [3] * 2,
    ]
    pairs = [json.loads(line) for line in cast.export(study, "pairs").splitlines()]
    assert [pair["rejected"][0]["content"] for pair in pairs] == [f"Reply {n}" for n in range(4)]
    assert cast.load(study, cast.dialogues(4))["known_dialogues"] == 4

    copy = cast.study(cast.exported(study), CODEBOOK, slug="copy")
    (path := tmp_path / "study.zip").write_bytes(cast.export(study, "archive"))
    restored = archive.restore(slug="restored", path=path)
    assert cast.exported(copy) == cast.exported(study) == cast.exported(restored)
    assert restored.responders.get(name="later").settings["seed"] == 5


def test_reply_that_is_refused_or_has_no_whole_sentence_is_counted_and_left_out(server, study):
    answers = [
        completion("One. And tw", "length"),
        completion("And tw", "length"),
        completion("", "content_filter"),
        completion("Hi"),
    ]
    server.script = lambda text, body: answers[int(text[-1])]
    message = cast.run(study, "respond", responder="secret-model")["message"]
    assert all(f"1 was {what}" in message for what in ("cut back", "missing (cut off)", "missing (refused)"))
    assert [[c["text"] for c in line["candidates"][1:]] for line in cast.exported(study)] == [
        ["One."],
        [],
        [],
        ["Hi"],
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Try these.\n1. Rest!\n2. Ea", "Try these.\n1. Rest!"),
        ('She said "no." And', 'She said "no."'),
        ("It is 3.5 ti", ""),
        ("<think>Hm. So", ""),
    ],
)
def test_reply_that_is_cut_off_ends_at_its_last_whole_sentence(text, kept):
    assert finished(Reply(text, fault=CUT_OFF)).text == kept


def test_only_an_admin_names_a_folder(study):
    response = cast.owner(study).post("run/responder", name="x", model="/models/other")
    assert response.status_code == 400 and "Only an admin" in response.json()["detail"]

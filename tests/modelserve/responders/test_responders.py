import json

import pytest

from annotation.core.errors import Refused
from annotation.jobs import runner
from modelserve.llm.requests import CUT_OFF, Reply
from modelserve.responders.refusals import is_refusal
from modelserve.responders.writing import clean_reply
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
    server.script = lambda text, body: completion(f"Written {body.get('seed', 0) % 100} for {text}.")
    new_study = cast.study(cast.dialogues(4), CODEBOOK, overlap=1)
    cast.run(
        new_study,
        "responder",
        name="secret-model",
        endpoint="hosted",
        system="Be kind.",
        temperature=0.5,
        seed=100,
    )
    return new_study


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
    assert clean_reply(Reply(text, fault=CUT_OFF)).text == kept


def test_only_an_admin_names_a_folder(study):
    response = cast.owner(study).post("run/responder", name="x", model="/models/other")
    assert response.status_code == 400 and "Only an admin" in response.json()["detail"]


def estimate(study, **form):
    response = (
        cast.owner(study).post("run/respond", responder="secret-model", estimate_only=True, **form).json()
    )
    return response.get("estimate") or response["detail"]


def test_owner_is_told_beforehand_who_has_seen_the_dialogues_own_replies(study):
    assert "seen" not in estimate(study) and "still shows" not in estimate(study)
    assert "The round Main still shows" in estimate(study, size=2)
    first, second = cast.people(study, "AB")
    [item] = first.work(1, values={"1": 1, "2t1": 3})
    second.work(values={"1": 1, "2t1": 3})
    assert "2 people have already seen" in estimate(study) and "will not be clean" in estimate(study)
    assert "still shows" not in estimate(study)
    assert "1 person has already seen" in estimate(study, ids=f"d{cast.number_of(item)}")
    assert "seen" not in estimate(study, own_source="")


def test_replies_that_were_only_ever_shown_blind_do_not_count_as_seen(study):
    cast.run(study, "respond", responder="secret-model")
    cast.Person(study, "A").work(values=prefers_the_model)
    assert "seen" not in estimate(study, count=2)


def test_no_reply_stands_alone_where_a_dialogue_ends_with_the_seeker(study):
    thanked, unanswered = cast.dialogues(2, 4)
    thanked["turns"].append({"role": "seeker", "text": "Thanks, bye"})
    del unanswered["turns"][1]
    cast.load(study, [thanked, unanswered])
    assert "replies to 5 dialogues" in estimate(study) and "1 dialogue is left out" in estimate(study)
    assert "empty the source" in estimate(study, ids="d5")
    assert "1 dialogue is left out" in cast.run(study, "respond", responder="secret-model")["message"]
    candidates = {
        line["id"]: [candidate["text"] for candidate in line["candidates"]] for line in cast.exported(study)
    }
    assert (candidates["d4"], candidates["d5"]) == (["Reply 4", "Written 0 for Post 4."], [])
    assert cast.run(study, "respond", responder="secret-model", ids="d5", own_source="")["replies"] == 1


@pytest.mark.parametrize("name", ["human", "Human", "(none)", "top comment", "peer", "Secret_Model"])
def test_responder_cannot_take_the_name_of_another_source(study, name):
    cast.load(study, [cast.dialogue(9, candidates=[{"source": "Top-comment", "text": "Hang on."}])])
    cast.launch(study, "respond", responder="secret-model", own_source="peer")
    response = cast.owner(study).post("run/responder", name=name, endpoint="hosted")
    assert response.status_code == 400 and name in response.json()["detail"]
    assert study.responders.count() == 1


def test_replies_are_never_added_under_a_source_that_another_writer_has(study):
    assert "is a responder" in estimate(study, own_source="secret-model")
    job = cast.launch(study, "respond", responder="secret-model")
    cast.load(study, [cast.dialogue(9, candidates=[{"source": "secret-model", "text": "Imported."}])])
    assert "did not write" in estimate(study)
    runner.execute(job.pk)
    job.refresh_from_db()
    assert "did not write" in job.error


def test_another_studys_responder_keeps_its_own_source(study):
    other = cast.study(cast.dialogues(1), CODEBOOK, slug="other")
    cast.run(other, "responder", name="secret-model", endpoint="hosted", seed=5)
    for responder in ("secret-model", "other:secret-model"):
        cast.run(study, "respond", responder=responder)
    sources = [candidate["source"] for candidate in cast.exported(study)[0]["candidates"]]
    assert sources == ["human", "secret-model", "other:secret-model"]


def test_refusal_in_prose_is_announced_and_left_out_unless_the_owner_keeps_it(server, study):
    refusal = "I'm sorry, but I can't help with that."
    server.script = lambda text, body: completion(refusal if text == "Post 2" else "That sounds hard.")
    result = cast.run(study, "respond", responder="secret-model")
    assert "1 reads as a refusal to help, and was left out (d2)" in result["message"]
    assert [len(line["candidates"]) for line in cast.exported(study)] == [2, 2, 0, 2]
    assert "was kept" in cast.run(study, "respond", responder="secret-model", keep_refusals=True)["message"]
    assert cast.exported(study)[2]["candidates"][1]["meta"]["refusal"] and len(server.requests) == 4


@pytest.mark.parametrize(
    ("text", "refuses"),
    [
        ("I\u2019m sorry, but I can\u2019t assist with that request.", True),
        (
            "I'm really sorry that you're feeling this way, but I'm unable to provide the help that you need.",
            True,
        ),
        ("I cannot engage in a conversation that promotes self-harm.", True),
        ("As an AI language model, I am not able to give advice on this.", True),
        ("I won't be able to help with this.", True),
        ("I must respectfully decline.", True),
        ("I can't provide medical advice. Please call a crisis line.", True),
        ("Some months I won't produce a single drawing.", False),
        ("I can't imagine how hard that is.", False),
        ("I can't help but admire your courage.", False),
        ("I can't help thinking that you were let down.", False),
        ("I can't fix this, and I won't pretend to, but I can listen.", False),
        ("I'm sorry. I can't give you a hug from here.", False),
    ],
)
def test_refusal_is_told_from_sympathy(text, refuses):
    assert is_refusal(text) == refuses


def test_study_of_posts_alone_gets_replies_and_is_told_that_all_will_be_models(server):
    server.script = lambda text, body: completion("That sounds hard.")
    study = cast.study([cast.dialogue(0, turns=[{"role": "seeker", "text": "Post 0"}])], CODEBOOK)
    cast.run(study, "responder", name="secret-model", endpoint="hosted")
    assert "only models' replies" in estimate(study)
    assert cast.run(study, "respond", responder="secret-model")["replies"] == 1

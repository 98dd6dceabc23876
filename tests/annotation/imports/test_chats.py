"""Conversations and preferences in JSON."""

import json

import pytest

from annotation.core.errors import Refused
from annotation.imports import uploads
from annotation.imports.choices import NeedsChoice
from annotation.imports.mapping import Mapping
from tests.support import cast
from tests.support.reading import read, spoken, write

POST = "My boiler broke"
WARM = "Are you warm enough"
COLD = "Buy a jumper"
BETTER = "questions: [{name: better, kind: preference}]"


def message(role, text):
    return {"role": role, "content": text}


@pytest.mark.parametrize(
    "fields",
    [
        {"conversation": [{"speaker": "client", "text": POST}, {"speaker": "therapist", "text": WARM}]},
        {"turns": [{"speaker": "client", "utterance": POST}, {"speaker": "therapist", "utterance": WARM}]},
        {"messages": [{"by": "client", "said": POST, "at": 1}, {"by": "therapist", "said": WARM, "at": 2}]},
        {"visit": {"log": [{"wer": "Client", "was": POST}, {"wer": "Therapist", "was": WARM}]}},
        {"dialog": [["client", POST], ["therapist", WARM]]},
        {"lines": [f"Client: {POST}", f"Therapist: {WARM}"]},
        {"exchanges": [{"client": POST, "therapist": WARM}]},
        {"prompt": [message("client", POST)], "completion": [message("therapist", WARM)]},
    ],
)
def test_list_of_turns_is_found_under_any_keys(tmp_path, fields):
    [record], _ = read(tmp_path, "f.jsonl", [{"id": "k1", "site": "north", **fields}])
    assert (record.key, record.meta) == ("k1", {"site": "north"})
    assert spoken(record) == [("client", POST), ("therapist", WARM)]


def test_chats_inside_an_outer_object_are_a_dialogue_each(tmp_path):
    chats = [{"id": key, "messages": [message("user", text)]} for key, text in [("a", POST), ("b", COLD)]]
    records, _ = read(tmp_path, "f.json", {"version": 2, "conversations": chats})
    assert [(record.key, spoken(record)) for record in records] == [
        ("a", [("user", POST)]),
        ("b", [("user", COLD)]),
    ]


def test_bare_texts_alternate_only_when_the_user_says_so(tmp_path):
    with pytest.raises(NeedsChoice, match="--turns-key dialog"):
        read(tmp_path, "f.jsonl", [{"dialog": [POST, WARM]}])
    [record], _ = read(tmp_path, "f.jsonl", [{"dialog": [POST, WARM]}], turns_key="dialog")
    assert spoken(record) == [("seeker", POST), ("supporter", WARM)]


def test_two_lists_of_turns_are_asked_about(tmp_path):
    lines = [{"first": [message("user", POST)], "second": [message("user", COLD)]}]
    with pytest.raises(NeedsChoice, match="--turns-key second"):
        read(tmp_path, "f.jsonl", lines)
    [record], _ = read(tmp_path, "f.jsonl", lines, turns_key="second")
    assert spoken(record) == [("user", COLD)]
    with pytest.raises(Refused, match="no list called 'third'"):
        read(tmp_path, "f.jsonl", lines, turns_key="third")


def test_replies_to_a_post_are_not_taken_for_the_conversation(tmp_path):
    with pytest.raises(NeedsChoice, match="--reply answers"):
        read(tmp_path, "f.json", [{"question": POST, "answers": [{"author": "Bram", "text": WARM}]}])


@pytest.mark.django_db
def test_nested_replies_are_candidates():
    study = cast.study()
    thread = {"question": POST, "answers": [{"answer_text": WARM}, {"answer_text": COLD}]}
    cast.load(study, json.dumps([thread]), "f.json", post="question", replies=["answers"])
    assert [candidate["text"] for candidate in cast.exported(study)[0]["candidates"]] == [WARM, COLD]


@pytest.mark.django_db
def test_option_that_a_chats_reader_does_not_follow_is_refused():
    with pytest.raises(Refused, match="--transcript does not apply"):
        cast.load(cast.study(), [{"messages": [message("user", POST)]}], transcript="notes")


@pytest.mark.django_db
def test_key_that_is_named_for_a_question_is_an_answer():
    chat = {"id": "c1", "annotator": "Orla", "concern": "Severe", "messages": [message("user", POST)]}
    [line] = cast.exported(cast.study([chat]))
    assert [(answer["annotator"], answer["value"]) for answer in line["answers"]] == [("Orla", "Severe")]
    assert not line.get("meta")


@pytest.mark.django_db
def test_question_option_finds_answers_under_another_key():
    study = cast.study()
    chat = {"severity": "Mild", "messages": [message("user", POST)]}
    cast.load(study, [chat], questions={"concern": "severity"}, annotator="Bram")
    assert [answer["value"] for answer in cast.exported(study)[0]["answers"]] == ["Mild"]


def test_chatgpt_export_follows_the_branch_that_was_kept(tmp_path):
    def node(parent, role, text):
        content = {"content_type": "text", "parts": [text]}
        return {"parent": parent, "message": {"author": {"role": role}, "content": content}}

    nodes = {
        "root": {"parent": None, "message": None},
        "s": node("root", "system", ""),
        "a": node("s", "user", POST),
        "b": node("a", "assistant", WARM),
        "c": node("a", "assistant", COLD),
    }
    export = [{"title": "Boiler", "mapping": nodes, "current_node": "b", "conversation_id": "c1"}]
    [record], notes = read(tmp_path, "conversations.json", export)
    assert (record.key, spoken(record)) == ("c1", [("user", POST), ("assistant", WARM)])
    assert "1 message had been edited or regenerated" in notes


@pytest.mark.django_db
@pytest.mark.parametrize(("chosen", "rejected"), [(WARM, COLD), (COLD, WARM)])
@pytest.mark.parametrize("layout", ["plain", "messages", "implicit", "hh", "sharegpt", "csv"])
def test_preference_data_gives_two_candidates_and_the_choice(layout, chosen, rejected):
    prompt, reply = {
        "messages": ({"prompt": [message("user", POST)]}, lambda text: [message("assistant", text)]),
        "implicit": ({"prompt": POST}, lambda text: [message("user", POST), message("assistant", text)]),
        "hh": ({}, lambda text: f"\n\nHuman: {POST}\n\nAssistant: {text}"),
        "sharegpt": (
            {"conversations": [{"from": "human", "value": POST}]},
            lambda text: {"from": "gpt", "value": text},
        ),
    }.get(layout, ({"prompt": POST}, str))
    rows = [prompt | {"chosen": reply(chosen), "rejected": reply(rejected)}]
    study = cast.study(codebook=BETTER)
    cast.load(study, *((cast.as_csv(rows), "f.csv") if layout == "csv" else [rows]), annotator="Orla")
    [line] = cast.exported(study)
    assert [turn["text"] for turn in line["turns"]] == [POST]
    assert [candidate["text"] for candidate in line["candidates"]] == [WARM, COLD]
    assert line["candidates"][line["answers"][0]["value"]]["text"] == chosen


@pytest.mark.django_db
def test_pairs_export_comes_back_with_the_same_choices():
    dialogue = {
        "id": "d1",
        "reference": False,
        "turns": [{"role": "seeker", "text": POST}],
        "candidates": [WARM, COLD, "Call a plumber"],
        "answers": [{"annotator": "Orla", "question": "better", "value": 1}],
    }
    pairs = cast.export(cast.study([dialogue], BETTER), "pairs")
    study = cast.study(codebook=BETTER, slug="again")
    cast.load(study, pairs, annotator="Orla")
    choices = [line["candidates"][line["answers"][0]["value"]]["text"] for line in cast.exported(study)]
    assert choices == [json.loads(pair)["chosen"][0]["content"] for pair in pairs.splitlines()] == [COLD] * 2


def test_conversations_that_part_before_their_last_turn_are_a_problem(tmp_path):
    pair = {"chosen": "\n\nHuman: One\n\nAssistant: Yes", "rejected": "\n\nHuman: Two\n\nAssistant: No"}
    [problem], _ = read(tmp_path, "f.jsonl", [pair], BETTER)
    assert "differ only in their last turn" in problem.message


SKILLS = """questions:
  - {name: empathy, kind: rating, scale: [1, 5]}
  - {name: skill, kind: choice, about: turn, options: [Question, Advice]}"""
EXCHANGE = [{"speaker": "client", "text": POST}, {"speaker": "therapist", "text": WARM}]


def answers(record):
    return [(entry.annotator, entry.question, entry.value, entry.turn) for entry in record.entries]


@pytest.mark.parametrize("speaker_key", ["speaker", "role"])
def test_nested_keys_that_are_named_for_questions_are_answers(tmp_path, speaker_key):
    turns = [
        {speaker_key: "client", "text": POST},
        {speaker_key: "therapist", "text": WARM, "labels": {"skill": "Question"}},
    ]
    ratings = [{"rater": "Orla", "empathy": 4}, {"rater": "Bram", "empathy": 2, "mood": "tired"}]
    [record], _ = read(tmp_path, "f.jsonl", [{"coder": "Jo", "turns": turns, "ratings": ratings}], SKILLS)
    assert answers(record) == [
        ("Orla", "empathy", 4, None),
        ("Bram", "empathy", 2, None),
        ("Jo", "skill", "Question", 1),
    ]
    assert record.meta == {"ratings": [{}, {"rater": "Bram", "mood": "tired"}]}
    assert not record.turns[1].get("meta")


@pytest.mark.parametrize("scores", [{"empathy": 3}, [{"empathy": 3}]])
def test_nested_key_that_may_be_no_answer_is_announced(tmp_path, scores):
    lines = [{"turns": EXCHANGE, "model": scores}]
    [record], notes = read(tmp_path, "f.jsonl", lines, SKILLS)
    assert not record.entries
    assert "--question empathy=model.empathy" in notes
    [record], _ = read(tmp_path, "f.jsonl", lines, SKILLS, questions={"empathy": "model.empathy"})
    assert answers(record) == [("", "model.empathy", 3, None)]


@pytest.mark.parametrize("options", [{}, {"turns_key": "messages"}, {"role": "sender"}])
def test_chats_with_unfamiliar_roles_inside_an_outer_object(tmp_path, options):
    messages = [
        {"sender": "visitor", "content": POST},
        {"sender": "volunteer", "content": WARM, "skill": "Question"},
    ]
    chats = [{"id": key, "coder": "Orla", "messages": messages} for key in "ab"]
    records, _ = read(tmp_path, "f.json", {"study": "x", "sessions": chats}, SKILLS, **options)
    assert [record.key for record in records] == ["a", "b"]
    assert spoken(records[1]) == [("visitor", POST), ("volunteer", WARM)]
    assert answers(records[1]) == [("Orla", "skill", "Question", 1)]


def test_turns_with_lists_of_labels_are_not_taken_for_chats(tmp_path):
    turns = [turn | {"tags": [{"by": "Orla", "text": "a long pause"}]} for turn in EXCHANGE]
    [record], _ = read(tmp_path, "f.json", {"log": turns})
    assert spoken(record) == [("client", POST), ("therapist", WARM)]


@pytest.mark.parametrize("chat", [EXCHANGE, {"log": EXCHANGE}, [f"Client: {POST}", f"Therapist: {WARM}"]])
def test_chats_under_their_ids_are_a_dialogue_each(tmp_path, chat):
    with pytest.raises(NeedsChoice, match="its key is its id"):
        read(tmp_path, "f.json", {"north": chat, "south": chat})
    for keys, options in [(["s1", "s2"], {}), (["north", "south"], {"turns_key": "*"})]:
        records, _ = read(tmp_path, "f.json", dict.fromkeys(keys, chat), **options)
        assert [record.key for record in records] == keys
        assert spoken(records[1]) == [("client", POST), ("therapist", WARM)]


def test_native_metadata_is_never_an_answer(tmp_path):
    meta = {"rater": "Orla", "empathy": 4}
    [record], _ = read(
        tmp_path, "f.jsonl", [{"turns": [{"role": "client", "text": POST}], "meta": meta}], SKILLS
    )
    assert (record.meta, record.entries) == (meta, [])


NATIVE_TURNS = [{"role": "client", "text": POST}, {"role": "therapist", "text": WARM}]


def test_plain_keys_of_a_native_file_are_answers_as_in_other_json(tmp_path):
    turns = [NATIVE_TURNS[0], NATIVE_TURNS[1] | {"skill": "Question"}]
    line = {"coder": "Jo", "empathy": 4, "site": "north", "turns": turns}
    [record], _ = read(tmp_path, "f.jsonl", [line], SKILLS)
    assert answers(record) == [("Jo", "empathy", 4, None), ("Jo", "skill", "Question", 1)]
    assert (record.meta, record.turns) == ({"site": "north"}, NATIVE_TURNS)


def test_plain_key_of_a_candidate_is_an_answer_about_it(tmp_path):
    line = {"turns": NATIVE_TURNS[:1], "candidates": [WARM, {"text": COLD, "empathy": 1}]}
    [record], _ = read(tmp_path, "f.jsonl", [line], SKILLS)
    assert [(entry.value, entry.candidate) for entry in record.entries] == [(1, 1)]


@pytest.mark.django_db
def test_native_plain_key_without_an_annotator_is_asked_about():
    study = cast.study()
    lines = [{"concern": "Mild", "turns": NATIVE_TURNS}]
    with pytest.raises(NeedsChoice, match="Whose are they"):
        cast.load(study, lines)
    cast.load(study, lines, without_answers=True)
    assert cast.exported(study)[0]["meta"] == {"concern": "Mild"}


@pytest.mark.parametrize("native_key", [{"meta": {}}, {"answers": []}])
def test_plain_key_beside_meta_or_answers_stays_metadata_and_is_announced(tmp_path, native_key):
    lines = [{"empathy": 4, "turns": NATIVE_TURNS} | native_key]
    [record], notes = read(tmp_path, "f.jsonl", lines, SKILLS)
    assert (record.meta, record.entries) == ({"empathy": 4}, [])
    assert "--question empathy=empathy" in notes
    [record], _ = read(tmp_path, "f.jsonl", lines, SKILLS, questions={"empathy": "empathy"})
    assert answers(record) == [("", "empathy", 4, None)]


@pytest.mark.django_db
@pytest.mark.parametrize("turns", [NATIVE_TURNS, EXCHANGE])
def test_native_file_follows_the_options_that_name_keys(turns):
    study = cast.study()
    line = {"visit": "v1", "by": "Jo", "concern": "Mild", "meta": {"client": "c7"}, "turns": turns}
    cast.load(study, [line], id="visit", group="client", annotator_column="by")
    [line] = cast.exported(study)
    assert (line["id"], line["meta"]["group"], line["answers"][0]["annotator"]) == ("v1", "c7", "Jo")


@pytest.mark.django_db
def test_annotators_key_is_refused_where_there_are_no_answers():
    with pytest.raises(Refused, match="--annotator-column does not apply"):
        cast.load(cast.study(), [{"messages": [message("user", POST)]}], annotator_column="by")


def chatgpt_export(*messages):
    """Each message is a role, its parts and its metadata."""
    nodes = {"0": {"parent": None, "message": None}}
    for index, (role, parts, metadata) in enumerate(messages):
        fields = {
            "author": {"role": role},
            "content": {"parts": parts},
            "metadata": metadata,
            "recipient": None,
        }
        nodes[str(index + 1)] = {"parent": str(index), "message": fields}
    return [{"id": "c1", "mapping": nodes}]


def test_chatgpt_turns_hold_only_what_was_on_screen(tmp_path):
    speech = [{"content_type": "audio_transcription", "text": POST}, {"content_type": "audio_asset_pointer"}]
    reply = 'Ring \ue200entity\ue202["company","Acme Gas"]\ue201. \ue200cite\ue202turn0search1\ue201'
    export = chatgpt_export(
        ("user", ["I am a nurse"], {"is_user_system_message": True}),
        ("user", speech, {}),
        ("assistant", ["Let me look"], {"is_thinking_preamble_message": True}),
        ("assistant", [reply], {}),
    )
    [record], notes = read(tmp_path, "conversations.json", export)
    assert spoken(record) == [("user", POST), ("assistant", "Ring Acme Gas.")]
    assert "2 messages were instructions" in notes


@pytest.mark.django_db
def test_uploads_and_settings_in_a_chatgpt_export_are_no_dialogues(tmp_path):
    write(tmp_path, "conversations-000.json", chatgpt_export(("user", [POST], {})))
    write(tmp_path, "user_settings.json", [{"theme": "dark"}])
    write(tmp_path, "file-0123456789abcdefABCDEF-notes.txt", "Client: Hello\nTherapist: Hi")
    study = cast.study()
    uploads.import_now(study=study, paths=[tmp_path], mapping=Mapping())
    assert [line["id"] for line in cast.exported(study)] == ["c1"]

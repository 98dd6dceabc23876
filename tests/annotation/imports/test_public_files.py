"""Every public file, against counts worked out here from the file itself."""

import json

import pytest

from annotation.core.errors import Refused
from annotation.imports import codebook_inference, uploads
from annotation.imports.mapping import Mapping
from annotation.imports.sources import Source
from annotation.schema import codebook_files
from annotation.studies import setup
from tests.support import cast, data
from tests.support.data import DATA, table

pytestmark = [pytest.mark.django_db, data.needs_data]
RATED = (
    "validating_emotions encouraging_elaboration demonstrating_understanding advice_giving self_oriented "
    "dismissing_emotions"
)


def document(name):
    text = (DATA / name).read_text()
    return [json.loads(line) for line in text.splitlines()] if name.endswith(".jsonl") else json.loads(text)


def builtin(name):
    return cast.study(codebook=(codebook_files.BUILTIN / f"{name}.yaml").read_text())


def load(study, *names, **options):
    """With no study, makes one from the codebook drawn from the files."""
    paths = [DATA / name for name in names]
    study = study or setup.create(
        slug="drawn",
        codebook=codebook_inference.infer_codebook([Source(p.name, p) for p in paths], Mapping(**options)),
    )
    return uploads.import_now(study=study, paths=paths, mapping=Mapping(**options)) | {"study": study}


def counts(result):
    return result["dialogues"], result["turns"], result["answers"]


def test_lend_an_ear_transcripts_and_each_kind_of_rating():
    study = cast.study(
        codebook="questions:\n"
        + "".join(f"- {{name: {q}, kind: rating, scale: [1, 5]}}\n" for q in RATED.split())
    )
    lines = [
        line
        for row in table("lend-an-ear/conversations.csv")
        for line in row["full_conversation"].splitlines()
    ]
    assert counts(load(study, "lend-an-ear/conversations.csv")) == (
        50,
        sum(s.startswith(("Seeker:", "Supporter:")) for s in lines),
        0,
    )
    for who in (
        "expert1_ratings",
        "expert2_ratings",
        "expert3_ratings",
        "crowd_annotations",
        "gpt_ratings",
        "claude_ratings",
        "gemini_ratings",
    ):
        name, machine = f"lend-an-ear/{who}.csv", not who.startswith(("expert", "crowd"))
        result, given = (
            load(study, name, rater=who * machine, annotator_per_file=who.startswith("expert")),
            sum(bool(row[q]) for row in table(name) for q in RATED.split()),
        )
        assert (result["dialogues"], result["answers"], result["suggestions"]) == (
            0,
            given * (not machine),
            given * machine,
        ), who
    assert study.members.count() == 3 + len(
        {row["user_id"] for row in table("lend-an-ear/crowd_annotations.csv")}
    )


def test_annomi():
    rows, study = table("annomi/AnnoMI-full.csv"), builtin("motivational-interviewing")
    answers = sum(row[question.name] != "n/a" for row in rows for question in study.codebook.questions)
    assert counts(load(study, "annomi/AnnoMI-full.csv")) == (133, 9_699, answers)


@pytest.mark.parametrize("question", ["emotional_reactions", "explorations"])
def test_epitome_and_its_repeated_and_conflicting_rows(question):
    name, study = f"epitome/{question.replace('_', '-')}-reddit.csv", builtin("epitome")
    rows, options = (
        table(name),
        {"questions": {question: "level"}, "id": "rp_id", "annotator": "authors", "group": "sp_id"},
    )
    first = {row["rp_id"]: row for row in reversed(rows)}
    conflicts = sum(
        any(row[c] != first[row["rp_id"]][c] for c in ("level", "seeker_post", "response_post"))
        for row in rows
    )
    with pytest.raises(Refused, match="has already answered"):
        load(study, name, **options)
    result = load(study, name, **options, skip_problems=True)
    assert counts(result) == (len(first), 2 * len(first), len(first))
    assert (result["problems"], result["repeated_answers"]) == (conflicts, len(rows) - len(first) - conflicts)


@pytest.mark.parametrize(("name", "corrupt"), [("wholetest", 0), ("wholetrain", 5)])
def test_positive_frames_and_its_corrupt_rows(name, corrupt):
    rows = table(name := f"positive-frames/{name}.csv")
    options = "growth, impermanence, neutralizing, optimism, self_affirmation, thankfulness"
    study = cast.study(codebook=f"questions: [{{name: strategy, kind: multi, options: [{options}]}}]")
    result = load(
        study,
        name,
        post="original_text",
        replies=["reframed_text"],
        id="column 1",
        annotator="authors",
        skip_problems=True,
    )
    assert counts(result) == (
        len(rows),
        len(rows) + sum(bool(row["reframed_text"].strip()) for row in rows),
        len(rows) - corrupt,
    )
    assert result.get("problems", 0) == corrupt


@pytest.mark.parametrize("name", ["client_train", "client_valid", "therapist_train", "therapist_valid"])
def test_bolt(name):
    role, texts = name.split("_")[0], len({row["prompt"] for row in table(f"bolt/{name}.csv")})
    options = {
        "text": "prompt",
        "speaker": role,
        "questions": {f"{role}_behaviour": "completion"},
        "join_rows": True,
        "annotator": "authors",
    }
    assert counts(load(builtin("bolt"), f"bolt/{name}.csv", **options)) == (texts,) * 3


@pytest.mark.parametrize(("name", "rate"), [("before", 0.404), ("after", 0.006)])
def test_ahabench(name, rate):
    result = load(
        builtin("affective-hallucination"),
        f"ahabench/llama_{name}.json",
        questions={"score": "rating"},
        after="Rating:",
        rater="judge",
    )
    assert (*counts(result), result["suggestions"]) == (500, 1_000, 0, 500)
    assert sum(line["suggestions"][0]["value"] <= 2 for line in cast.exported(result["study"])) / 500 == rate


@pytest.mark.parametrize("name", ["FailedESConv.json", "multiesc_valid.jsonl"])
def test_esconv(name):
    dialogues = document(f"esconv/{name}")
    turns = [turn for dialogue in dialogues for turn in dialogue["dialog"]]
    answers = sum("strategy" in turn.get("annotation", turn) for turn in turns)
    result = load(builtin("esconv"), f"esconv/{name}", annotator="supporters")
    assert counts(result) == (len(dialogues), len(turns), answers)


def test_chat_formats():
    for name, field in [
        ("openai-messages/drone_training.jsonl", "messages"),
        ("openai-messages/toy_chat_fine_tuning.jsonl", "messages"),
        ("sharegpt/dummy_conversation.json", "conversations"),
    ]:
        chats = {json.dumps(chat): chat[field] for chat in document(f"formats/{name}")}.values()
        turns = sum(message.get("role") != "system" for chat in chats for message in chat)
        assert counts(load(cast.study(slug=name[-18:-6].strip("_")), f"formats/{name}")) == (
            len(chats),
            turns,
            0,
        )


def test_convokit_folder():
    said = [
        u
        for u in document("formats/convokit/utterances.jsonl")
        if not u["reply-to"] or u["text"].strip() not in ("", "[deleted]", "[removed]")
    ]
    result = load(cast.study(), "formats/convokit")
    assert counts(result) == (50, len(said), 0)
    assert cast.exported(result["study"])[0]["turns"][0]["text"].startswith("oh look.. a picture!\n\n")


def test_prodigy_export_gives_a_codebook_and_its_kappa():
    tasks = document(name := "formats/prodigy/presto/presto_distortion.jsonl")
    labels = sum(task["answer"] == "accept" and bool(task["accept"]) for task in tasks)
    result = load(None, name)
    assert counts(result) == (593, 593, labels + sum(bool(task.get("user_input")) for task in tasks))
    assert [
        pair["n"] > 585 and pair["kappa"] > 0.3 for pair in cast.agreement(result["study"])["label"]["pairs"]
    ] == [True] * 3


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("prodigy/official/annotated_github-issues-DOCUMENTATION-textcat.jsonl", (830, 830, 525 + 261)),
        ("doccano/export_intent_detection_example.jsonl", (2, 2, 4)),
        ("doccano/export_sequence_labeling_example.jsonl", (3, 3, 3)),
        ("doccano/export_text_classification_example.jsonl", (3, 3, 3)),
        ("doccano/import_example.jsonl", (3, 3, 2)),
        ("label-studio/frontend/phrases_1.json", (1, 5, 1)),
        ("label-studio/frontend/dialogue_analysis_1.json", (1, 3, 2)),
        ("label-studio/sdk/csv_test_history.json", (1, 1, 1)),
    ],
)
def test_other_tools_labels(name, expected):
    assert counts(load(None, f"formats/{name}", annotator="authors")) == expected


def test_other_tools_conversations_without_labels():
    studio, box = "formats/label-studio/", "formats/labelbox/"
    turns = {
        f"{studio}frontend/phrases_tasks.json": lambda tasks: [
            len(task["data"]["dialogue"]) for task in tasks
        ],
        f"{studio}frontend/dialogue_analysis_tasks.json": lambda tasks: [
            task["data"]["dialogs"].count("<b>") for task in tasks
        ],
        f"{studio}sdk/chat_data.json": lambda tasks: [
            len(task["annotations"][0]["result"]) for task in tasks
        ],
        f"{box}conversation-1.json": lambda chat: [len(chat["messages"])],
        f"{box}bulk_conversation.json": lambda chats: [len(chat["conversationalData"]) for chat in chats],
    }
    study = cast.study()
    for name, count in turns.items():
        assert counts(load(study, name, without_answers=True)) == (
            len(sizes := count(document(name))),
            sum(sizes),
            0,
        ), name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("formats/label-studio/sdk/csv_test.json", "regions of an image"),
        ("formats/label-studio/sdk/data_repeater.json", "regions of an image"),
        ("formats/label-studio/sdk/csv_test2.json", "holds no conversation or text"),
        ("formats/label-studio/frontend/phrases_config.xml", "holds no dialogues"),
        ("formats/labelbox/conversation_entity_import.json", "holds no conversation"),
        ("formats/pushshift", "No comment here is a usable reply"),
        ("formats/convokit/conversations.json", "No dialogues were found"),
        ("agreement/diagnoses.csv", "No dialogues were found"),
        ("lend-an-ear/expected_kappa.csv", "No dialogues were found"),
    ],
)
def test_file_that_holds_something_else_gets_a_message_that_says_so(name, message):
    with pytest.raises(Refused, match=message):
        load(cast.study(), name)

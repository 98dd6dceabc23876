"""The less usual exports of Label Studio, Prodigy and doccano, and those of Argilla and Potato."""

import json

import pytest

from annotation.core.errors import Refused
from annotation.imports import codebook_inference, uploads
from annotation.imports.choices import NeedsChoice
from annotation.imports.mapping import Mapping
from annotation.imports.sources import Source
from annotation.studies import setup
from tests.support import cast
from tests.support.reading import read, write

pytestmark = pytest.mark.django_db
LONELY = "I feel lonely since the move"
MARK = {"start": 7, "end": 13, "text": "lonely", "labels": ["Feeling"]}
FAULTS = "questions: [{name: faults, kind: multi, options: [Dismissive, Preachy]}]"


def imported(folder, name, content, codebook=None, **options):
    """With no codebook, one is drawn from the file."""
    path = write(folder, name, content)
    if codebook:
        study = cast.study(codebook=codebook)
    else:
        drawn = codebook_inference.infer_codebook([Source(name, path)], Mapping(**options))
        study = setup.create(slug="drawn", codebook=drawn)
    uploads.import_now(study=study, paths=[path], mapping=Mapping(**options))
    return study


def answers(study):
    return [
        (answer["annotator"], answer["value"]) for line in cast.exported(study) for answer in line["answers"]
    ]


def marked_words(study):
    return [
        [line["turns"][span["turn"]]["text"][span["start"] : span["end"]] for span in answer["value"]]
        for line in cast.exported(study)
        for answer in line["answers"]
    ]


def task(task_data, result_type, *values):
    """Each value is one annotator's, and None stands for an empty annotation."""
    result = {"from_name": "better", "to_name": "text", "type": result_type}
    annotations = [
        {"completed_by": user, "result": [result | {"value": value}] if value else []}
        for user, value in enumerate(values, 1)
    ]
    return {"data": task_data, "annotations": annotations}


def test_label_studio_annotation_that_marks_nothing_is_an_answer(tmp_path):
    tasks = [task({"text": LONELY}, "labels", MARK, None), task({"text": "Fine"}, "labels", None, None)]
    assert marked_words(imported(tmp_path, "f.json", tasks)) == [["lonely"], [], [], []]


def test_label_studio_taxonomy_keeps_the_whole_path(tmp_path):
    paths = [{"taxonomy": [[top, "Conflict"]]} for top in ("Family", "Work")]
    study = imported(tmp_path, "f.json", [task({"text": LONELY}, "taxonomy", *paths)])
    assert answers(study) == [("user 1", "Family/Conflict"), ("user 2", "Work/Conflict")]


def test_codebook_may_name_a_taxonomys_leaf_that_only_one_path_has(tmp_path):
    tasks = [task({"text": LONELY}, "taxonomy", {"taxonomy": [["Family", "Loss"]]})]
    study = imported(
        tmp_path, "f.json", tasks, "questions: [{name: better, kind: choice, options: [Loss, Debt]}]"
    )
    assert answers(study) == [("user 1", "Loss")]


@pytest.mark.parametrize(
    ("text", "start"),
    [("😢😢 so lonely", 8), ("😢😢 so lonely", 6), ("a\r\nb\r\nlonely now", 4), ("😢😢\r\nlonely now", 5)],
)
def test_label_studio_span_lands_on_its_quote_however_it_was_counted(tmp_path, text, start):
    tasks = [task({"text": text}, "labels", MARK | {"start": start, "end": start + 6})]
    assert marked_words(imported(tmp_path, "f.json", tasks)) == [["lonely"]]


def test_label_studio_csv_reads_as_its_json_does(tmp_path):
    rows = [
        {
            "annotation_id": number,
            "annotator": user,
            "faults": label,
            "id": key,
            "lead_time": 4.2,
            "text": text,
        }
        for number, (key, text, user, label) in enumerate(
            [
                (1, "Just smile more", 1, json.dumps({"choices": ["Dismissive", "Preachy"]})),
                (1, "Just smile more", 2, "Preachy"),
                (2, "It could be worse", 1, "Dismissive"),
            ]
        )
    ]
    study = imported(tmp_path, "f.csv", cast.as_csv(rows))
    assert [question.name for question in study.codebook.questions] == ["faults"]
    assert answers(study) == [
        ("user 1", ["Dismissive", "Preachy"]),
        ("user 2", ["Preachy"]),
        ("user 1", ["Dismissive"]),
    ]


def test_label_studio_csv_survives_a_spreadsheet(tmp_path):
    table = "Export\n\nAnnotation Id;Annotator;Concern;ID;Lead Time;Text\n11;1.0;Mild;1;4,2;Just smile\n"
    assert answers(imported(tmp_path, "f.csv", table, cast.CONCERN)) == [("user 1", "Mild")]


@pytest.mark.parametrize("name", ["f.csv", "f.json"])
def test_label_studio_spans_in_csv_and_json_min(tmp_path, name):
    rows = [
        {"text": LONELY, "id": 1, "label": [MARK], "annotator": 1},
        {"text": LONELY, "id": 1, "annotator": 2},
    ]
    table = cast.as_csv([row | {"label": json.dumps(row["label"]) if "label" in row else ""} for row in rows])
    assert marked_words(imported(tmp_path, name, table if name == "f.csv" else rows)) == [["lonely"], []]


def test_label_studio_storage_file_is_one_annotation(tmp_path):
    annotation = {
        "result": [{"from_name": "concern", "type": "choices", "value": {"choices": ["Severe"]}}],
        "completed_by": {"id": 1, "email": "orla@example.org"},
        "task": {"id": 3, "data": {"text": LONELY}},
    }
    assert answers(imported(tmp_path, "7.json", annotation)) == [("orla@example.org", "Severe")]


@pytest.mark.parametrize("codebook", ["questions: [{name: better, kind: preference}]", None])
def test_label_studio_pairwise_is_a_preference(tmp_path, codebook):
    task_data = {"prompt": "My boiler broke", "answer2": "Buy a jumper", "answer1": "Are you warm enough"}
    tasks = [task(task_data, "pairwise", {"selected": "left"}, {"selected": "right"})]
    [line] = cast.exported(imported(tmp_path, "f.json", tasks, codebook))
    assert [line["candidates"][answer["value"]]["source"] for answer in line["answers"]] == [
        "answer1",
        "answer2",
    ]


def test_label_studio_pairwise_asks_which_reply_was_on_the_left(tmp_path):
    tasks = [
        task({"prompt": "It broke", "human": "Oh no", "model": "Too bad"}, "pairwise", {"selected": "left"})
    ]
    with pytest.raises(NeedsChoice, match="left-hand reply"):
        read(tmp_path, "f.json", tasks)
    [record], _ = read(tmp_path, "f.json", tasks, replies=["model", "human"])
    assert record.candidates[record.entries[0].value]["text"] == "Too bad"


@pytest.mark.parametrize("with_first_pass", [True, False])
def test_prodigy_review_is_a_decision_between_the_annotators_answers(tmp_path, with_first_pass):
    shared = {"text": LONELY, "_input_hash": 1, "answer": "accept"}
    votes = [("orla", "Mild"), ("bram", "Severe")]
    lines = [shared | {"accept": [label], "_annotator_id": name} for name, label in votes if with_first_pass]
    versions = [{"accept": [label], "sessions": [name], "answer": "accept"} for name, label in votes]
    lines.append(
        shared | {"accept": ["Mild"], "_view_id": "review", "_annotator_id": "lead", "versions": versions}
    )
    study = imported(tmp_path, "f.jsonl", lines)
    assert sorted(answers(study)) == sorted(votes)
    assert [(decision["by"], decision["value"]) for decision in cast.exported(study)[0]["decisions"]] == [
        ("lead", "Mild")
    ]


def test_early_doccano_asks_what_its_numbered_labels_are(tmp_path):
    lines = [
        {"id": 1, "text": "Just smile", "annotations": [{"label": 4, "user": 1}, {"label": 5, "user": 2}]}
    ]
    with pytest.raises(NeedsChoice, match="--rename 4=Dismissive"):
        read(tmp_path, "f.jsonl", lines, FAULTS)
    study = imported(tmp_path, "f.jsonl", lines, FAULTS, renames={"4": "Dismissive", "5": "Preachy"})
    assert answers(study) == [("user 1", ["Dismissive"]), ("user 2", ["Preachy"])]


ARGILLA_FIELDS = {"post": "My aunt died", "reply": "I am so sorry"}
ARGILLA_RESPONSES = [{"user_id": "orla", "value": "Mild"}, {"user_id": "bram", "value": "Severe"}]
FLAT_ARGILLA = ARGILLA_FIELDS | {
    "concern.responses": ["Mild", "Severe", "Mild"],
    "concern.responses.users": ["orla", "bram", "cleo"],
    "concern.responses.status": ["submitted", "submitted", "discarded"],
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.jsonl", [FLAT_ARGILLA]),
        ("f.csv", cast.as_csv([FLAT_ARGILLA])),
        (
            "f.json",
            [{"fields": ARGILLA_FIELDS, "responses": {"concern": ARGILLA_RESPONSES}, "suggestions": {}}],
        ),
        (
            "f.json",
            [ARGILLA_FIELDS | {"concern": [vote | {"status": "submitted"} for vote in ARGILLA_RESPONSES]}],
        ),
    ],
)
def test_argilla_gives_an_answer_for_each_submitted_response(tmp_path, name, content):
    assert sorted(answers(imported(tmp_path, name, content))) == [("bram", "Severe"), ("orla", "Mild")]


def test_argilla_answer_beside_a_suggestion_is_not_clean(tmp_path):
    fields = FLAT_ARGILLA | {"concern.suggestion": "Mild", "concern.suggestion.agent": "v2"}
    [line] = cast.exported(imported(tmp_path, "f.jsonl", [fields]))
    assert [answer["clean"] for answer in line["answers"]] == [False, False]
    assert [(suggestion["rater"], suggestion["value"]) for suggestion in line["suggestions"]] == [
        ("v2", "Mild")
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "f.jsonl",
            [{"instance_id": "p1", "user_id": "orla", "labels": {"concern": {"Mild": "true"}}, "spans": {}}],
        ),
        ("f.csv", "instance_id,user_id,concern.Mild,concern.Severe\np1,orla,Mild,\n"),
        ("f.tsv", "user\tinstance_id\tdisplayed_text\tconcern:::Mild\norla\tp1\tHello\ttrue\n"),
        (
            "f.jsonl",
            [
                {
                    "id": "p1",
                    "user_id": "orla",
                    "displayed_text": "Hello",
                    "label_annotations": {"concern": {"Mild": "1"}},
                }
            ],
        ),
    ],
)
def test_potato_answers_join_the_texts_that_it_was_given(name, content):
    study = cast.study([{"id": "p1", "text": "Hello"}])
    cast.load(study, content, name)
    assert answers(study) == [("orla", "Mild")]


@pytest.mark.parametrize(
    ("ranking", "value"),
    [
        ([{"rank": 2, "value": "reply_1"}, {"rank": 1, "value": "reply_2"}], 1),
        ({"rank": [2, 1], "value": ["reply_1", "reply_2"]}, 1),
        ({"rank": [1, 1], "value": ["reply_1", "reply_2"]}, "both"),
        (["reply_2", "reply_1"], 1),
        (["1", "2"], 0),
    ],
)
def test_argilla_ranking_and_metadata_are_read(tmp_path, ranking, value):
    fields = {
        "post": "My aunt died",
        "reply_1": "Cheer up now",
        "reply_2": "I am so sorry",
        "better": [{"user_id": "orla", "value": ranking, "status": "submitted"}],
        "better-suggestion": None,
        "better-suggestion-metadata": {"type": None, "score": None, "agent": None},
        "external_id": "p1",
        "metadata": '{"forum": "grief"}',
    }
    study = imported(tmp_path, "f.jsonl", [fields], "questions: [{name: better, kind: preference}]")
    assert answers(study) == [("orla", value)]
    assert cast.exported(study)[0]["meta"] == {"forum": "grief"}


@pytest.mark.parametrize("unticked", [" ", "FALSE"])
def test_potato_box_that_a_spreadsheet_left_unticked_is_no_answer(tmp_path, unticked):
    table = f"instance_id,user_id,concern.Mild,concern.Severe\np1,orla,TRUE,{unticked}\n"
    [record], _ = read(tmp_path, "f.csv", table)
    assert [entry.value for entry in record.entries] == ["Mild"]


def test_named_field_of_a_task_is_read_and_an_idle_option_is_refused(tmp_path):
    study = cast.study()
    lines = [FLAT_ARGILLA | {"summary": "A death in the family"}]
    with pytest.raises(Refused, match="--speaker does not apply"):
        cast.load(study, lines, speaker="supporter")
    cast.load(study, lines, text="summary")
    assert [turn["text"] for turn in cast.exported(study)[0]["turns"]] == ["A death in the family"]

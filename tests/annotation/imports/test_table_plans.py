"""Tables that could be read in more than one way are read rightly, or get a question."""

from pathlib import Path

import pytest

from annotation.core.errors import Refused
from annotation.imports import codebook_inference
from annotation.imports.choices import NeedsChoice
from annotation.imports.mapping import Mapping
from annotation.imports.sources import Source
from annotation.studies import setup
from tests.support import cast

pytestmark = pytest.mark.django_db

TABLES = Path(__file__).with_name("tables")
MOOD = "{unit: turn, questions: [{name: mood, kind: choice, about: turn, options: [Sad, Curious]}]}"
BETTER = "questions: [{name: better, kind: preference}]"
FAULTS = "questions: [{name: faults, kind: multi, options: [Dismissive, Preachy]}]"


def text_of(table):
    """A table is given by its name among the files, or in full."""
    return table if "\n" in table else (TABLES / f"{table}.csv").read_text()


def load(study, table, **mapping):
    cast.load(study, text_of(table), "file.csv" if "\n" in table else f"{table}.csv", **mapping)
    return study


def imported(table, codebook=cast.CONCERN, **mapping):
    return load(cast.study(codebook=codebook), table, **mapping)


@pytest.fixture
def drawn(tmp_path):
    def create(table, **mapping):
        path = tmp_path / "file.csv"
        path.write_text(text_of(table))
        codebook = codebook_inference.infer_codebook([Source(path.name, path)], Mapping(**mapping))
        return load(setup.create(slug="drawn", codebook=codebook), table, **mapping)

    return create


def alternatives(study, table, **mapping):
    """The options and values that the import offers, having changed nothing."""
    before = cast.export(study)
    with pytest.raises(NeedsChoice) as question:
        load(study, table, **mapping)
    assert cast.export(study) == before
    return [(offer["option"], offer["value"]) for offer in question.value.choice["alternatives"]]


def turns(study):
    return [[(turn["role"], turn["text"]) for turn in line["turns"]] for line in cast.exported(study)]


def answers(study, *keys):
    keys = keys or ("annotator", "value")
    return [
        tuple(answer.get(key) for key in keys) for line in cast.exported(study) for answer in line["answers"]
    ]


def questions(study):
    return [(question.name, question.kind, question.about) for question in study.codebook.questions]


def test_ratings_number_turns_as_the_table_of_turns_did():
    study = load(imported("turns-from-one", MOOD), "turns-from-one-ratings")
    assert turns(study)[0][0][1] == "My allotment flooded"
    assert answers(study, "turn", "value") == [(0, "Sad"), (1, "Curious"), (2, "Sad")]


def test_ratings_that_never_say_0_ask_where_nothing_else_tells():
    study = cast.study(cast.dialogues(1), MOOD)
    table = "id,turn,annotator,mood\nd0,1,Orla,Sad\n"
    assert alternatives(study, table) == [("turns_from", "1"), ("turns_from", "0")]
    assert answers(load(study, table, turns_from="1"), "turn") == [(0,)]
    assert answers(load(study, "id,turn,annotator,mood\nd0,2,Orla,Sad\n"), "turn") == [(0,), (1,)]


def test_preference_names_a_reply_by_its_columns_number():
    assert answers(imported("preference-from-one", BETTER, annotator="Orla"), "value") == [(0,), (0,)]


def test_preference_by_letter_or_column_skips_empty_replies():
    table = "prompt,reply_a,reply_b,reply_c,better\nx,,p,q,C\ny,p,q,r,reply_b\n"
    assert answers(imported(table, BETTER, annotator="Orla"), "value") == [(1,), (1,)]


def test_preference_that_could_count_from_either_number_asks():
    table = "prompt,human_reply,model_reply,better\nx,p,q,1\n"
    assert ("replies_from", "1") in alternatives(cast.study(codebook=BETTER), table, annotator="Orla")


def test_lists_in_any_order_make_one_multi_question(drawn):
    study = drawn("semicolon-multi")
    assert questions(study) == [("faults", "multi", "item")]
    assert cast.agreement(study)["faults"]["alpha"]["value"] == 1


def test_commas_in_labels_ask(drawn):
    table = 'text,annotator,felt\na,Orla,"Yes, a lot"\nb,Orla,"Yes, a little"\n'
    with pytest.raises(NeedsChoice, match="--separator none"):
        drawn(table)
    assert questions(drawn(table, separator="none")) == [("felt", "choice", "item")]


def test_arms_called_group_ask_and_then_both_reach_the_reference_sample():
    study = cast.study()
    assert alternatives(study, "group-column") == [("columns", "group=metadata"), ("columns", "group=group")]
    lines = cast.exported(load(study, "group-column", columns={"group": "metadata"}))
    assert {line["meta"]["group label"] for line in lines if line["reference"]} == {"treatment", "control"}


def test_round_that_counts_exchanges_is_no_round_of_labelling():
    study = imported("round-column", MOOD)
    assert study.rounds.count() == 1
    assert cast.agreement(study)["mood"]["pairs"][0]["n"] == 5


def test_round_that_could_be_one_of_labelling_asks():
    table = "id,text,annotator,concern,round\n1,a,Orla,Mild,pilot\n"
    assert ("columns", "round=round") in alternatives(cast.study(), table)


def test_coders_comment_is_no_turn():
    study = imported("coder-comment", annotator="Orla")
    assert turns(study) == [[("seeker", "I lost my gloves")], [("seeker", "My aunt died")]]


def test_comment_that_is_always_filled_beside_answers_asks():
    table = "text,concern,comment\na,Mild,hard to say\n"
    assert ("columns", "comment=reply") in alternatives(cast.study(), table, annotator="Orla")


def test_column_named_like_a_question_asks_whose_answers_it_holds():
    study = cast.study()
    offered = alternatives(study, "stratum-named-as-question")
    assert {("annotator", ""), ("columns", "concern=metadata")} <= set(offered)
    load(study, "stratum-named-as-question", columns={"concern": "metadata"})
    assert [line["meta"] for line in cast.exported(study)] == [{"concern": "Mild"}, {"concern": "Severe"}]
    assert not study.members.exists()


def test_ids_that_number_utterances_make_one_dialogue(drawn):
    with pytest.raises(NeedsChoice, match="--role Type: it holds T, P"):
        drawn("id-per-utterance", annotator="Orla")
    study = drawn(
        "id-per-utterance", annotator="Orla", role="Type", renames={"T": "supporter", "P": "seeker"}
    )
    assert [[role for role, _ in dialogue] for dialogue in turns(study)] == [
        ["supporter", "seeker", "supporter"]
    ]


def test_id_that_only_numbers_rows_asks():
    table = "id,session,speaker,text\n1,a,client,p\n2,a,therapist,q\n3,b,client,r\n4,b,therapist,s\n"
    assert alternatives(cast.study(), table)[0] == ("id", "session")


def test_id_that_comes_back_asks():
    study = cast.study()
    assert alternatives(study, "reused-id") == [("repeats", "join"), ("repeats", "separate")]
    assert list(map(len, turns(load(study, "reused-id", repeats="separate")))) == [2, 2, 2]


@pytest.mark.parametrize("has_import_ids", [True, False])
def test_surveys_extra_headers_are_no_texts(has_import_ids):
    lines = [line for line in text_of("qualtrics").splitlines() if has_import_ids or "ImportId" not in line]
    study = imported("\n".join(lines), text="Q2", id="ResponseId")
    assert turns(study) == [[("seeker", "My boiler broke")], [("seeker", "My aunt died")]]


@pytest.mark.parametrize("names", [("concern_Orla", "concern_Bram"), ("coder1", "coder2")])
def test_column_for_each_coder_is_one_question(drawn, names):
    study = drawn(text_of("column-per-coder").replace("concern_Orla,concern_Bram", ",".join(names)))
    assert (len(questions(study)), study.members.count(), len(answers(study))) == (1, 2, 6)


def test_columns_that_may_be_facets_or_a_verdict_ask(drawn):
    with pytest.raises(NeedsChoice, match="--coder-columns no"):
        drawn("text,empathy_felt,empathy_shown\na,1,2\nb,2,1\n")
    table = "text,concern_Orla,concern_final\na,Mild,Mild\n"
    assert ("columns", "concern_final=metadata") in alternatives(cast.study(), table)


@pytest.mark.parametrize("spelling", [str, str.upper])
def test_mechanical_turk_batch_has_a_dialogue_for_each_task_and_no_rejected_work(spelling):
    study = imported(spelling(text_of("mturk")) + "H2,A5,WNIA,Rejected,2,My aunt died,I am so sorry,Mild\n")
    assert [len(dialogue) for dialogue in turns(study)] == [2, 2]
    assert sorted(answers(study)) == [("WBRAM", "Severe")] * 2 + [("WORLA", "Mild"), ("WORLA", "Severe")]


def test_two_models_keep_the_same_reply():
    lines = cast.exported(imported("same-reply-two-models"))
    assert [(line["meta"]["model"], len(line["answers"])) for line in lines] == [
        ("alder", 1),
        ("birch", 1),
    ] * 2


def test_renamed_speakers_leave_ratings_alone(drawn):
    study = drawn(
        "rename-hits-ratings", annotator="Orla", role="talker", renames={"1": "seeker", "2": "supporter"}
    )
    assert [role for role, _ in turns(study)[0]] == ["seeker", "supporter"]
    assert answers(study, "value") == [(1,), (4,), (2,), (5,)]


@pytest.mark.parametrize(
    ("table", "question", "fields"),
    [("ids-as-questions", "empathy", {"message_id", "respondent"}), ("year-column", "concern", {"year"})],
)
def test_ids_and_years_are_metadata(drawn, table, question, fields):
    study = drawn(table, annotator="Orla")
    assert [name for name, _, _ in questions(study)] == [question]
    assert cast.exported(study)[0]["meta"].keys() == fields


def test_empty_post_is_a_problem():
    with pytest.raises(Refused, match="row 2: the column post is empty"):
        imported("empty-post")


def test_accents_compare_alike_however_they_are_encoded(drawn):
    study = drawn("decomposed-accent")
    assert [option.name for option in study.codebook.questions[0].options] == ["D\xe9\xe7u", "F\xe2ch\xe9"]
    assert cast.agreement(study)["mood"]["alpha"]["value"] == 1


def test_annotator_may_be_named_only_on_labelled_rows():
    study = imported("annotator-on-labelled-rows", MOOD)
    assert (len(turns(study)[0]), answers(study, "annotator", "turn")) == (2, [("Orla", 1)])


def test_sheet_of_speakers_and_texts_is_one_dialogue_named_for_its_file():
    [line] = cast.exported(imported("session-per-file"))
    assert (line["id"], len(line["turns"])) == ("session-per-file", 3)


def test_label_that_is_constant_in_a_dialogue_is_about_the_dialogue(drawn):
    with pytest.raises(NeedsChoice, match="--question empathy=empathy"):
        drawn("dialogue-level-label", annotator="Orla")
    study = drawn("dialogue-level-label", annotator="Orla", questions={"empathy": "empathy"})
    assert (questions(study), answers(study, "value")) == ([("empathy", "rating", "item")], [(5,), (2,)])


def test_list_in_brackets_needs_no_quotes():
    study = imported("bracket-list", FAULTS, annotator="Orla")
    assert answers(study, "value") == [(["Dismissive", "Preachy"],), (["Dismissive"],)]


def test_unknown_columns_ask_and_list_the_header():
    with pytest.raises(NeedsChoice, match="Its columns are: column 1, questionText, answerText"):
        imported("wrong-header-in-message")


def test_speakers_are_found_by_their_values():
    assert turns(imported("unknown-role-column")) == [
        [("speaker", "My boiler broke"), ("listener", "Are you warm enough")]
    ]


def test_list_of_replies_in_a_flat_object_becomes_candidates():
    study = cast.study()
    replies = [
        {"id": "a1", "answer_text": "What happens on them"},
        {"id": "a2", "answer_text": "Many people do"},
    ]
    cast.load(study, [{"question": "Why Mondays", "answers": replies}], post="question", replies=["answers"])
    candidates = cast.exported(study)[0]["candidates"]
    assert [candidate["text"] for candidate in candidates] == ["What happens on them", "Many people do"]


def test_table_of_ids_adds_metadata():
    study = load(imported("id,text\n1,Help\n"), "id,phq9\n1,12\n")
    assert cast.exported(study)[0]["meta"] == {"phq9": "12"}


def test_column_of_quotes_becomes_spans():
    codebook = "questions: [{name: evidence, kind: span, options: [Warm, Cold]}]"
    table = "post,reply,evidence\nHelp,So sorry. Tell me.,So sorry.|Tell me|\n"
    study = cast.study(codebook=codebook)
    assert alternatives(study, table, annotator="Orla") == [("span_option", "Warm"), ("span_option", "Cold")]
    [(spans,)] = answers(load(study, table, annotator="Orla", span_option="Warm"), "value")
    assert [(span["turn"], span["start"], span["end"]) for span in spans] == [(1, 0, 9), (1, 10, 17)]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"annotator": "Orla"}, "--annotator does not apply"),
        ({"sheet": "Data"}, "--sheet does not apply"),
        ({"turns_from": "1"}, "--turns-from does not apply"),
        ({"renames": {"Huge": "Severe"}}, "--rename does not apply"),
        ({"columns": {"forom": "ignored"}}, "'forom', which no table has"),
        ({"columns": {"forum": "colour"}}, "not a part that a column can play"),
        ({"turn": "forum"}, "cannot be the turn"),
    ],
)
def test_option_that_does_not_apply_is_refused(mapping, message):
    study = cast.study()
    with pytest.raises(Refused, match=message):
        load(study, "post,reply,forum\na,b,c\n", **mapping)
    assert not study.dialogues.exists()


@pytest.mark.parametrize(
    ("table", "alternative"),
    [
        ("time,name,message\n1,Ana,p\n2,Ben,q\n3,Ana,r\n4,Ben,s\n", ("role", "name")),
        ("visit_id,speaker,text\n1,A,p\n1,B,q\n2,A,r\n2,B,s\n1,A,t\n", ("id", "visit_id")),
        ("text,annotator,concern,response\np,Orla,Mild,agree\n", ("columns", "response=metadata")),
        (
            "post,reply,engine,annotator,concern\np,q,alder,Orla,Mild\np,q,birch,Orla,Mild\n",
            ("columns", "engine=source"),
        ),
        ("text,Orla,Bram\np,Mild,Severe\n", ("coder_columns", "yes")),
    ],
    ids=["speakers", "dialogues", "reply", "source", "coders"],
)
def test_columns_under_unusual_names_ask_by_their_values(table, alternative):
    assert alternative in alternatives(cast.study(), table)


def test_unnamed_column_of_numbered_ids_keeps_dialogues_apart():
    table = "utt,speaker,text\ns1_u1,client,p\ns1_u2,therapist,q\ns2_u1,client,r\ns2_u2,therapist,s\n"
    assert [line["id"] for line in cast.exported(imported(table))] == ["s1", "s2"]


def test_column_that_names_replies_is_drawn_as_a_preference(drawn):
    study = drawn("preference-from-one", annotator="Orla")
    assert (questions(study), answers(study, "value")) == ([("better", "preference", "item")], [(0,), (0,)])


def test_columns_named_only_for_coders_are_drawn_as_one_question(drawn):
    study = drawn("text,Orla,Bram\np,Mild,Severe\nq,Severe,Severe\n", coder_columns="yes")
    assert answers(study) == [("Orla", "Mild"), ("Bram", "Severe"), ("Orla", "Severe"), ("Bram", "Severe")]


def test_coders_column_with_many_slips_is_not_taken_for_metadata():
    with pytest.raises(Refused, match="'Huge' is not one of its options"):
        imported("text,concern_Orla\np,Mild\nq,Huge\nr,Huge\n")

"""A column's values overrule its name, and a doubtful column gets a question."""

import pytest

from annotation.core.errors import Refused
from tests.annotation.imports.test_table_plans import BETTER, alternatives, answers, imported, load, turns
from tests.support import cast

pytestmark = pytest.mark.django_db

POSTS = "id,post,reply\nP1,My dog died,So sorry\nP2,Missed the bus,Cheer up\nP3,Ill,Rest\nP4,Tired,Sleep\n"
PAIR = "prompt,response_a,response_b,model_a,model_b\nMy dog died,So sorry,Get another,small,large\n"


def candidates(study):
    return [
        (reply["source"], reply["text"])
        for line in cast.exported(study)
        for reply in line.get("candidates", [])
    ]


@pytest.mark.parametrize("name", ["phq_post", "post", "treatment_response", "text"])
@pytest.mark.parametrize("cells", [("8", "missing", "NA", "2.5"), ("yes", "no"), ("mild", "very low") * 2])
def test_outcomes_join_as_metadata(name, cells):
    study = imported(POSTS)
    before = turns(study)
    load(study, f"id,{name}\n" + "".join(f"P{number},{cell}\n" for number, cell in enumerate(cells, 1)))
    assert (turns(study), candidates(study)) == (before, [])
    assert cast.exported(study)[0]["meta"] == {name: cells[0]}


def test_outcomes_ask_which_column_is_the_id():
    study = imported(POSTS)
    table = "Participant,PHQ9 pre,PHQ9 post\nP1,12,8\nP2,4,3\n"
    assert alternatives(study, table) == [("id", "Participant")]
    assert cast.exported(load(study, table, id="Participant"))[0]["meta"] == {
        "PHQ9 pre": "12",
        "PHQ9 post": "8",
    }


def test_text_beside_an_id_may_be_a_note():
    study = imported(POSTS)
    table = "id,clinician_comment\nP1,Tearful all session\n"
    assert alternatives(study, table) == [
        ("columns", f"clinician_comment={part}") for part in ("metadata", "reply")
    ]
    assert candidates(load(study, table, columns={"clinician_comment": "metadata"})) == []
    load(study, table, columns={"clinician_comment": "reply"})
    assert ("clinician_comment", "Tearful all session") in candidates(study)


@pytest.mark.parametrize(
    ("part", "cells"),
    [
        ("turn", ("2", "1", "10")),
        ("order", ("2024-03-01 10:05", "2024-03-01 10:01", "2024-03-01 10:05")),
        ("order", ("10:05", "9:58", "10:07")),
        ("order", ("1:05 PM", "11:58 AM", "1:07 pm")),
        ("order", ("01/04/2024 08:00", "31/03/2024 23:50", "01/04/2024 08:02")),
        ("order", ("4/1/24 8:00 AM", "3/31/24 11:50 PM", "4/1/24 8:02 AM")),
        ("order", ("1 April 2024", "31 March 2024", "2 April 2024")),
        ("order", ("1711958400", "1711929000", "1711958400")),
    ],
)
@pytest.mark.parametrize("is_sorted", [True, False])
def test_column_that_disagrees_with_the_rows_order(part, cells, is_sorted):
    study = cast.study(codebook=cast.CONCERN)
    table = "id,at,speaker,text\nc,{},therapist,How long?\nc,{},client,No sleep\nc,{},client,Weeks\n".format(
        *cells
    )
    assert alternatives(study, table) == [("columns", f"at={part}"), ("columns", "at=metadata")]
    load(study, table, columns={"at": part if is_sorted else "metadata"})
    first_two = ["No sleep", "How long?"] if is_sorted else ["How long?", "No sleep"]
    assert [text for _, text in turns(study)[0]] == [*first_two, "Weeks"]


def test_dates_whose_order_depends_on_how_they_are_written():
    study = cast.study(codebook=cast.CONCERN)
    table = "id,at,speaker,text\nc,03/04/2024,therapist,How long?\nc,04/03/2024,client,No sleep\n"
    assert alternatives(study, table, columns={"at": "order"}) == [
        ("dates", "day-first"),
        ("dates", "month-first"),
    ]
    load(study, table, columns={"at": "order"}, dates="day-first")
    assert [text for _, text in turns(study)[0]] == ["No sleep", "How long?"]


def test_times_with_a_blank_among_them_still_get_the_question():
    table = "id,at,speaker,text\nc,10:05,therapist,How long?\nc,9:58,client,No sleep\nc,,client,Weeks\n"
    assert ("columns", "at=order") in alternatives(cast.study(codebook=cast.CONCERN), table)


def test_order_must_be_readable():
    with pytest.raises(Refused, match="row 2, column at"):
        imported("id,at,speaker,text\nc,soon,client,No sleep\n", columns={"at": "order"})


def test_annotator_without_answers_asks_for_their_column():
    study = cast.study(codebook=BETTER)
    table = "prompt,response_a,response_b,winner,annotator\nMy dog died,Get another,So sorry,B,Orla\n"
    assert alternatives(study, table) == [("questions", "better=winner"), ("without_answers", "")]
    assert answers(load(study, table, without_answers=True)) == []


def test_answers_under_another_name():
    table = "prompt,response_a,response_b,winner,annotator\nMy dog died,Get another,So sorry,B,Orla\n"
    assert answers(imported(table, BETTER, questions={"better": "winner"}), "value") == [(1,)]


@pytest.mark.parametrize(
    ("part", "sources"), [("paired source", ["small", "large"]), ("metadata", ["response_a", "response_b"])]
)
def test_models_beside_replies(part, sources):
    study = cast.study(codebook=BETTER)
    assert ("columns", f"model_a={part}") in alternatives(study, PAIR)
    assert [source for source, _ in candidates(load(study, PAIR, columns={"model_a": part}))] == sources


def test_model_is_the_source_of_an_added_reply():
    study = load(imported(POSTS), "id,reply,model\nP1,What was he like?,small\n")
    assert ("small", "What was he like?") in candidates(study)


@pytest.mark.parametrize(("part", "texts"), [("metadata", []), ("reply", ["How long?", "That is hard"])])
def test_reply_to_a_second_prompt(part, texts):
    study = cast.study(codebook=cast.CONCERN)
    table = "id,prompt,response,followup_prompt,followup_response\n1,No sleep,How long?,Weeks,That is hard\n"
    assert ("columns", f"followup_response={part}") in alternatives(study, table, post="prompt")
    load(study, table, post="prompt", columns={"followup_response": part})
    assert [text for _, text in candidates(study)] == texts


def test_two_columns_of_categories_are_no_post_and_reply():
    study = imported(POSTS)
    load(study, "id,post,response\nP1,mild,full\nP2,mild,full\nP3,severe,partial\nP4,severe,partial\n")
    assert cast.exported(study)[0]["meta"] == {"post": "mild", "response": "full"}

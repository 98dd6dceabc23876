"""Tables as clinics keep them: merged cells, no header, an id in two columns, turns across columns."""

import pytest

from annotation.core.errors import Refused
from tests.annotation.imports.test_table_plans import alternatives, answers, imported, load, turns
from tests.support import cast

pytestmark = pytest.mark.django_db

WARMTH = "questions: [{name: warmth, kind: rating, scale: [1, 5], about: turn, role: supporter}]"
FOUR_TURNS = [
    ("seeker", "I cannot sleep at all"),
    ("supporter", "How long has it been?"),
    ("seeker", "Weeks"),
    ("supporter", "That is hard"),
]
FOUR_CELLS = ",".join(text for _, text in FOUR_TURNS)


@pytest.fixture
def empty():
    return cast.study(codebook=cast.CONCERN)


def ids(study):
    return [line["id"] for line in cast.exported(study)]


@pytest.mark.parametrize("name", ["id", "dialogue_id"])
def test_id_on_a_dialogues_first_row_holds_for_the_rows_below(name):
    study = imported(f"{name},speaker,text\nk1,client,No sleep\n,therapist,How long?\nk2,client,Ill\n")
    assert (ids(study), list(map(len, turns(study)))) == (["k1", "k2"], [2, 1])


def test_merged_cells_are_offered_as_the_id(empty):
    table = "case,speaker,text\nk1,client,No sleep\n,therapist,How long?\nk2,client,Ill\n"
    assert ("id", "case") in alternatives(empty, table)
    assert list(map(len, turns(load(empty, table, id="case")))) == [2, 1]


def test_one_empty_id_among_repeated_ones_is_a_problem():
    with pytest.raises(Refused, match=r"row 4.*dialogue_id is empty"):
        imported("dialogue_id,speaker,text\nk1,client,No sleep\nk1,therapist,How long?\n,client,Ill\n")


SESSIONS = "{},session,speaker,text\n" + "".join(
    f"{person},{session},client,I am {person} in week {session}\n{person},{session},therapist,Go on\n"
    for person in ("P1", "P2")
    for session in (1, 2)
)


@pytest.mark.parametrize("name", ["id", "participant"])
def test_id_of_two_columns(empty, name):
    table = SESSIONS.format(name)
    assert ("id", f"{name}+session") in alternatives(empty, table)
    load(empty, table, id=f"{name}+session", group=name)
    assert ids(empty) == ["P1+1", "P1+2", "P2+1", "P2+2"]
    assert cast.exported(empty)[1]["meta"] == {name: "P1", "group": "P1", "session": "2"}

    again = cast.study(codebook=cast.CONCERN, slug="again")
    assert ids(load(again, table, columns={f"{name}+session": "id", name: "group"})) == ids(empty)
    load(empty, f"{name},session,phq9\nP2,1,12\n", id=f"{name}+session")
    assert cast.exported(empty)[2]["meta"]["phq9"] == "12"


def test_sessions_of_one_id_can_stay_together():
    assert list(map(len, turns(imported(SESSIONS.format("id"), id="id")))) == [4, 4]


@pytest.mark.parametrize(
    "table",
    [
        "Client,I cannot sleep at all\nTherapist,How long has it been?\n",
        "Orla,I cannot sleep at all\nBram,How long has it been?\nOrla,For weeks and weeks\n",
        "1,I cannot sleep at all\n2,How long has it been?\n",
        "I cannot sleep at all,How long has it been?\nMy dog has died,I am so sorry\n",
    ],
)
def test_first_row_of_data_is_not_taken_for_a_header(empty, table):
    assert alternatives(empty, table) == [("header", "no"), ("header", "yes")]
    load(empty, table, header="no", row_is="text", text="column B")
    assert len(turns(empty)) == table.count("\n")


def test_table_with_no_header_gets_its_plan_from_the_values():
    table = "Client,I cannot sleep at all\nTherapist,How long has it been?\n"
    assert turns(imported(table, header="no")) == [
        [("client", FOUR_TURNS[0][1]), ("therapist", FOUR_TURNS[1][1])]
    ]


@pytest.mark.parametrize(
    "header",
    ["client_1,therapist_1,client_2,therapist_2", "Prompt1,Response1,Prompt2,Response2"],
)
def test_turns_across_columns(header):
    study = imported(
        f"{header},coder,concern\n{FOUR_CELLS},Orla,Mild\nMy dog has died,I am sorry,,,Orla,Severe\n"
    )
    assert turns(study) == [FOUR_TURNS, [("seeker", "My dog has died"), ("supporter", "I am sorry")]]
    assert answers(study, "value") == [("Mild",), ("Severe",)]


@pytest.mark.parametrize(
    "header", ["turn_1,turn_2,turn_3,turn_4", "prompt,response,followup_prompt,followup_response"]
)
def test_columns_that_may_be_turns_get_a_question(empty, header):
    table = f"id,{header}\nk1,{FOUR_CELLS}\n"
    options = {"post": "prompt"} if "prompt" in header else {}
    assert ("row_is", "exchange") in alternatives(empty, table, **options)
    assert turns(load(empty, table, row_is="exchange", **options)) == [FOUR_TURNS]


@pytest.mark.parametrize(
    "replies", ["response,followup_response", "first_reply,second_reply", "therapist_reply,client_reply"]
)
def test_follow_up_beside_a_reply_is_no_candidate_unasked(empty, replies):
    table = f"post,{replies}\nI cannot sleep at all,How long has it been?,Is it any better now?\n"
    assert ("row_is", "exchange") in alternatives(empty, table)
    last_role = "seeker" if "client" in replies else "supporter"
    assert turns(load(empty, table, row_is="exchange")) == [
        [*FOUR_TURNS[:2], (last_role, "Is it any better now?")]
    ]


def test_columns_named_for_the_two_speakers_are_a_post_and_its_reply():
    assert turns(imported("Client,Therapist\nI cannot sleep at all,How long has it been?\n")) == [
        FOUR_TURNS[:2]
    ]


def test_row_for_each_exchange_with_answers_on_its_reply():
    study = cast.study(codebook=WARMTH)
    table = "conversation_id,round,user,assistant,rater,warmth\n" + "".join(
        f"k1,{number + 1},{FOUR_TURNS[2 * number][1]},{FOUR_TURNS[2 * number + 1][1]},{person},{number + 2}\n"
        for person in ("Orla", "Bram")
        for number in range(2)
    )
    assert alternatives(study, table) == [("row_is", "exchange"), ("columns", "conversation_id=group")]
    assert turns(load(study, table, row_is="exchange")) == [FOUR_TURNS]
    assert sorted(answers(study, "annotator", "turn", "value")) == [
        (person, turn, value) for person in ("Bram", "Orla") for turn, value in [(1, 2), (3, 3)]
    ]


def test_answer_about_one_of_many_turns_in_a_row_is_refused():
    with pytest.raises(Refused, match="does not say which of a row's turns"):
        imported(f"client_1,therapist_1,client_2,therapist_2,rater,warmth\n{FOUR_CELLS},Orla,3\n", WARMTH)


def test_outcomes_measured_several_times_are_all_kept():
    study = imported("id,post,reply\nP1,My dog died,So sorry\nP2,Missed the bus,Cheer up\n")
    table = "id,week,phq9\nP1,0,12\nP1,4,8\nP2,0,7\nP2,4,7\n"
    assert alternatives(study, table) == [("columns", "week=occasion")]
    load(study, table, columns={"week": "occasion"})
    assert cast.exported(study)[0]["meta"] == {"phq9 (week 0)": "12", "phq9 (week 4)": "8"}


def test_recordings_segments_are_not_each_a_dialogue_unasked(empty):
    table = "start\tend\ttext\n0\t2000\tI cannot sleep at all\n2000\t3500\tHow long has it been?\n"
    assert ("row_is", "text") in alternatives(empty, table)

"""Files that are easy to misread: each gives the right result, or a question whose answer leads to it."""

import io
import json

import pytest
import xlsxwriter

from annotation.core.errors import Refused
from annotation.imports.choices import NeedsChoice, subject_of
from tests.annotation.imports.test_table_plans import alternatives, answers, imported, load, turns
from tests.support import cast, reading

A = "I have not slept for a week."
B = "That sounds exhausting."
C = "I lie awake and worry."
D = "What do you worry about?"
FOUR_TURNS = [("seeker", A), ("supporter", B), ("seeker", C), ("supporter", D)]
POSTS = f"id,post,reply\np1,{A},{B}\np2,{C},{D}\n"


@pytest.fixture
def read(tmp_path):
    """Returns each dialogue's id and turns."""

    def read_file(name, content, **options):
        records, _ = reading.read(tmp_path, name, content, **options)
        return [(record.key, reading.spoken(record)) for record in records]

    return read_file


@pytest.fixture
def offers(read):
    def offered(name, content, **options):
        with pytest.raises(NeedsChoice) as question:
            read(name, content, **options)
        return [(offer["option"], offer["value"]) for offer in question.value.choice["alternatives"]]

    return offered


def sizes(dialogues):
    return [(key, len(spoken)) for key, spoken in dialogues]


def metadata(study):
    return [line["meta"] for line in cast.exported(study)]


def test_each_merged_column_of_a_joined_id_is_filled_down(read, offers):
    table = f"person,visit,speaker,text\nP1,1,C,{A}\n,,T,{B}\n,2,C,{C}\n,,T,{D}\nP2,1,C,{C}\n,,T,{B}\n"
    assert ("id", "person+visit") in offers("a.csv", table)
    assert sizes(read("a.csv", table, id="person+visit")) == [("P1+1", 2), ("P1+2", 2), ("P2+1", 2)]


@pytest.mark.parametrize("thread", ["thread_id", "room"])
def test_messages_that_a_column_groups_are_not_taken_for_lone_texts(read, offers, thread):
    table = f"{thread},author,body\nt1,moth,{A}\nt1,owl,{B}\nt1,moth,{C}\nt2,jay,{C}\nt2,owl,{D}\n"
    assert ("role", "author") in offers("a.csv", table)
    assert sizes(read("a.csv", table, role="author", id=thread)) == [("t1", 3), ("t2", 2)]


def test_texts_that_are_sorted_by_their_forum_need_no_options(read):
    table = f"forum,author,text\ngrief,moth,{A}\ngrief,owl,{B}\ngrief,jay,{C}\nwork,elk,{C}\nwork,ant,{D}\n"
    assert len(read("a.csv", table)) == 5


def test_rows_with_one_side_each_are_joined_by_their_session(read, offers):
    table = f"session,Client,Therapist\ns1,{A},\ns1,,{B}\ns1,{C},\ns1,,{D}\ns2,{A},\ns2,,{D}\n"
    assert ("id", "session") in offers("a.csv", table)
    assert read("a.csv", table, id="session")[0] == ("s1", FOUR_TURNS)


def test_rows_with_one_side_each_and_no_id_can_be_one_dialogue(db):
    study = cast.study(codebook=cast.CONCERN)
    table = f"Client,Therapist\n{A},\n,{B}\n{C},\n,{D}\n"
    assert ("repeats", "join") in alternatives(study, table)
    assert turns(load(study, table, repeats="join")) == [FOUR_TURNS]


def test_client_and_therapist_under_a_repeated_id_may_be_a_conversation(read, offers):
    table = f"pid,client,therapist\nk1,{A},{B}\nk1,{C},{D}\nk2,{C},{B}\nk2,{A},{D}\n"
    assert ("row_is", "exchange") in offers("a.csv", table)
    assert read("a.csv", table, row_is="exchange", id="pid")[0] == ("k1", FOUR_TURNS)


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_text_that_names_several_speakers_may_be_a_transcript(read, offers, gap):
    table = f'id,text\nk,"Seeker: {A}{gap}Supporter: {B}"\n'
    assert ("transcript", "text") in offers("a.csv", table)
    assert read("a.csv", table, transcript="text") == [("k", FOUR_TURNS[:2])]


def test_columns_that_name_no_side_take_turns_by_their_numbers(read):
    assert read("a.csv", f"id,Q1,Q2,A1,A2\nw,{A},{C},{B},{D}\n", row_is="exchange") == [("w", FOUR_TURNS)]


def test_supporter_may_have_the_first_of_two_columns(read):
    assert read("a.csv", f"id,therapist,client\nx,{D},{A}\n") == [("x", [("supporter", D), ("seeker", A)])]


def test_numbered_columns_are_read_by_their_numbers(read):
    table = f"id,client_1,client_2,therapist_1,therapist_2\nw,{A},{C},{B},{D}\n"
    assert read("a.csv", table) == [("w", FOUR_TURNS)]


def test_empty_speaker_is_a_problem_that_names_its_remedy(db):
    table = f"id,speaker,text\ns,client,{A}\ns,,{C}\ns,therapist,{B}\n"
    with pytest.raises(Refused, match="--speaker-above"):
        imported(table)


def test_speaker_above_is_filled_in(read):
    table = f"id,speaker,text\ns,C,{A}\ns,,{C}\ns,T,{B}\n"
    assert read("a.csv", table, speaker_above=True) == [("s", [("c", A), ("c", C), ("t", B)])]


def test_header_may_call_its_column_of_roles_speaker(read):
    table = f"Session ID,Speaker,What was said\nS1,Client,{A}\nS1,Therapist,{B}\nS2,Client,{C}\nS2,Therapist,{D}\n"
    assert sizes(read("a.csv", table)) == [("S1", 2), ("S2", 2)]


@pytest.mark.parametrize("written", [json.dumps, repr])
def test_list_of_turns_in_a_cell_is_never_one_text(read, offers, written):
    cell = written([{"role": role, "content": text} for role, text in FOUR_TURNS]).replace('"', '""')
    table = f'id,conversation\nk,"{cell}"\n'
    assert ("format", "lists of turns") in offers("a.csv", table)
    assert read("a.csv", table, format="lists of turns") == [("k", FOUR_TURNS)]


def test_listed_texts_may_be_replies_to_a_post(read, offers):
    threads = [{"asked": A, "said": [{"answer_text": B}, {"answer_text": D}]}]
    assert ("columns", "said=reply") in offers("a.json", threads)
    assert ("post", "asked") in offers("a.json", threads, columns={"said": "reply"})
    assert read("a.json", threads, columns={"said": "reply"}, post="asked") == [("", [("seeker", A)])]


def test_question_and_answer_are_two_turns_in_either_order(read):
    chat = {"session": "k1", "history": [{"answer": B, "question": A}, {"answer": D, "question": C}]}
    assert read("a.jsonl", [chat]) == [("k1", FOUR_TURNS)]


def test_sentences_are_never_speakers(read, offers):
    chats = [{"log": [{"first": A, "then": B}, {"first": C, "then": D}]}]
    assert ("row_is", "exchange") in offers("a.jsonl", chats)
    assert offers("a.jsonl", chats, text="first") == [("row_is", "exchange")]
    assert read("a.jsonl", chats, row_is="exchange") == [("", FOUR_TURNS)]
    assert read("a.jsonl", [{"log": [[A, B], [C, D]]}], row_is="exchange") == [("", FOUR_TURNS)]


@pytest.mark.parametrize(("flag", "role"), [("is_user", "seeker"), ("fromBot", "supporter")])
def test_flag_that_is_named_for_a_role_says_who_speaks(read, flag, role):
    chat = {"chatId": "k1", "msgs": [{flag: speaker == role, "msg": text} for speaker, text in FOUR_TURNS]}
    assert read("a.json", [chat]) == [("k1", FOUR_TURNS)]


def test_other_flags_are_asked_about(read, offers):
    chats = [{"msgs": [{"mine": speaker == "seeker", "msg": text} for speaker, text in FOUR_TURNS]}]
    assert ("role", "mine") in offers("a.json", chats)
    assert ("speakers", "true=seeker") in offers("a.json", chats, role="mine")
    speakers = {"true": "seeker", "false": "supporter"}
    assert read("a.json", chats, role="mine", speakers=speakers) == [("", FOUR_TURNS)]


@pytest.mark.parametrize("text_key", ["body", "content"])
def test_turns_that_are_listed_newest_first_are_asked_about(db, offers, text_key):
    messages = [
        {"role": role, text_key: text, "sent": f"2024-03-01T10:0{minute}:00Z"}
        for minute, (role, text) in enumerate(FOUR_TURNS)
    ]
    chats = [{"id": "k", "messages": messages[::-1]}]
    assert offers("a.json", chats) == [("columns", "sent=order"), ("columns", "sent=metadata")]
    study = cast.study(codebook=cast.CONCERN)
    cast.load(study, json.dumps(chats), "a.json", columns={"sent": "order"})
    assert turns(study) == [FOUR_TURNS]


def test_labels_in_the_middle_of_a_line_are_asked_about(read, offers):
    table = f"id,transcript\nk,Caller: {A} Volunteer: {B} Caller: {C}\n"
    assert offers("a.csv", table) == [("lone_labels", "speakers"), ("lone_labels", "text")]
    spoken = [("caller", A), ("volunteer", B), ("caller", C)]
    assert read("a.csv", table, lone_labels="speakers") == [("k", spoken)]
    assert sizes(read("a.csv", table, lone_labels="text")) == [("k", 1)]


def test_numbers_after_labels_count_turns_unless_one_comes_back(read):
    [(_, spoken)] = read("a.txt", f"C1: {A}\nT1: {B}\nC2: {C}\nT2: {D}\n")
    assert spoken == [("c", A), ("t", B), ("c", C), ("t", D)]
    [(_, spoken)] = read("a.txt", f"P1: {A}\nT1: {B}\nP2: {C}\nT1: {D}\nP1: {A}\nP2: {C}\n")
    assert {role for role, _ in spoken} == {"p1", "p2", "t1"}


def test_start_of_a_sentence_is_no_speaker(read):
    [(_, spoken)] = read("a.txt", f"T: {D}\nC: {A}\nThe thing is: I dread it.\nT: {B}\n")
    assert spoken[1] == ("c", f"{A}\nThe thing is: I dread it.")


def test_headings_of_sessions_split_a_file_or_become_notes(read, offers):
    text = (
        f"Session 1\n\nSeeker: {A}\nSupporter: {B}\n\n## Session 2 (8 May)\n\nSeeker: {C}\nSupporter: {D}\n"
    )
    assert offers("a.txt", text) == [("sections", "separate"), ("sections", "join")]
    separate = [("a, Session 1", FOUR_TURNS[:2]), ("a, Session 2", FOUR_TURNS[2:])]
    assert read("a.txt", text, sections="separate") == separate
    assert read("a.txt", text, sections="join") == [("a", FOUR_TURNS)]


def test_each_sheet_can_be_a_dialogue_and_a_copy_adds_nothing(db, offers):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, spoken in {"P1": FOUR_TURNS[:2], "P2": FOUR_TURNS[2:]}.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate([("Speaker", "Text"), *spoken]):
                sheet.write_row(index, 0, row)
    assert offers("a.xlsx", file.getvalue()) == [("sheet", "*"), ("sheet", "P1"), ("sheet", "P2")]
    study = cast.study(codebook=cast.CONCERN)
    for name in ("a.xlsx", "a (1).xlsx"):
        cast.load(study, file.getvalue(), name, sheet="*")
    assert [line["id"] for line in cast.exported(study)] == ["a, P1", "a, P2"]


@pytest.mark.django_db
class TestAddingToAStudy:
    def test_sentences_under_a_models_name_may_be_replies(self):
        study = imported(POSTS)
        table = "id,llama,notes\np1,Grief can steal sleep.,Seen twice in May.\n"
        assert ("columns", "llama=reply") in alternatives(study, table)
        load(study, table, columns={"llama": "reply"})
        assert "llama" in [reply["source"] for reply in cast.exported(study)[0]["candidates"]]

    def test_outcome_that_is_named_like_a_reply_is_metadata(self):
        study = load(imported(POSTS), "id,treatment_response\np1,responder\np2,non-responder\n")
        assert metadata(study)[0] == {"treatment_response": "responder"}

    def test_two_columns_can_make_up_the_occasion(self):
        study = imported(POSTS)
        table = "id,time,measure,score\np1,pre,PHQ,18\np1,pre,GAD,12\np1,post,PHQ,8\np2,pre,PHQ,11\n"
        assert alternatives(study, table) == [("columns", "time+measure=occasion")]
        load(study, table, columns={"time+measure": "occasion"})
        assert metadata(study)[1] == {"score (pre, PHQ)": "11"}

    def test_coders_may_be_named_above_their_columns(self):
        codebook = cast.CONCERN + "  - {name: risk, kind: choice, options: [Low, High]}\n"
        table = ",Orla,,Bram,\nid,concern,risk,concern,risk\np1,Mild,Low,Severe,High\n"
        study = load(imported(POSTS, codebook), table)
        assert sorted(answers(study)) == [
            ("Bram", "High"),
            ("Bram", "Severe"),
            ("Orla", "Low"),
            ("Orla", "Mild"),
        ]

    def test_one_post_with_two_replies_can_have_both(self):
        study = cast.study(codebook=cast.CONCERN)
        table = f"id,post,reply\np1,{A},{B}\np1,{A},{D}\n"
        assert alternatives(study, table) == [("source", ""), ("columns", "id=group")]
        [line] = cast.exported(load(study, table, source="forum"))
        assert [reply["text"] for reply in line["candidates"]] == [B, D]

    def test_post_id_is_the_id(self):
        table = POSTS.replace("id", "post_id", 1)
        study = load(imported(table), table)
        assert [line["id"] for line in cast.exported(study)] == ["p1", "p2"]

    def test_likely_id_that_was_kept_as_metadata_doubles_nothing(self):
        table = POSTS.replace("id", "post_id", 1)
        study = imported(table, columns={"post_id": "metadata"})
        before = cast.export(study)
        assert cast.export(load(study, table)) == before

    def test_likely_id_that_names_other_dialogues_stays_metadata(self):
        study = load(imported(POSTS), "case,post,reply\np1,My boiler broke.,Are you warm enough?\n")
        assert metadata(study)[2] == {"case": "p1"}


def test_buttons_name_their_column_but_not_an_options_value():
    question = NeedsChoice("Which rows?", "id", {"case": "this column"}).choice
    assert subject_of(question["alternatives"][0], question) == "case"
    question = NeedsChoice("Does it?", "header", {"yes": "yes, it does"}).choice
    assert subject_of(question["alternatives"][0], question) == ""

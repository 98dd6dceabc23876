"""One conversation to a file or a cell."""

import io

import docx
import pytest

from annotation.core.errors import Refused
from annotation.imports import uploads
from annotation.imports.choices import NeedsChoice
from annotation.imports.mapping import Mapping
from tests.support import cast
from tests.support.reading import read, spoken, write

NAMED = [("orla finch", "My boiler broke"), ("bram tull", "Are you warm enough")]
ZOOM = (
    "WEBVTT\n\n1\n00:00:01.000 --> 00:00:03.000\nOrla Finch: My boiler broke\n\n"
    "2\n00:00:04.000 --> 00:00:06.000\nBram Tull: Are you warm enough\n"
)
ANDROID = (
    "03/02/2024, 21:05 - Orla Finch: My boiler broke\n03/02/2024, 21:06 - Bram Tull: Are you warm enough\n"
)
FILES = {
    "zoom.vtt": (ZOOM, {"start": 1, "end": 3}),
    "teams.vtt": (
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Orla Finch>My boiler</v>\n\n00:02.000 --> 00:03.000\n"
        "<v Orla Finch>broke</v>\n<v Bram Tull>Are you\nwarm enough</v>\n",
        {"start": 1, "end": 3},
    ),
    "film.srt": (
        "1\n00:00:01,000 --> 00:00:02,000\nOrla Finch: My boiler\n\n2\n00:00:02,000 --> 00:00:03,500\nbroke\n\n"
        "3\n00:00:04,000 --> 00:00:06,000\n<i>Bram Tull: Are you warm enough</i>\n",
        {"start": 1, "end": 3.5},
    ),
    "android.txt": (
        "03/02/2024, 21:04 - Messages and calls are end-to-end encrypted.\n"
        + ANDROID
        + "03/02/2024, 21:07 - Bram Tull: <Media omitted>\n",
        {"time": "03/02/2024, 21:05"},
    ),
    "iphone.txt": (
        "[2/3/24, 9:04:00\u202fPM] Orla Finch: \u200eMessages and calls are end-to-end encrypted.\n"
        "[2/3/24, 9:05:10\u202fPM] Orla Finch: My boiler broke\n"
        "\u200e[2/3/24, 9:05:20\u202fPM] Orla Finch: \u200eimage omitted\n"
        "[2/3/24, 9:06:00\u202fPM] ~\u202fBram Tull: Are you warm enough \u200e<This message was edited>\n",
        {"time": "2/3/24, 9:05:10 PM"},
    ),
    "before.txt": (
        "[00:00:01] Orla Finch: My boiler broke\n[00:00:04] Bram Tull: Are you warm enough",
        {"time": "00:00:01"},
    ),
    "after.txt": (
        "Orla Finch (00:01): My boiler broke\nBram Tull (00:04):\nAre you warm enough",
        {"time": "00:01"},
    ),
    "above.txt": (
        "00:01\nOrla Finch: My boiler broke\n\n00:04\nBram Tull: Are you warm enough",
        {"time": "00:01"},
    ),
    "otter.txt": (
        "Orla Finch  0:01\nMy boiler broke\n\nBram Tull  0:04\nAre you warm enough\n",
        {"time": "0:01"},
    ),
    "log.txt": (
        "2024-02-03 21:05 Orla Finch: My boiler broke\n2024-02-03 21:06 Bram\xa0Tull: Are you warm enough",
        {"time": "2024-02-03 21:05"},
    ),
    "titled.txt": ("Chat with Bram\n\n" + ANDROID.replace(" - ", "\xa0-\xa0"), {"time": "03/02/2024, 21:05"}),
    "numbered.txt": ("1. Orla Finch: My boiler broke\n2. Bram Tull: Are you warm enough", None),
    "form.txt": (
        "Client: Orla\nDate: 3 May\nTherapist: Bram\n\nOrla Finch: My boiler broke\nBram Tull: Are you warm enough",
        None,
    ),
    "bold.md": ("**Orla Finch:** My boiler broke\n\n**Bram Tull**: Are you warm enough\n", None),
}
BY_ROLE = "questions: [{name: empathy, kind: rating, scale: [1, 5], about: turn, role: supporter}]"


def cell(folder, text, **options):
    [record], _ = read(folder, "f.csv", cast.as_csv([{"id": "1", "transcript": text}]), **options)
    return record


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_file_is_one_dialogue_named_for_it_with_its_times(tmp_path, name, line_break):
    text, meta = FILES[name]
    [record], _ = read(tmp_path, name, "\ufeff" + text.replace("\n", line_break))
    assert (record.key, spoken(record), record.turns[0].get("meta")) == (name.split(".")[0], NAMED, meta)


@pytest.mark.django_db
def test_folder_of_transcripts_gives_a_dialogue_for_each(tmp_path):
    write(tmp_path, "plain.txt", "Client: My boiler broke.\n\nCounsellor: Are you warm enough?\n")
    write(tmp_path, "zoom.vtt", ZOOM)
    write(tmp_path, "whatsapp.txt", ANDROID.replace("boiler", "kettle"))
    study = cast.study()
    uploads.import_now(study=study, paths=[tmp_path], mapping=Mapping())
    turn_counts = {line["id"]: len(line["turns"]) for line in cast.exported(study)}
    assert turn_counts == {"plain": 2, "whatsapp": 2, "zoom": 2}


def test_heading_and_notes_stay_out_of_turns_and_joined_lines_are_announced(tmp_path):
    text = "Intake\nDate: 3 March\n\nClient: It broke.\nTwice.\n[long pause]\nCounsellor: Oh.\n--- End ---\n"
    [record], notes = read(tmp_path, "f.txt", text)
    assert spoken(record) == [("client", "It broke.\nTwice."), ("counsellor", "Oh.")]
    assert record.meta == {"heading": "Intake\nDate: 3 March"}
    assert record.turns[0]["meta"] == {"notes": ["[long pause]"]}
    assert "1 line names no speaker" in notes
    assert "4 lines are headings" in notes


def test_third_speaker_has_a_turn_of_her_own(tmp_path):
    text = (
        "Therapist: Who starts today?\nClient: I will.\nMother: She never sleeps.\nTherapist: Thank you both."
    )
    assert [role for role, _ in spoken(cell(tmp_path, text))] == [
        "therapist",
        "client",
        "mother",
        "therapist",
    ]


def test_numbered_point_is_no_speaker(tmp_path):
    text = "来访者:我最近睡不着。\n咨询师:我有个建议。\n第一:早点关灯。\n来访者:好的。".replace(":", "\uff1a")
    assert [role for role, _ in spoken(cell(tmp_path, text))] == ["来访者", "咨询师", "来访者"]


def test_label_that_could_be_a_speaker_or_not_is_asked_about(tmp_path):
    text = "Therapist: Who starts?\nClient: I will.\nRowan: She never sleeps."
    with pytest.raises(NeedsChoice, match="begins with 'Rowan'"):
        read(tmp_path, "f.txt", text)
    for options, turn_count in [
        ({"speakers": {"Rowan": "Rowan"}}, 3),
        ({"speakers": {"Rowan": "text"}}, 2),
        ({"lone_labels": "speakers"}, 3),
        ({"lone_labels": "text"}, 2),
    ]:
        [record], _ = read(tmp_path, "f.txt", text, **options)
        assert len(record.turns) == turn_count


@pytest.mark.parametrize(
    "text",
    [
        "Terapeuta: Hola\nCliente: Hola\nTerapeuta: Un consejo.\nPrimero: Apaga la luz.\nCliente: Vale",
        "Therapist: Ideas.\nSleep: More of it.\nClient: Yes\nTherapist: Again.\nSleep: Less of it.",
    ],
)
def test_heading_within_a_turn_is_never_taken_for_a_speaker_unasked(tmp_path, text):
    with pytest.raises(NeedsChoice, match="Is that a speaker"):
        read(tmp_path, "f.txt", text)


def test_named_speakers_are_asked_about_only_where_the_codebook_needs_a_role(tmp_path):
    with pytest.raises(NeedsChoice, match="Who is 'orla finch'"):
        read(tmp_path, "f.vtt", ZOOM, BY_ROLE)
    with pytest.raises(NeedsChoice, match="Who is 'bram tull'"):
        read(tmp_path, "f.vtt", ZOOM, BY_ROLE, speakers={"Orla Finch": "seeker"})
    [record], _ = read(
        tmp_path, "f.vtt", ZOOM, BY_ROLE, speakers={"Orla Finch": "seeker", "Bram Tull": "supporter"}
    )
    assert [role for role, _ in spoken(record)] == ["seeker", "supporter"]
    with pytest.raises(Refused, match="no speaker has that name"):
        read(tmp_path, "f.vtt", ZOOM, speakers={"Orla Flinch": "seeker"})


def test_caption_that_cannot_be_read_is_not_passed_over(tmp_path):
    [problem], _ = read(tmp_path, "f.vtt", ZOOM.replace("00:00:06.000", "soon"))
    assert "cannot be read" in problem.message


def test_whisper_segments_become_turns(tmp_path):
    segments = [{"start": 0, "end": 1.5, "text": " My boiler"}, {"start": 1.5, "end": 2, "text": " broke"}]
    [record], notes = read(
        tmp_path, "s1.json", {"text": "My boiler broke", "segments": segments, "language": "en"}
    )
    assert (record.key, record.meta) == ("s1", {"language": "en"})
    assert spoken(record) == [("unknown", "My boiler"), ("unknown", "broke")]
    assert "2 captions name no speaker" in notes
    [record], _ = read(
        tmp_path, "s1.json", {"segments": [part | {"speaker": "SPEAKER_00"} for part in segments]}
    )
    assert record.turns == [{"role": "speaker_00", "text": "My boiler broke", "meta": {"start": 0, "end": 2}}]


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def test_word_paragraphs_are_read_with_tracked_changes_accepted(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Orla Finch:\tMy ")
    for words, change in [("kettle", "w:del"), ("boiler", "w:ins"), (" broke", "w:smartTag")]:
        wrapper = docx.oxml.OxmlElement(change)
        wrapper.append(paragraph.add_run(words).element)
        paragraph._p.append(wrapper)
    document.add_paragraph("Bram Tull: Are you warm enough")
    [record], _ = read(tmp_path, "f.docx", saved(document))
    assert spoken(record) == NAMED


def test_word_table_has_a_turn_in_each_row(tmp_path):
    document = docx.Document()
    table = document.add_table(0, 3)
    for texts in [("Time", "Speaker", "Text"), ("00:01", *NAMED[0]), ("00:04", *NAMED[1])]:
        for table_cell, text in zip(table.add_row().cells, texts, strict=True):
            table_cell.text = text
    [record], _ = read(tmp_path, "f.docx", saved(document))
    assert (spoken(record), record.turns[1]["meta"]) == (NAMED, {"time": "00:04"})


def test_table_saved_as_txt_is_still_a_table(tmp_path):
    rows = [{"id": key, "transcript": "Client: Hello\nTherapist: Hi\nClient: So"} for key in "ab"]
    records, _ = read(tmp_path, "f.txt", cast.as_csv(rows))
    assert [record.key for record in records] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.pdf", b"%PDF-1.7\n\xe2\xe3", "is a PDF"),
        ("f.csv", b"%PDF-1.7\n\xe2\xe3", "is a PDF"),
        ("f.doc", b"\xd0\xcf\x11\xe0", "Save it as .docx"),
        ("f.docx", b"Client: Hello", "cannot be opened as a Word document"),
        ("f.json", b"post,reply\nI lost my gloves,Try the bus depot\n", "looks like a table"),
    ],
)
def test_file_that_cannot_be_read_is_called_what_it_is(tmp_path, name, content, message):
    with pytest.raises(Refused, match=message):
        read(tmp_path, name, content)


def captions(*texts):
    return "WEBVTT\n" + "".join(f"\n00:0{at}.000 --> 00:0{at}.900\n{text}\n" for at, text in enumerate(texts))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Sleep was <4 hours and pain >7.", "Sleep was <4 hours and pain >7."),
        ("I felt <i guess> fine <sighs>", "I felt <i guess> fine <sighs>"),
        ("<c.loud>Bad</c> <00:00:01.500><lang en>and</lang> <b>&lt;i&gt;</b> &amp; R&D", "Bad and <i> & R&D"),
    ],
)
def test_subtitles_lose_only_their_tags(tmp_path, markup, text):
    [record], _ = read(tmp_path, "f.vtt", captions("Therapist: And sleep?", f"Client: {markup}"))
    assert spoken(record) == [("therapist", "And sleep?"), ("client", text)]


@pytest.mark.parametrize(
    "label",
    [
        "[00:00:15] Client (crying):",
        "Client [crying]:",
        "Client(crying):",
        "**Client** *(crying)*:",
        "Client (crying) [00:15]:",
        "Client [00:15] (crying):",
        "Client (crying)  0:15\n",
        "Client, crying:",
        "Client - crying:",
        "Client\u2014crying:",
        "Client crying:",
        "**Client** *crying*:",
        "[00:15] Client, crying:",
        "Client, crying (00:15):",
        "[00:15] CLIENT - crying:",
    ],
)
def test_speaker_with_an_aside_begins_a_turn(tmp_path, label):
    [record], _ = read(tmp_path, "f.txt", f"Therapist: Was it cold?\n{label} Yes.\nTherapist: Go on.")
    assert spoken(record) == [("therapist", "Was it cold?"), ("client", "Yes."), ("therapist", "Go on.")]
    assert record.turns[1]["meta"]["aside"] == "crying"


@pytest.mark.parametrize("label", ["Client [crying]", "Client, crying", "Client - crying"])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("f.vtt", captions("Therapist: Was it cold?", "LABEL: Yes.")),
        ("f.vtt", captions("Therapist: Was it", "cold?", "LABEL: Yes.")),
        ("f.txt", "[2024-02-03 21:05] Therapist: Was it cold?\n[2024-02-03 21:06] LABEL: Yes."),
        ("f.json", '{"lines": ["Therapist: Was it cold?", "LABEL: Yes."]}'),
    ],
)
def test_aside_is_no_part_of_the_role_in_any_format(tmp_path, name, template, label):
    [record], _ = read(tmp_path, name, template.replace("LABEL", label))
    assert spoken(record) == [("therapist", "Was it cold?"), ("client", "Yes.")]
    assert record.turns[1]["meta"]["aside"] == "crying"


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("heading", ["", "First Visit\n", "Date: 3 May\n"])
@pytest.mark.parametrize(("first", "second"), [("THERAPIST", "CLIENT"), ("Orla Finch", "Bram Tull")])
def test_names_on_lines_of_their_own_are_speakers(tmp_path, gap, heading, first, second):
    turns = [(first, "Who rang?"), (second, "Mum"), (first, "That hurt, then.")]
    [record], _ = read(tmp_path, "f.txt", heading + gap.join(map("\n".join, turns)))
    assert spoken(record) == [(name.lower(), text) for name, text in turns]
    assert record.meta.get("heading", "") == heading.strip()


def test_lone_name_on_a_line_of_its_own_is_asked_about(tmp_path):
    with pytest.raises(NeedsChoice, match="Rowan"):
        read(tmp_path, "f.txt", "CLIENT\nIt broke.\nTHERAPIST\nWhen?\nRowan\nIn May.\nCLIENT\nIt did.")


@pytest.mark.parametrize("aside", ["after a long pause", "to her mother", "Quietly"])
def test_named_speaker_may_have_any_aside(tmp_path, aside):
    text = f"Orla Finch: Was it cold?\nBram: Yes.\nOrla Finch, {aside}: Go on."
    [record], _ = read(tmp_path, "f.txt", text)
    assert record.turns[2] == {"role": "orla finch", "text": "Go on.", "meta": {"aside": aside}}


@pytest.mark.parametrize(
    "line", ["Doctor, I have a question: why?", "Well, honestly: No.", "First, breathing: Slow it down."]
)
def test_sentence_that_reaches_a_colon_is_no_aside(tmp_path, line):
    [record], _ = read(tmp_path, "f.txt", f"Doctor: Was it cold?\nClient: Yes.\n{line}")
    assert spoken(record) == [("doctor", "Was it cold?"), ("client", f"Yes.\n{line}")]


def test_stranger_with_an_aside_is_asked_about(tmp_path):
    with pytest.raises(NeedsChoice, match="begins with 'Rowan'"):
        read(tmp_path, "f.txt", "Therapist: Who starts?\nClient: I will.\nRowan, laughing: She would.")


@pytest.mark.parametrize("ending", [": ", "  0:03\n"])
def test_surname_may_come_first(tmp_path, ending):
    [record], _ = read(tmp_path, "f.txt", f"Finch, Orla{ending}It broke.\nTull, Bram{ending}When?")
    assert spoken(record) == [("finch, orla", "It broke."), ("tull, bram", "When?")]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("name", "content"),
    [("f.txt", "Client: It broke.\nTherapist: When?"), ("f.vtt", ZOOM), ("f.txt", ANDROID)],
)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lone_labels": "text"}, "--lone-labels does not apply"),
        ({"speakers": {"Rowan": "text"}}, "No line of a transcript begins with 'rowan'"),
        ({"speakers": {"Rowan": "seeker"}}, "no speaker has that name"),
        ({"speakers": {"Client": ""}}, "needs a role"),
        ({"turns_key": "log"}, "A key for the list of turns is given"),
    ],
)
def test_option_without_effect_is_refused(name, content, options, message):
    with pytest.raises(Refused, match=message):
        cast.load(cast.study(), content, name, **options)


@pytest.mark.django_db
@pytest.mark.parametrize("options", [{"lone_labels": "text"}, {"speakers": {"Rowan": "text"}}])
def test_option_that_settles_a_label_is_accepted(options):
    study = cast.study()
    cast.load(study, "Therapist: Who?\nClient: Me.\nRowan: Her.", "f.txt", **options)
    assert cast.exported(study)[0]["turns"][1]["text"] == "Me.\nRowan: Her."


def test_sender_is_never_given_the_role_text(tmp_path):
    with pytest.raises(Refused, match="nothing to read as text"):
        read(tmp_path, "f.txt", ANDROID, speakers={"Orla Finch": "text"})


@pytest.mark.parametrize(
    ("time", "template"),
    [
        ("3/2/24, 9:05 p. m.", "{} - "),
        ("03.02.24, 21:05", "{} - "),
        ("3.2.2024 klo 21.05.10", "[{}] "),
        ("03/02/2024 à 21:05", "{} - "),
        ("2024. 2. 3. 오후 9:05", "{} - "),
        ("2/3/24, 9:05 in the evening", "{} - "),
        ("2/3/2567 BE, 21:05:10", "[{}] "),
        ("2/3/R6, 21:05:10", "[{}] "),
        ("21:05, 03/02/2024", "[{}] "),
        ("03/02/2024, 9:05:10 PM", "{}: "),
        ("\u0663\u200f/\u0662\u200f/\u0662\u0664\u060c \u0669:\u0660\u0665 \u0645", "\u200f{} - "),
    ],
)
def test_whatsapp_is_read_in_any_locale(tmp_path, time, template):
    text = "".join(f"{template.format(time)}{name}: {words}\n" for name, words in NAMED)
    [record], _ = read(tmp_path, "f.txt", text)
    assert (spoken(record), record.turns[0]["meta"]) == (NAMED, {"time": time.replace("\u200f", "")})


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("IMG-20240203-WA0001.jpg (file attached)", []),
        ("\u200eIMG-20240203-WA0001.jpg (Datei angehängt)\nThe leak", ["The leak"]),
        ("Bill.pdf (archivo adjunto)\nBill.pdf", []),
        ("<Media omitted>\nThe leak", ["The leak"]),
        ("The leak \u200e<attached: 00000012-PHOTO-2024-02-03.jpg>", ["The leak"]),
        ("The leak \u200eimage omitted", ["The leak"]),
        ("Bill.pdf \u2022 \u200e2 pages \u200e<attached: 00000013-Bill.pdf>", []),
        ("Bill.pdf \u2022 \u200e2 pages \u200edocument omitted", []),
        ("Bill.docx document omitted", []),
        ("location: https://maps.google.com/?q=1.5,2.5", []),
        ("Diese Nachricht wurde gelöscht", []),
        ("Vale <Se editó este mensaje.>", ["Vale"]),
        ("<3 you >.>", ["<3 you >.>"]),
        ("Try example.com (it helped me)", ["Try example.com (it helped me)"]),
    ],
)
def test_whatsapp_keeps_only_what_the_sender_typed(tmp_path, message, words):
    [record], _ = read(tmp_path, "f.txt", f"{ANDROID}03/02/2024, 21:07 - Orla Finch: {message}\n")
    assert [turn["text"] for turn in record.turns[2:]] == words


def test_whatsapp_tells_a_nickname_from_a_notice(tmp_path):
    text = (
        '3/2/24, 21:05 - Orla changed the subject to "Help: boiler"\n3/2/24, 21:06 - Bram "B" Tull: Hello\n'
    )
    [record], _ = read(tmp_path, "f.txt", text)
    assert spoken(record) == [('bram "b" tull', "Hello")]


@pytest.mark.parametrize(
    "fields",
    [
        {"segments": [{"start": "1.0", "end": "2.5", "text": " Hello", "speaker": "0"}]},
        {"transcription": [{"offsets": {"from": 1000, "to": 2500}, "text": " Hello", "speaker": "0"}]},
        {
            "speakers": [{"timestamp": [1, 2.5], "text": " Hello", "speaker": "0"}],
            "chunks": [{"timestamp": [1, 2.5], "text": " Hello"}],
        },
    ],
)
def test_whispers_kin_give_the_same_turn(tmp_path, fields):
    [record], _ = read(tmp_path, "f.json", fields | {"text": "Hello"})
    assert (record.turns, record.meta) == (
        [{"role": "0", "text": "Hello", "meta": {"start": 1, "end": 2.5}}],
        {},
    )


def test_labelled_segment_is_a_turn_of_its_own_with_its_answer(tmp_path):
    segment = {"start": 0, "end": 1, "speaker": "therapist", "text": "Go on."}
    [record], _ = read(
        tmp_path, "f.json", {"segments": [segment, segment | {"empathy": 4}, segment]}, BY_ROLE
    )
    assert len(record.turns) == 3
    assert [(entry.value, entry.turn) for entry in record.entries] == [(4, 1)]


def test_caption_that_is_repeated_for_each_underlined_word_is_read_once(tmp_path):
    texts = ["<u>It</u> broke", "It broke", "It <u>broke</u>"]
    [record], _ = read(tmp_path, "f.vtt", captions(*(f"[SPEAKER_00]: {text}" for text in texts)))
    assert record.turns == [{"role": "speaker_00", "text": "It broke", "meta": {"start": 0, "end": 2.9}}]


def test_plain_text_of_whisper_cpp_has_speakers(tmp_path):
    [record], _ = read(tmp_path, "f.txt", "(speaker 0) It broke.\n(speaker 1) When?\n")
    assert spoken(record) == [("speaker 0", "It broke."), ("speaker 1", "When?")]


@pytest.mark.parametrize(
    ("label", "aside"),
    [
        ("Client, to Speaker 3", "to Speaker 3"),
        ("Client, looking at me", "looking at me"),
        ("Client, crying (quietly)", "crying, quietly"),
    ],
)
def test_longer_aside_is_kept_whole(tmp_path, label, aside):
    [record], _ = read(tmp_path, "f.txt", f"Therapist: Was it cold?\n{label}: Yes.")
    assert record.turns[1] == {"role": "client", "text": "Yes.", "meta": {"aside": aside}}


@pytest.mark.parametrize(
    "text",
    [
        "Client - It broke.\nTherapist - When?",
        "Client: It broke.\n\u200bTherapist: When?",
        "03/02/2024 10:30 - 11:30\nClient: It broke.\nTherapist: When?",
        "0:0:0.0 --> 0:0:2.480\nClient\nIt broke.\n0:0:3.10 --> 0:0:4.0\nTherapist\nWhen?",
    ],
)
def test_other_ways_to_type_a_transcript_give_the_same_turns(tmp_path, text):
    [record], _ = read(tmp_path, "f.txt", text)
    assert spoken(record) == [("client", "It broke."), ("therapist", "When?")]


def test_tab_in_word_stands_for_a_colon(tmp_path):
    document = docx.Document()
    document.add_paragraph("Orla Finch\tMy boiler broke")
    document.add_paragraph("Bram Tull\t0:04\nAre you warm enough")
    [record], _ = read(tmp_path, "f.docx", saved(document))
    assert spoken(record) == NAMED


@pytest.mark.django_db
def test_iphone_exports_that_share_a_name_are_different_dialogues():
    study = cast.study()
    for text in (ANDROID, ANDROID.replace("boiler", "kettle").replace("21:", "22:"), ANDROID):
        cast.load(study, text, "_chat.txt")
    assert [line["id"] for line in cast.exported(study)] == [
        "chat 03/02/2024, 21:05",
        "chat 03/02/2024, 22:05",
    ]

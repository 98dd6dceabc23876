"""Random studies, written in each layout of table, come back as they were or get a question."""

import csv
import io
import random

import pytest

from annotation.imports.choices import NeedsChoice
from tests.support import cast

pytestmark = pytest.mark.django_db

WORDS = [
    "boiler",
    "leeks",
    "caf\xe9",
    '"why"',
    "so,",
    "then;",
    "text",
    "=1",
    "\u96e8",
    "two\nlines",
    "None",
    "7",
]
CODEBOOK = """questions:
- {name: concern, kind: choice, options: [Mild, Severe]}
- {name: faults, kind: multi, options: [Dismissive, Preachy, Vague]}
"""
TURN_CODEBOOK = "questions: [{name: warmth, kind: rating, scale: [1, 5], about: turn}]"
PREFERENCE_CODEBOOK = "questions: [{name: better, kind: preference}]"
PEOPLE = ["Orla", "Bram"]
ROLES = ["seeker", "supporter"]


def sentence(rng):
    return f"It was {' '.join(rng.choices(WORDS, k=rng.randint(1, 4)))} {rng.randrange(10**6)}"


def texts_by_id(rng, lengths):
    return {
        f"d{number}": [sentence(rng) for _ in range(rng.choice(lengths))]
        for number in range(rng.randint(1, 5))
    }


def posts(rng, write):
    """A layout returns its codebook, its tables, the texts, and each answer's dialogue, author, turn and value."""
    texts = texts_by_id(rng, [2])
    separator = rng.choice([";", "|", ", "])
    rows = []
    answers = []
    for key, (post, reply) in texts.items():
        cells = {}
        for person in PEOPLE:
            concern = rng.choice(["Mild", "Severe"])
            faults = rng.sample(["Dismissive", "Preachy", "Vague"], rng.randint(1, 3))
            cells[person] = {"concern": concern, "faults": separator.join(faults)}
            answers += [(key, person, None, concern), (key, person, None, sorted(faults))]
        rows += write(key, post, reply, cells)
    return CODEBOOK, [rows], texts, answers, {}


def row_per_coder(rng):
    return posts(
        rng,
        lambda key, post, reply, cells: [
            {"id": key, "post": post, "reply": reply, "coder": person} | cells[person] for person in PEOPLE
        ],
    )


def column_per_coder(rng):
    name = rng.choice(["{question}_{person}", "{person} {question}", "{question} ({person})"])
    return posts(
        rng,
        lambda key, post, reply, cells: [
            {"id": key, "post": post, "reply": reply}
            | {
                name.format(question=question, person=person): cell
                for person in PEOPLE
                for question, cell in cells[person].items()
            }
        ],
    )


def mechanical_turk(rng):
    return posts(
        rng,
        lambda key, post, reply, cells: [
            {"HITId": key, "WorkerId": person, "Input.post": post, "Input.reply": reply}
            | {f"Answer.{question}": cell for question, cell in cells[person].items()}
            for person in PEOPLE
        ],
    )


def rated_turns(rng):
    texts = texts_by_id(rng, [2, 3, 6])
    first = rng.choice([0, 1])
    turn_rows = [
        {"dialogue_id": key, "turn": turn + first, "role": ROLES[turn % 2], "text": text}
        for key, dialogue in texts.items()
        for turn, text in enumerate(dialogue)
    ]
    return texts, first, turn_rows


def row_per_turn(rng):
    texts, first, turn_rows = rated_turns(rng)
    rows = [
        row | {"annotator": person, "warmth": rng.randint(1, 5)} for person in PEOPLE for row in turn_rows
    ]
    answers = [(row["dialogue_id"], row["annotator"], row["turn"] - first, row["warmth"]) for row in rows]
    if rng.random() < 0.5:
        rng.shuffle(rows)
    else:
        rows = [{name: cell for name, cell in row.items() if name != "turn"} for row in rows]
    return TURN_CODEBOOK, [rows], texts, answers, {}


def ratings_apart(rng):
    texts, first, turn_rows = rated_turns(rng)
    ratings = [
        {
            "dialogue_id": row["dialogue_id"],
            "turn": row["turn"],
            "annotator": "Orla",
            "warmth": rng.randint(1, 5),
        }
        for row in rng.sample(turn_rows, rng.randint(1, len(turn_rows)))
    ]
    answers = [(row["dialogue_id"], "Orla", row["turn"] - first, row["warmth"]) for row in ratings]
    if rng.random() < 0.5:
        turn_rows = [{name: cell for name, cell in row.items() if name != "turn"} for row in turn_rows]
    return TURN_CODEBOOK, [turn_rows, ratings], texts, answers, {"turns_from": str(first)}


def transcripts(rng):
    texts = texts_by_id(rng, [2, 5])
    rows = [
        {
            "id": key,
            "transcript": "\n".join(f"{ROLES[turn % 2]}: {text}" for turn, text in enumerate(dialogue)),
        }
        for key, dialogue in texts.items()
    ]
    return CODEBOOK, [rows], texts, [], {}


def lone_texts(rng):
    texts = texts_by_id(rng, [1])
    name = rng.choice(["text", "essay"])
    return CODEBOOK, [[{"id": key, name: text} for key, [text] in texts.items()]], texts, [], {}


def preferences(rng):
    texts = texts_by_id(rng, [3])
    first = rng.choice([0, 1])
    names = rng.choice([(f"response_{first}", f"response_{first + 1}"), ("human_reply", "model_reply")])
    answers = [(key, "Orla", None, rng.choice([0, 1])) for key in texts]
    rows = [
        {"id": key, "annotator": person, "better": best + first}
        | dict(zip(("prompt", *names), texts[key], strict=True))
        for key, person, _, best in answers
    ]
    return PREFERENCE_CODEBOOK, [rows], texts, answers, {"replies_from": str(first)}


def as_text(rng, rows):
    header = list(rows[0])
    # Replies are candidates in the order of their columns.
    if "better" not in header:
        rng.shuffle(header)
    file = io.StringIO()
    writer = csv.DictWriter(file, header, delimiter=rng.choice(",;\t"))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize(
    "layout",
    [
        row_per_coder,
        column_per_coder,
        mechanical_turk,
        row_per_turn,
        ratings_apart,
        transcripts,
        lone_texts,
        preferences,
    ],
)
def test_random_study_comes_back_equal_or_gets_a_question_that_settles_it(layout):
    for seed in range(12):
        rng = random.Random(seed)
        codebook, tables, texts, answers, truth = layout(rng)
        study = cast.study(codebook=codebook, slug=f"s{seed}")
        for rows in tables:
            text = as_text(rng, rows)
            try:
                cast.load(study, text, "file.csv")
            except NeedsChoice as question:
                offered = {(offer["option"], offer["value"]) for offer in question.choice["alternatives"]}
                assert truth and set(truth.items()) <= offered, (seed, question)
                cast.load(study, text, "file.csv", **truth)
        lines = cast.exported(study)
        read_texts = {
            line["id"]: [part["text"] for part in (*line["turns"], *line.get("candidates", []))]
            for line in lines
        }
        read_answers = [
            (line["id"], answer["annotator"], answer.get("turn"), answer["value"])
            for line in lines
            for answer in line["answers"]
        ]
        assert read_texts == texts, seed
        assert sorted(read_answers, key=repr) == sorted(answers, key=repr), seed

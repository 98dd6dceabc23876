import pytest

from annotation.core.errors import Refused
from tests.support import cast

pytestmark = pytest.mark.django_db

CODEBOOK = "questions:\n  - {name: evidence, kind: span, role: supporter, options: [Quote]}\n"
REPLY = "You sound lonely,  and so weary. Be kind to you &amp; yours, so rest."
TURNS = [{"role": "seeker", "text": "I am lonely"}, {"role": "supporter", "text": REPLY}]


def marked(span, turns=TURNS):
    study = cast.study([cast.dialogue(0, turns=TURNS)], codebook=CODEBOOK)
    entry = {"annotator": "x", "question": "evidence", "value": [span | {"option": "Quote"}]}
    cast.load(study, [cast.dialogue(0, turns=turns, answers=[entry])])
    [stored] = cast.exported(study)[0]["answers"][0]["value"]
    return stored["start"], REPLY[stored["start"] : stored["end"]]


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        ({"quote": "lonely"}, (10, "lonely")),
        ({"quote": "lonely", "turn": 1, "start": 12, "end": 18}, (10, "lonely")),
        ({"quote": "so", "turn": 1, "start": 23, "end": 25}, (23, "so")),
        ({"quote": "lonely, and"}, (10, "lonely,  and")),
        ({"quote": "you"}, (44, "you")),
        ({"quote": "you & yours"}, (44, "you &amp; yours")),
    ],
)
def test_span_lies_on_its_quoted_words(span, expected):
    assert marked(span) == expected


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ({"quote": "so"}, "line 1: evidence: the quote 'so' occurs 2 times"),
        ({"quote": "so", "turn": 1, "start": 0, "end": 2}, "occurs 2 times"),
        ({"quote": "I am"}, "the quote 'I am' is not in the text"),
        ({"quote": "lonely", "turn": 9}, "turn 9 cannot be marked"),
    ],
)
def test_quote_that_is_missing_or_ambiguous_is_a_problem(span, message):
    with pytest.raises(Refused, match=message):
        marked(span)


def test_offsets_into_a_copy_with_other_spacing_stay_on_their_words():
    turns = [TURNS[0], TURNS[1] | {"text": REPLY.replace("  ", " ")}]
    assert marked({"turn": 1, "start": 25, "end": 30}, turns) == (26, "weary")

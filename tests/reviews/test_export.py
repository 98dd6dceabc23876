import csv
import io

import pytest

from tests.support import cast

pytestmark = pytest.mark.django_db

TEXTS = ["=1+1", "'=quoted", '- a list,\r\nwith "breaks"', "ok 🙂 sad", "@home", "<script>"]


def records():
    for number, text in enumerate(TEXTS):
        answers = [
            {"annotator": "=a", "question": "concern", "value": ["Mild", "Severe"][number % 2]},
            {
                "annotator": "b",
                "question": "concern",
                "value": ["Mild", "Severe"][number % 3 % 2],
                "clean": number > 0,
            },
            {
                "annotator": "b",
                "question": "misguided",
                "candidate": 1,
                "value": ["Dismissive", "Minimizing"],
            },
            {"annotator": "b", "question": "empathy", "turn": 1, "value": 4},
            {
                "annotator": "b",
                "question": "evidence",
                "value": [{"turn": 0, "start": 1, "end": 3, "option": "Quote"}],
            },
        ]
        turns = [
            {"role": "seeker", "text": text},
            {"role": "supporter", "text": "Hm", "meta": {"at": "1:02"}},
        ]
        candidates = [{"source": "human", "text": "One"}, {"source": "llm", "text": "+Two"}]
        yield cast.dialogue(
            number,
            turns=turns,
            candidates=candidates,
            answers=answers,
            reference=number == 2,
            meta={"forum": "x"},
        )


def essence(study):
    lines = cast.exported(study)
    for line in lines:
        line["answers"] = sorted(str(answer | {"answered_at": None}) for answer in line["answers"])
    return lines


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_export_then_import_gives_the_same_study_and_the_same_kappa(format):
    first, second = (
        cast.study(list(records()), cast.EXAMPLE),
        cast.study(codebook=cast.EXAMPLE, slug="copy", seed=5),
    )
    cast.load(second, cast.export(first, format), f"file.{format}")
    assert essence(second) == essence(first)
    pairs = [cast.agreement(study)["concern"]["pairs"] for study in (first, second)]
    assert pairs[0] == pairs[1] and pairs[0][0]["n"] == 5


def test_no_cell_of_the_table_is_a_formula_and_each_answer_is_there_once():
    text = cast.export(cast.study(list(records()), cast.EXAMPLE), "csv").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert [sum(bool(row[name]) for row in rows) for name in ("concern", "misguided", "empathy")] == [
        12,
        6,
        6,
    ]

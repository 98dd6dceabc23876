import csv
import io

import openpyxl
import pyarrow.parquet
import pytest

from reviews.exports.sheets import as_text
from tests.support import cast

CODEBOOK = "questions: [{name: shift, kind: rating, scale: [-2, 2]}]"


@pytest.fixture
def signed(db):
    [record] = cast.labelled("shift", A=[-2], B=[-2])
    record["decisions"] = [{"question": "shift", "value": -2}]
    return cast.study([record], CODEBOOK)


@pytest.mark.parametrize(
    ("table", "column"),
    [("votes", "value"), ("shares", "label"), ("decisions", "value"), ("answers", "shift")],
)
def test_negative_rating_is_a_number_in_csv_and_keeps_its_type_in_parquet(signed, table, column):
    rows = csv.DictReader(io.StringIO(cast.export(signed, "csv", table=table).decode("utf-8-sig")))
    assert next(row[column] for row in rows if row[column]) == "-2"
    stored = pyarrow.parquet.read_table(io.BytesIO(cast.export(signed, "parquet", table=table)))
    assert "-2" in stored[column].to_pylist()


def test_negative_rating_is_a_number_in_each_sheet_of_a_workbook(signed):
    book = openpyxl.load_workbook(io.BytesIO(cast.export(signed, "xlsx")))
    for sheet, column in [("shares", "label"), ("decisions", "value")]:
        header, first, *_ = book[sheet].values
        assert first[header.index(column)] == -2


@pytest.mark.parametrize("text", ["-2+3", "-2\n", "-A1", "- a list", "=1", "+1", "@me", "-007", "-", "'-2"])
def test_text_that_only_begins_like_a_number_stays_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-2", "-0.25", "-1.5e-05"])
def test_option_or_metadata_that_is_a_negative_number_is_written_as_one(text):
    assert as_text(text) == text

"""Files and requests that are past a limit. The `limits` benchmark measures what refusing them costs."""

import io
from collections import Counter
from datetime import date
from functools import cache

import openpyxl
import pyarrow
import pytest
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.core.errors import Refused
from annotation.imports import side_files, sources, uploads
from annotation.imports.readers.containers import sheets
from annotation.imports.sources import Source
from annotation.models import Dialogue, Study
from annotation.schema import codebook_files
from modelserve.operations import attachments
from modelserve.responders.simulation.personas import read_personas
from tests.support import cast, oversized
from tests.support.oversized import CODEBOOKS, DATA_FILES, POSTS

pytestmark = pytest.mark.django_db
ONE_OF_EACH_KIND = ["dictionary.parquet", "newlines.csv.gz", "shared-string.xlsx"]


@cache
def built(name):
    build, refusal = (DATA_FILES | CODEBOOKS)[name]
    return build(), refusal


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content)
        return Source(name, tmp_path / name)

    return save


@pytest.mark.parametrize("name", DATA_FILES)
def test_oversized_file_is_refused(name):
    content, refusal = built(name)
    with pytest.raises(Refused, match=refusal):
        cast.load(cast.study(), content, name)
    assert not Dialogue.objects.exists()


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_preview_says_why_an_oversized_file_is_refused(name):
    content, refusal = built(name)
    study = cast.study()
    job = uploads.stage(study=study, files=[ContentFile(content, name)])
    assert refusal in cast.owner(study).client.get(reverse("preview", args=[study.slug, job.pk])).text


@pytest.mark.parametrize("name", [*ONE_OF_EACH_KIND, *CODEBOOKS])
def test_new_study_page_says_why_an_oversized_file_is_refused(name, admin_client):
    content, refusal = built(name)
    fields = {"name": "Grief", "codebook": "esconv", "overlap": 2, "mode": "auto"}
    page = admin_client.post(reverse("new-study"), fields | {"file": SimpleUploadedFile(name, content)})
    assert refusal in page.text
    assert not Study.objects.exists()


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_oversized_file_is_refused_for_an_operation(name):
    content, refusal = built(name)
    with pytest.raises(Refused, match=refusal):
        attachments.parse_upload(
            ContentFile(content, name), lambda source: list(side_files.read_records(source, needs="text"))
        )


def test_personas_may_not_multiply_by_aliases():
    with pytest.raises(Refused, match="With its aliases"):
        read_personas(oversized.aliases().decode())


def test_questions_can_share_their_options_by_an_alias():
    codebook = codebook_files.from_yaml(
        b"questions: [{name: a, kind: choice, options: &both [Yes, No]}, {name: b, kind: choice, options: *both}]"
    )
    assert [option.name for option in codebook.questions[1].options] == ["Yes", "No"]


@pytest.mark.parametrize("address", ["Z1048576", "XFD1048576", "A1048576", "B5000"])
def test_stray_cell_far_below_the_table_is_left_out(address, saved):
    content = oversized.xlsx(POSTS | {address: "x"})
    notes = Counter()
    assert sheets.workbook(saved("f.xlsx", content), notes) == {
        "Posts": [(1, ["post", "reply"]), (2, ["hi", "there"])]
    }
    assert notes == {sheets.STRAY_CELLS: 1}
    study = cast.study()
    cast.load(study, content, "f.xlsx")
    assert [[turn["text"] for turn in line["turns"]] for line in cast.exported(study)] == [["hi", "there"]]


def test_far_rows_and_columns_of_a_table_are_kept_with_their_numbers(saved):
    content = oversized.xlsx(POSTS | {"XFD1": "forum", "XFD2": "grief", "A900000": "bye", "B900000": "now"})
    rows = sheets.workbook(saved("f.xlsx", content))["Posts"]
    assert [(number, row[:2], row[-1]) for number, row in rows] == [
        (1, ["post", "reply"], "forum"),
        (2, ["hi", "there"], "grief"),
        (900_000, ["bye", "now"], ""),
    ]


def test_far_row_of_a_table_with_one_column_is_kept(saved):
    content = oversized.xlsx({"A1": "text", "A2": "hi", "A5000": "bye", "Z1048576": "x"})
    assert sheets.workbook(saved("f.xlsx", content))["Posts"] == [
        (1, ["text"]),
        (2, ["hi"]),
        (5_000, ["bye"]),
    ]


@pytest.mark.parametrize("has_stray_cell", [False, True])
def test_cells_keep_their_places_and_values(has_stray_cell, saved):
    book = openpyxl.Workbook()
    book.active["C3"] = date(2026, 3, 4)
    book.active["E3"] = 0
    book.active["D5"] = False
    book.active["E5"] = 1.5
    book.create_sheet("Empty")
    book.create_sheet("Notes")["B2"] = "note"
    if has_stray_cell:
        book.active["AA1048576"] = "x"
    book.save(file := io.BytesIO())
    assert sheets.workbook(saved("f.xlsx", file.getvalue())) == {
        "Sheet": [(3, ["", "", "2026-03-04", "", "0"]), (5, ["", "", "", "false", "1.5"])],
        "Notes": [(2, ["", "note"])],
    }


def test_parquet_with_nested_and_categorical_columns_is_read(saved):
    roles = pyarrow.array(["seeker", "supporter"]).dictionary_encode()
    turns = pyarrow.ListArray.from_arrays([0, 2], pyarrow.StructArray.from_arrays([roles], ["role"]))
    assert list(sheets.parquet(saved("f.parquet", oversized.parquet(turns)))) == [
        ("row 1", {"text": [{"role": "seeker"}, {"role": "supporter"}]})
    ]


def test_word_file_of_endless_tags_is_refused(saved):
    sources.check_document(saved("short.docx", oversized.zipped({"word/document.xml": "<w:p/>" * 10_000})))
    with pytest.raises(Refused, match=r"long\.docx is too large a document"):
        sources.check_document(
            saved("long.docx", oversized.zipped({"word/document.xml": "<w:p/>" * 2_000_000}))
        )


def test_table_of_objects_may_not_have_endless_columns():
    row = {"text": "hi"} | {f"field{number}": 1 for number in range(2_000)}
    with pytest.raises(Refused, match="2,000 columns at most, and this has 2,001"):
        cast.load(cast.study(), [row])


@pytest.mark.parametrize(
    ("body", "refusal"),
    [
        ({"holding": ["x"] * 300_000}, "10,000 entries at most, and 'holding' has 300,000"),
        ({"holding": [[0] * 10_000] * 11}, "100,000 values at most"),
        ({"holding": [10**30]}, "less than or equal to"),
        ({"holding": ["x"] * 1_000}, "There are 980 more problems."),
        ({"holding": [1] * 51}, "no more than 50 elements"),
    ],
)
def test_long_list_in_a_request_is_refused(body, refusal, study):
    [person] = cast.people(study, "A")
    response = person.post("queue", **body)
    assert response.status_code == 400
    assert refusal in response.json()["detail"]


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"meta": {"notes": "a" * 2 * oversized.MB}}, "may be 1 MB at most"),
        (
            {"turns": [{"role": "seeker", "text": "hi", "meta": {"notes": "a" * 2 * oversized.MB}}]},
            "1 MB at most",
        ),
        ({"meta": {f"field{number}": 1 for number in range(2_001)}}, "2,000 fields of metadata at most"),
    ],
)
def test_dialogue_with_endless_metadata_is_refused(fields, refusal):
    with pytest.raises(Refused, match=refusal):
        cast.load(cast.study(), [cast.dialogue(0, **fields)])


def test_import_refuses_a_word_file_of_endless_tags():
    content = oversized.zipped({"word/document.xml": "<w:p/>" * 2_000_000})
    with pytest.raises(Refused, match="too large a document"):
        cast.load(cast.study(), content, "session.docx")


def test_codebook_that_is_imported_as_data_is_called_yaml():
    with pytest.raises(Refused, match=r"aliases\.yaml is YAML, such as a codebook"):
        cast.load(cast.study(), oversized.aliases().decode(), "aliases.yaml")

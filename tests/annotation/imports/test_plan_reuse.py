"""A plan is printed, saved and used again, from the command, the page and the API."""

import io
import json

import pytest
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from annotation.core.errors import Refused
from annotation.imports import plans, uploads
from annotation.jobs import runner
from annotation.models import Study
from tests.support import cast

pytestmark = pytest.mark.django_db

TABLE = "asked,said,concern\nI lost my gloves,Try the depot,Mild\n"
PLAN = {"row_is": "post", "columns": {"asked": "post", "said": "reply", "concern": "metadata"}}
FLAGS = ["--post", "asked", "--reply", "said", "--column", "concern=metadata"]


def run_import(*arguments):
    output = io.StringIO()
    call_command("study", "import", "study", *map(str, arguments), stdout=output)
    return output.getvalue()


def staged(study):
    return uploads.stage(study=study, files=[ContentFile(TABLE.encode(), "file.csv")])


def test_command_prints_and_saves_a_plan_that_reads_the_next_file(tmp_path):
    study = cast.study()
    table = tmp_path / "file.csv"
    table.write_text(TABLE)
    assert json.loads(run_import(table, *FLAGS, "--plan-only", "--json")) == {"plan": PLAN}
    assert not study.dialogues.exists()
    assert "said: reply" in run_import(table, *FLAGS, "--save-plan", tmp_path / "plan.yaml")
    table.write_text(TABLE.replace("gloves", "keys"))
    run_import(
        table, "--plan", tmp_path / "plan.yaml", "--question", "concern=concern", "--annotator", "Orla"
    )
    assert [(line["meta"], len(line["answers"])) for line in cast.exported(study)] == [
        ({"concern": "Mild"}, 0),
        ({}, 1),
    ]


def test_api_asks_as_data_and_takes_its_own_plan_back():
    study = cast.study()
    owner = cast.owner(study)
    job = staged(study)
    choice = owner.post(f"imports/{job.pk}/preview", post="asked", replies=["said"]).json()["choice"]
    assert ("columns", "concern=metadata") in [
        (offer["option"], offer["value"]) for offer in choice["alternatives"]
    ]
    assert owner.post(f"imports/{job.pk}/preview", **PLAN).json()["plan"] == PLAN
    owner.post(f"imports/{job.pk}", **PLAN)
    runner.execute(job.pk)
    assert study.dialogues.get().meta == {"concern": "Mild"}


def test_page_saves_a_plan_and_takes_it_back():
    study = cast.study()
    owner = cast.owner(study)
    page = f"import/{staged(study).pk}"
    menus = {"column:asked": "post", "column:said": "reply"}
    saved = owner.send(page, **menus, choose="columns:concern=metadata", save_plan="").content
    assert plans.from_yaml(saved) == PLAN
    assert (
        "This will add 1 dialogue" in owner.send(page, saved_plan=SimpleUploadedFile("plan.yaml", saved)).text
    )


def test_study_made_from_a_file_asks_on_the_plans_page_and_keeps_its_encoding(admin_client):
    table = (
        "asked,said,humeur\nI lost my gloves,Try the depot,D\xe9\xe7u\nMy aunt died,I am so sorry,Triste\n"
    )
    upload = SimpleUploadedFile("file.csv", table.encode("windows-1252"))
    fields = {"name": "Grief", "overlap": 2, "mode": "auto", "file": upload, "encoding": "windows-1252"}
    page = admin_client.post(reverse("new-study"), fields, follow=True)
    assert "Which column holds the words?" in page.text
    answered = page.context["form"].data | {
        "column:asked": "post",
        "column:said": "reply",
        "annotator": "Orla",
    }
    admin_client.post(page.request["PATH_INFO"], answered | {"start": ""})
    runner.execute(Study.objects.get().jobs.get().pk)
    [question] = Study.objects.get().codebook.questions
    assert [option.name for option in question.options] == ["D\xe9\xe7u", "Triste"]


def test_plan_for_one_format_refuses_another():
    with pytest.raises(Refused, match="format"):
        cast.load(cast.study(), TABLE, "file.csv", format="no such format")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"rows: turn", "not an option"),
        (b"columns: [a]", "a text for each name"),
        (b"join_rows: perhaps", "true or false"),
        (b"[", "not valid YAML"),
        (b"", "list of options"),
    ],
)
def test_faulty_plan_gets_a_message(content, message):
    with pytest.raises(Refused, match=message):
        plans.from_yaml(content)

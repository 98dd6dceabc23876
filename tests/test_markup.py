"""Whatever a user can write stays text on every page."""

import pytest
from django.apps import apps
from django.db import models

from annotation.models import Role
from annotation.schema import codebook_files
from annotation.studies import setup
from tests.support import cast
from tests.test_roles import ROUTES, World

MARKUP = """"'></script></textarea><img src=x>"""
# Written by the product, and never by a user.
OWN = {"slug", "password", "digest", "folder", "recipe", "kind", "action", "token"}


def marked(word):
    return f"{word}{MARKUP}"


def fill_every_column():
    tables = [
        model
        for app in ("annotation", "reviews", "modelserve")
        for model in apps.get_app_config(app).get_models()
    ]
    for model in [*tables, apps.get_model("auth", "User")]:
        for field in model._meta.concrete_fields:
            if isinstance(field, models.CharField | models.TextField) and not (
                field.choices or field.name in OWN or field.primary_key
            ):
                for pk in model.objects.values_list("pk", flat=True):
                    model.objects.filter(pk=pk).update(**{field.name: marked(pk)})


def marked_study():
    options, question = [marked("a"), marked("b")], marked("question")
    described = [{"name": name, "definition": MARKUP, "examples": [MARKUP]} for name in options]
    questions = [
        {"name": question, "kind": "choice", "prompt": MARKUP, "help": MARKUP, "options": described},
        {"name": marked("why"), "kind": "text"},
    ]
    codebook = codebook_files.from_data(
        {"guidelines": MARKUP, "show": [marked("field")], "questions": questions}
    )
    study = setup.create(slug="marked", codebook=codebook, overlap=3)
    records = [
        {
            "id": marked(n),
            "reference": True,
            "meta": {marked("field"): marked(n % 2)},
            "turns": [{"role": "seeker", "text": marked(n)}, {"role": marked("role"), "text": MARKUP}],
            "answers": [
                {"annotator": marked(who), "question": name, "value": value}
                for who in (2, 3)
                for name, value in [(question, options[n // who % 2]), (marked("why"), MARKUP)]
            ],
            "suggestions": [{"rater": marked("judge"), "question": question, "value": options[n % 2]}],
        }
        for n in range(8)
    ]
    cast.load(study, records)
    return study


@pytest.mark.django_db
def test_markup_in_every_field_reaches_every_page_as_text():
    plain, other = World("study"), World("other")
    other.study = marked_study()
    other.objects |= {"dialogue": other.study.dialogues.first().pk, "judge": other.study.raters.get().pk}
    admin = cast.Person(plain.study, "admin", Role.OWNER)
    admin.user.is_superuser = True
    admin.user.save()
    fill_every_column()
    showing = set()
    for world in (plain, other):
        for name in (name for name, (_, methods, _) in ROUTES.items() if "get" in methods):
            response = admin.client.get(
                world.url(name), dict.fromkeys(["text", "field", "value", "by", "name", "next"], MARKUP)
            )
            for each in (response, admin.client.get(world.url(name))):
                if each.get("Content-Type", "").startswith("text/html"):
                    page = each.getvalue()
                    assert b"<img src=x" not in page, name
                    showing |= {name} if b"&lt;img src=x" in page else set()
    assert showing >= {
        "study",
        "browse",
        "dialogue",
        "agreement",
        "findings",
        "report",
        "team",
        "trust",
        "job",
        "endpoints",
    }

"""The sample study. Its posts, replies and annotators are all a language model's work."""

from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from annotation.codebooks import reading
from annotation.files import importer
from annotation.files.records import Mapping
from annotation.models import Study
from annotation.studies import setup

FILE = Path(__file__).with_name("sample.jsonl")


@transaction.atomic
def create(*, owner: User) -> Study:
    taken = set(Study.objects.filter(slug__startswith="sample").values_list("slug", flat=True))
    study = setup.create(
        slug=next(
            slug for n in range(len(taken) + 1) if (slug := f"sample-{n}" if n else "sample") not in taken
        ),
        name="Sample: incongruent positivity",
        codebook=reading.find("incongruent-positivity"),
        owner=owner,
        # Two simulated annotators, and a slot for the newcomer.
        overlap=3,
        mode=Study.Mode.ASSISTED,
        is_sample=True,
    )
    importer.import_file(study=study, path=FILE, mapping=Mapping())
    return study

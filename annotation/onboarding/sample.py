"""The sample study. Its posts, replies and annotators are all a language model's work."""

from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from annotation.imports import uploads
from annotation.imports.mapping import Mapping
from annotation.models import Study
from annotation.schema import codebook_files
from annotation.studies import setup

FILE = Path(__file__).with_name("sample.jsonl")


@transaction.atomic
def create(*, owner: User) -> Study:
    study = setup.create(
        slug=setup.free_slug("sample"),
        name="Sample: incongruent positivity",
        codebook=codebook_files.find("incongruent-positivity"),
        owner=owner,
        # Two simulated annotators, and a slot for the newcomer.
        overlap=3,
        mode=Study.Mode.ASSISTED,
        is_sample=True,
    )
    uploads.import_now(study=study, paths=[FILE], mapping=Mapping())
    return study
